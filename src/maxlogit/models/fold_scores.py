"""Scoring a fold's held-out rows with any of scikit-learn's scorers."""

from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from maxlogit.arrays import Array
from maxlogit.models.encoding import Encoding
from maxlogit.models.folds import Fold, Folds
from maxlogit.models.logistic import LogisticRegression


def score_fold(scoring: Any, folds: Folds, fold: Fold, coefs: Array) -> list[float]:
    """Return the score of each set of coefficients; higher is better."""
    whole, classes = folds.training.likelihood, folds.training.classes
    family = whole.family.rows(fold.test)
    if scoring == "neg_log_loss":
        total = len(fold.test) if family.weight is None else family.weight.sum()
        with np.errstate(all="ignore"):
            losses = [family.link(s, whole.compiled)[0] for s in fold.scores(coefs, whole.offset)]
        return [-loss / total for loss in losses]
    if family.target.dtype.kind == "f":
        raise ValueError("Soft labels can be scored only by scoring='neg_log_loss'.")
    scorer = get_scorer("accuracy" if scoring is None else scoring)
    weights = {} if family.weight is None else {"sample_weight": family.weight}
    labels = classes[family.target]
    if type(scorer).__module__.startswith("sklearn."):
        # These look only at predictions, so the scores can stand in for X, offset and all.
        n_scores = whole.shape[1]
        identity = _model(folds, Encoding(n_scores), np.eye(n_scores + 1, n_scores))
        all_scores = np.maximum(fold.scores(coefs, whole.offset), -1e100)
        return [scorer(identity, scores, labels, **weights) for scores in all_scores]
    if whole.offset is not None:
        raise ValueError(
            "With an offset, scoring must be a scorer's name or come from make_scorer."
        )
    kept = folds.training.kept_rows
    X = folds.X.tocsr() if hasattr(folds.X, "tocsr") else folds.X
    X = _safe_indexing(X, fold.test if kept is None else kept[fold.test])
    models = (_model(folds, fold.training.encoding, np.maximum(coef, -1e100)) for coef in coefs)
    return [scorer(model, X, labels, **weights) for model in models]


def _model(folds: Folds, encoding: Encoding, coef: Array) -> LogisticRegression:
    model, threshold = LogisticRegression(), folds.options.threshold
    model.coef_, model.intercept_ = coef[:-1].T, coef[-1]
    model.classes_, model.encoding_, model.uses_offset_ = folds.training.classes, encoding, False
    model.threshold_ = None if isinstance(threshold, str) else threshold
    return model

"""Scoring a fold's held-out rows with any of scikit-learn's scorers."""

import inspect
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils import _safe_indexing

from maxlogit.arrays import Array
from maxlogit.models.encoding import Encoding
from maxlogit.models.folds import Fold, Folds
from maxlogit.models.logistic import LogisticRegression


def apply_scorer(scoring: Any, folds: Folds, fold: Fold, coefs: Array) -> list[float]:
    """Return the score of each set of coefficients; higher is better."""
    whole, classes = folds.training.likelihood, folds.training.classes
    family = whole.family.rows(fold.test)
    scorer = get_scorer(scoring)
    weights = {} if family.weight is None else {"sample_weight": family.weight}
    labels = classes[family.target]
    if family.weight is not None and np.ptp(family.weight) == 0:
        weights = {}
    if type(scorer).__module__.startswith("sklearn."):
        # These look only at predictions, so the scores can stand in for X, offset and all.
        all_scores = np.maximum(fold.scores(coefs, whole.offset), -1e100)
        try:
            return _score_scores(scorer, folds, classes, all_scores, labels, weights)
        except ValueError:
            present = np.unique(family.target)
            if not 1 < len(present) < len(classes):
                raise
        # Scorers of probabilities refuse a class with no held-out row, so condition on the rest.
        all_scores = all_scores[..., present]
        if len(present) == 2:
            all_scores = np.diff(all_scores, axis=-1)
        return _score_scores(scorer, folds, classes[present], all_scores, labels, weights)
    if whole.offset is not None:
        raise ValueError(
            "With an offset, scoring must be a scorer's name or come from make_scorer."
        )
    parameters = inspect.signature(scorer).parameters.values()
    if weights and not any(
        p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters
    ):
        raise ValueError("With sample weights, the scoring function must take sample_weight=.")
    kept = folds.training.kept_rows
    X = folds.X.tocsr() if hasattr(folds.X, "tocsr") else folds.X
    X = _safe_indexing(X, fold.test if kept is None else kept[fold.test])
    models = (_model(folds, fold.training.encoding, np.maximum(coef, -1e100)) for coef in coefs)
    return [scorer(model, X, labels, **weights) for model in models]


def _score_scores(
    scorer: Any,
    folds: Folds,
    classes: Array,
    all_scores: Array,
    y: Array,
    weights: dict[str, Array],
) -> list[float]:
    n_scores = all_scores.shape[-1]
    identity = _model(folds, Encoding(n_scores), np.eye(n_scores + 1, n_scores))
    identity.classes_ = classes
    return [scorer(identity, scores, y, **weights) for scores in all_scores]


def _model(folds: Folds, encoding: Encoding, coef: Array) -> LogisticRegression:
    model = LogisticRegression()
    model.coef_, model.intercept_ = coef[:-1].T, coef[-1]
    model.classes_, model.encoding_, model.uses_offset_ = folds.training.classes, encoding, False
    model.threshold_ = folds.threshold
    return model

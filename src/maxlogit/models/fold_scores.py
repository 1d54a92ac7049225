"""Scoring a fold's held-out rows. The commonest measures need no scikit-learn."""

from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.folds import Fold, Folds
from maxlogit.models.performance import Ranking
from maxlogit.models.scoring import decisions


def score_fold(scoring: Any, folds: Folds, fold: Fold, coefs: Array) -> list[float]:
    """Return the score of each set of coefficients; higher is better."""
    whole = folds.training.likelihood
    family = whole.family.rows(fold.test)
    target, weight = family.target, family.weight
    if scoring == "neg_log_loss":
        total = len(target) if weight is None else weight.sum()
        with np.errstate(all="ignore"):
            losses = [family.link(s, whole.compiled)[0] for s in fold.scores(coefs, whole.offset)]
        return [-loss / total for loss in losses]
    if target.dtype.kind == "f":
        raise ValueError("Soft labels can be scored only by scoring='neg_log_loss'.")
    if scoring in ("accuracy", None):
        decided = (decisions(s, folds.threshold) for s in fold.scores(coefs, whole.offset))
        return [float(np.average(each == target, weights=weight)) for each in decided]
    if scoring == "roc_auc" and family.n_scores == 1 and target.min() < target.max():
        return [Ranking.of(target, s[:, 0], weight).auc for s in fold.scores(coefs, whole.offset)]
    from maxlogit.models.foreign_scorers import apply_scorer

    return apply_scorer(scoring, folds, fold, coefs)

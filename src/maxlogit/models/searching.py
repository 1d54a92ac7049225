"""Choosing a penalty by cross-validation. The default folds and score need no scikit-learn."""

from typing import Any, Self

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.models.fitting import PenalisedClassifier
from maxlogit.models.fold_scores import score_fold
from maxlogit.models.folds import Folds
from maxlogit.models.options import check_choice, check_number
from maxlogit.models.penalty_series import read_Cs
from maxlogit.models.targets import refuse_oversized
from maxlogit.models.threshold import check_threshold
from maxlogit.models.training import read_training
from maxlogit.solvers.method import DEFAULT_TOL

_SAVED = ("C_", "l1_ratio_", "Cs_", "l1_ratios_", "scores_", "n_iter_", "coefs_paths_")


class LinearSearch(PenalisedClassifier):
    """`LogisticRegressionCV` without its scikit-learn base classes. Its options are told there."""

    kind = "logistic-cv"

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = (0.0,),
        cv: Any = 5,
        scoring: Any = "neg_log_loss",
        rule: str = "min",
        fit_intercept: bool = True,
        class_weight: Any = None,
        solver: str = "auto",
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        missing: str = "error",
        soft_labels: bool = False,
        threshold: float | str | None = None,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.cv = cv
        self.scoring = scoring
        self.rule = rule
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.missing = missing
        self.soft_labels = soft_labels
        self.threshold = threshold

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None
    ) -> Self:
        """Fit. Rows that share a value of `groups` are held out together."""
        check_choice("rule", self.rule, ("min", "1se"))
        Cs = read_Cs(self.Cs, lambda count: np.logspace(-4, 4, count))
        for ratio in np.ravel(self.l1_ratios).tolist() or [None]:
            check_number("each of l1_ratios", ratio, 0, 1)
        ratios = np.ravel(self.l1_ratios).astype(np.float64)
        with pool.threads(self.n_jobs):
            training = read_training(self, X, y, sample_weight, offset, penalised=True)
            check_threshold(self.threshold, len(training.classes))
            training.class_weighted(self.class_weight)  # Checks it before the search, not after.
            folds = Folds(self, training, X, y, self.cv, groups)
            paths, scores, n_iter = self._search(folds, ratios, Cs)
            best = self._choose(scores, Cs)
            start = np.nanmean(paths[:, *best], axis=0)
            usable = np.isfinite(start).all() and ratios[best[0]] == 0
            C, ratio = float(Cs[best[1]]), float(ratios[best[0]])
            self._fit_training(training, C, ratio, start if usable else None, folds)
        self.C_, self.l1_ratio_, self.Cs_, self.l1_ratios_ = C, ratio, Cs, ratios
        self.scores_, self.n_iter_ = scores, n_iter
        self.coefs_paths_ = paths[..., : None if self.fit_intercept else -1, :].swapaxes(-1, -2)
        return self

    def _search(self, folds: Folds, ratios: Array, Cs: Array) -> tuple[Array, Array, Array]:
        grid, (width, n_scores) = (
            (len(folds.splits), len(ratios), len(Cs)),
            folds.training.likelihood.shape,
        )
        refuse_oversized(1, width, n_scores * int(np.prod(grid)))
        paths = np.empty((*grid, width, n_scores))
        scores, n_iter = np.full(grid, np.nan), np.zeros(grid, int)
        for i, fold in enumerate(folds):
            if fold is None:
                paths[i] = np.nan
                continue
            for j, ratio in enumerate(ratios):
                paths[i, j], n_iter[i, j] = fold.fit(self, Cs, ratio)
                scores[i, j] = score_fold(self.scoring, folds, fold, paths[i, j])
        return paths, scores, n_iter

    def _choose(self, scores: Array, Cs: Array) -> tuple[int, int]:
        """Return the places of the l1_ratio and C. Ties go to the stronger penalty."""
        scores = scores[~np.isnan(scores).any(axis=(1, 2))]
        if not len(scores):
            raise ValueError(
                "No fold could be scored: each lacks a class that training or the scorer needs. "
                "Use fewer folds, or more rows of the rare classes."
            )
        means = scores.mean(axis=0)
        row, column = np.unravel_index(means.argmax(), means.shape)
        bar = means[row, column]
        if self.rule == "1se" and len(scores) > 1:
            bar -= scores[:, row, column].std(ddof=1) / np.sqrt(len(scores))
        return int(row), int(np.where(means[row] >= bar, Cs, np.inf).argmin())

    def to_state(self) -> dict[str, Any]:
        return {**super().to_state(), "search": {name: getattr(self, name) for name in _SAVED}}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = super().from_state(state)
        for name in _SAVED:
            setattr(model, name, state["search"][name])
        return model

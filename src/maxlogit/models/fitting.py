"""Fitting a linear classifier. It does not import scikit-learn, which takes a second to load."""

from typing import Any, Self

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.models.blocks.training import read_anywhere
from maxlogit.models.configured import Configured
from maxlogit.models.diagnostics import warn_about
from maxlogit.models.folds import Folds
from maxlogit.models.linear import LinearClassifier
from maxlogit.models.options import build_objective, check_number, read_settings
from maxlogit.models.threshold import best_threshold, check_threshold
from maxlogit.models.training import Training
from maxlogit.solvers.checked import solve
from maxlogit.solvers.method import DEFAULT_TOL


class PenalisedClassifier(LinearClassifier, Configured):
    class_weight: Any
    missing: str
    threshold: float | str | None

    def _fit_training(
        self, training: Training, C: float, l1_ratio: float, start: Array | None, folds: Folds
    ) -> None:
        """Fit one penalty, and only then set the fitted attributes."""
        check_threshold(self.threshold, len(training.classes))
        likelihood, encoding = training.class_weighted(self.class_weight), training.encoding
        objective = build_objective(self, likelihood, encoding, C, l1_ratio)
        if start is not None:
            start = objective.penalty.clip(objective.balance(objective.masked(start)))
        with training.naming_bad_values():
            outcome = solve(objective, read_settings(self), start)
        threshold = self.threshold
        if isinstance(threshold, str):
            threshold = best_threshold(*folds.held_out_scores(C, l1_ratio), threshold)
        solution = outcome.solution
        self.classes_, self.encoding_ = training.classes, encoding
        self.coef_, self.intercept_ = solution.coef[:-1].T, solution.coef[-1]
        self.threshold_ = threshold
        self.uses_offset_ = likelihood.at_hand.offset is not None
        self.converged_ = solution.converged
        self.n_iter_ = np.array([solution.history.n_iter])
        self.history_ = solution.history.to_dict()
        warn_about(outcome, encoding.coefficient_names)

    def to_state(self) -> dict[str, Any]:
        return {**super().to_state(), "options": self.saved_options()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return super().from_state(state).restore_options(state.get("options", {}))


class LinearFit(PenalisedClassifier):
    """`LogisticRegression` without its scikit-learn base classes. Its options are told there."""

    def __init__(
        self,
        *,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        solver: str = "auto",
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
        learning_rate: float | None = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        missing: str = "error",
        soft_labels: bool = False,
        threshold: float | str | None = None,
        device: str | None = None,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.learning_rate = learning_rate
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.missing = missing
        self.soft_labels = soft_labels
        self.threshold = threshold
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit. `offset` is added to the scores: one per row, or n x K when multinomial.

        X may also be a Dask array or frame, or a `maxlogit.scan`, which brings its own y.
        """
        check_number("C", self.C, 0, above=True)
        check_number("l1_ratio", self.l1_ratio, 0, 1)
        with pool.threads(self.n_jobs):
            training = read_anywhere(self, X, y, sample_weight, offset, np.inf > self.C)
            folds = Folds(self, training, X, y)
            self._fit_training(training, self.C, self.l1_ratio, self._warm_coef(training), folds)
        return self

    def _warm_coef(self, training: Training) -> Array | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        start = np.ascontiguousarray(np.vstack([self.coef_.T, self.intercept_]), np.float64)
        same = start.shape == training.likelihood.shape
        return start if same and np.array_equal(self.classes_, training.classes) else None

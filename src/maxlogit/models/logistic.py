"""Binary and multinomial logistic regression."""

from typing import Any, Self

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.models.diagnostics import warn_about
from maxlogit.models.estimator import Estimator
from maxlogit.models.linear import LinearClassifier
from maxlogit.models.options import build_objective, check_number, read_settings
from maxlogit.models.training import Training, read_training
from maxlogit.solvers.checked import solve
from maxlogit.solvers.method import DEFAULT_TOL


class TableEstimator(LinearClassifier, Estimator):
    """What `LogisticRegression` and `LogisticRegressionCV` share."""

    def _fit_training(
        self, training: Training, C: float, l1_ratio: float, start: Array | None
    ) -> None:
        """Fit one penalty, and only then set the fitted attributes."""
        likelihood, encoding = training.class_weighted(self.class_weight), training.encoding
        objective = build_objective(self, likelihood, encoding, C, l1_ratio)
        if start is not None:
            start = objective.penalty.clip(objective.balance(objective.masked(start)))
        with training.naming_bad_values():
            outcome = solve(objective, read_settings(self), start)
        solution = outcome.solution
        self.classes_, self.encoding_ = training.classes, encoding
        self.coef_, self.intercept_ = solution.coef[:-1].T, solution.coef[-1]
        self.threshold_ = self.threshold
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.missing != "indicator"
        tags.input_tags.allow_nan = self.missing == "indicator"
        return tags


class LogisticRegression(TableEstimator):
    """Logistic regression on arrays, sparse matrices and data frames.

    Minimises, as scikit-learn does and with the intercepts unpenalised,

        C * sum_i weight_i * loss_i + (1 - l1_ratio) / 2 * |coef|_2^2 + l1_ratio * |coef|_1

    Parameters
    ----------
    C : float
        Inverse strength of the penalty; `np.inf` for none.
    l1_ratio : float
        0 for ridge, 1 for lasso, or a mix between.
    class_weight : None, "balanced" or dict
        Multiplies the sample weights.
    solver : str
        "auto", "gd", "newton", "newton-cg", "bfgs", "lbfgs", "gis", "iis", or one of
        scikit-learn's other names. All reach the same optimum.
    tol : float
        The objective ends within this share of its minimum, and scores within 100 times it.
    max_iter : int or None
        None takes a limit that suits the solver.
    warm_start : bool
        Start from the last fit, if its columns and classes are the same.
    verbose : int
        1 prints progress to standard error twice a second, 2 at every iteration.
    random_state : int or None
        Seeds the row samples that speed up large fits. None is the same as 0.
    n_jobs : int or None
        Threads to use. None takes as many as BLAS may.
    learning_rate : float or None
        With solver="gd", the fixed step on the summed loss.
    standardize : bool
        Penalise as if each column had unit variance. Coefficients stay in original units.
    penalty_factor : array or dict by column name
        Multiplies each column's penalty: 0 leaves it free, and infinity leaves it out.
    bounds : (lower, upper), list of such pairs, or dict of them by column name
        Limits on the coefficients; None leaves a side open.
    missing : "error" or "indicator"
        "indicator" fills in the training mean and adds a column that flags the missing rows.
    soft_labels : bool
        y is the event's probability, or has a column of probabilities for each class.
    threshold : float, str or None
        Predict the event when its probability exceeds this. "f1", "balanced_accuracy" or
        "accuracy" tunes it on cross-validated predictions.
    device : None, "cpu" or "cuda"
        Where a dense fit runs. None runs it where X is.
    """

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit. `offset` is added to the scores: one per row, or n x K when multinomial."""
        check_number("C", self.C, 0, above=True)
        check_number("l1_ratio", self.l1_ratio, 0, 1)
        with pool.threads(self.n_jobs):
            training = read_training(self, X, y, sample_weight, offset, np.inf > self.C)
            self._fit_training(training, self.C, self.l1_ratio, self._warm_coef(training))
        return self

    def _warm_coef(self, training: Training) -> Array | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        start = np.ascontiguousarray(np.vstack([self.coef_.T, self.intercept_]), np.float64)
        same = start.shape == training.likelihood.shape
        return start if same and np.array_equal(self.classes_, training.classes) else None

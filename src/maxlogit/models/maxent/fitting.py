"""Fitting a maximum-entropy classifier. It does not import scikit-learn."""

from typing import Any, Self

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.models.configured import Configured
from maxlogit.models.maxent.choices import read_examples
from maxlogit.models.maxent.features import Computed, Crossed, FeatureFunction
from maxlogit.models.maxent.model import MaxEntModel
from maxlogit.models.maxent.tables import learn_vocabulary, read_contexts, refuse_bare_table
from maxlogit.models.maxent.training import Fit, fit_functions, fit_predicates, read_options
from maxlogit.models.maxent.weights import WeightedFeatures
from maxlogit.solvers.method import DEFAULT_TOL


class FeatureFit(WeightedFeatures, Configured):
    """What `MaxEnt` and `Tagger` share."""

    def _adopt(self, classes: Array, features: Crossed | Computed, fit: Fit) -> None:
        self.classes_, self.intercept_, history = classes, fit.intercept, fit.solution.history
        self._hold(features, fit.coef)
        self.converged_, self.n_iter_ = fit.solution.converged, history.n_iter
        # The engine's coefficients are not laid out as the model's, so their trace is left out.
        trace = history.to_dict()
        self.history_ = {name: trace[name] for name in ("objective", "gradient_norm", "time")}

    def to_state(self) -> dict[str, Any]:
        return {**super().to_state(), "options": self.saved_options()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return super().from_state(state).restore_options(state.get("options", {}))


class MaxEntFit(MaxEntModel, FeatureFit):
    """`MaxEnt` without its scikit-learn base classes. Its options are told there."""

    def __init__(
        self,
        *,
        features: Any = None,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        solver: str = "auto",
        cutoff: int = 1,
        pairs: str = "all",
        fit_intercept: bool = True,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.C = C
        self.l1_ratio = l1_ratio
        self.solver = solver
        self.cutoff = cutoff
        self.pairs = pairs
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(
        self, contexts: Any, labels: Any, sample_weight: Any = None, candidates: Any = None
    ) -> Self:
        """Fit. `candidates` lists for each example the labels that it could have had."""
        options = read_options(self)
        if self.features is None:
            refuse_bare_table(contexts)
        contexts = read_contexts(contexts, self.features is None)
        examples = read_examples(contexts, labels, sample_weight, candidates)
        features: Crossed | Computed
        with pool.threads(self.n_jobs):
            if self.features is None:
                vocabulary, matrix = learn_vocabulary(examples.contexts, examples.place)
                features, fit = fit_predicates(vocabulary, matrix, examples, options)
            else:
                features, fit = fit_functions(FeatureFunction(self.features), examples, options)
        self._adopt(examples.classes, features, fit)
        return self

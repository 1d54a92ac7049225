"""Generalized and improved iterative scaling, with or without a Gaussian prior.

Each step maximises a lower bound on the gain in which the weights act separately, so the
objective never rises. The bound holds for nonnegative features only.
Source for the prior: Chen and Rosenfeld (1999), CMU-CS-99-108.
"""

from collections.abc import Callable, Sequence

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.pairs import Pairs
from maxlogit.design.sparse import Sparse
from maxlogit.kernels import pool
from maxlogit.objective.families import Binary
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Method, Proposal, Settings
from maxlogit.solvers.scaling_bins import Run, binned_runs, cut
from maxlogit.solvers.scaling_equations import Bins, roots

# A feature never seen with a label has an optimum of minus infinity. Its weight falls until the
# expectation is this share of its first value, where the objective no longer notices.
_VANISHED = 1e-14
# An expectation is found as observed + gradient, so below this share of observed it is rounding.
_ROUNDING = 1e-15
_TINY = 1e-290
# Solving this many equations in NumPy takes longer than loading the kernel.
_MANY_EQUATIONS = 3e6
_USUAL_ITERATIONS = 1000


class NegativeFeatureError(ValueError):
    """Iterative scaling met a negative value. Callers that know the names use `describe`."""

    def __init__(self, solver: str, column: int, row: int, value: float) -> None:
        super().__init__(solver, column, row, value)
        self.solver, self.column, self.row, self.value = solver, column, row, value

    def describe(self, names: Sequence[str] | None = None, place: str | None = None) -> str:
        feature = f"column {self.column}" if names is None else repr(names[self.column])
        return (
            f"solver={self.solver!r} needs nonnegative features, but {feature} is negative "
            f"({self.value:g}) in {place or f'row {self.row}'}. "
            "Use solver='lbfgs', which accepts any sign."
        )

    def __str__(self) -> str:
        return self.describe()


class GIS(Method):
    """step_j = log(observed_j / expected_j) / M, where M is the largest feature total.

    Source: Darroch and Ratcliff (1972), Ann. Math. Statist. 43(5).
    Curran and Clark (EACL 2003) show that no slack feature is needed.

    A binary model is scaled as two labels with weights -coef / 2 and coef / 2, each under twice
    the ridge. An intercept is a feature whose value is always one.
    """

    searches = False
    second_order = False

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        _refuse_negative(objective, settings.solver)
        likelihood, family = objective.likelihood, objective.likelihood.family
        self._binary = isinstance(family, Binary)
        shares = family.observed()
        self._observed_mass = family.weighted(
            np.hstack([1 - shares, shares]) if self._binary else shares
        )
        # A weight that is held has no gradient, and so no step whatever positive total it has.
        self._observed = np.where(objective.movable, likelihood.totals(self._observed_mass), 1.0)
        self._floor = _ROUNDING * self._observed + _TINY
        self._ridge = objective.penalty.ridge[:, 0] * (2 if self._binary else 1)
        self._has_prior = bool(self._ridge.any())
        self._unseen = np.flatnonzero((self._observed == 0) & (self._ridge == 0)[:, None])
        self._vanished: Array | None = None
        n_equations = self._observed.size * (settings.max_iter or _USUAL_ITERATIONS)
        self._compiled = likelihood.compiled or n_equations > _MANY_EQUATIONS
        self._prepare(self._feature_totals())

    def _prepare(self, totals: Array) -> None:
        self._bound = float(totals.max()) or 1.0
        self._runs: list[Run] = []
        for part in cut(np.full(len(self._ridge), self._observed.shape[1])):
            ridge = self._ridge[part]
            bins = Bins(np.arange(len(ridge) + 1), np.full(len(ridge), self._bound))
            self._runs.append(Run(part, ridge, bins))

    def _feature_totals(self) -> Array:
        """Return the sum of the free features for each row and class; zero where absent."""
        likelihood = self.objective.likelihood
        totals = likelihood.scores(self.objective.movable.astype(np.float64), with_offset=False)
        if likelihood.family.weight is not None:
            totals[likelihood.family.weight == 0] = 0.0
        return totals

    def _by_label(self, signed: Array) -> Array:
        return np.hstack([-signed, signed]) if self._binary else signed

    def _solve(self, point: Point, expected: Array, target: Array) -> Array:
        """Return the steps that bring the model's expectations to `target` - ridge * step."""
        if not self._has_prior:
            return np.log(target / expected) / self._bound
        return self._roots(lambda run: expected[run.places], target)

    def _roots(self, expected: Callable[[Run], Array], target: Array) -> Array:
        step = np.zeros_like(target)

        def solve(run: Run) -> None:
            wanted = target[run.places]
            step[run.places] = roots(run.bins, expected(run), wanted, run.ridge, self._compiled)

        pool.map_items(solve, self._runs)
        return step

    def propose(self, point: Point) -> Proposal:
        objective, target = self.objective, self._observed.copy()
        if self._has_prior:
            target -= self._by_label(objective.penalty.ridge * point.coef)
        expected = np.maximum(target + self._by_label(point.gradient), self._floor)
        unseen = expected.take(self._unseen)
        if self._vanished is None:
            self._vanished = np.maximum(_VANISHED * unseen, _TINY)
        target.put(self._unseen, np.minimum(self._vanished, unseen))
        step = self._solve(point, expected, target)
        if self._binary:
            step = step[:, 1:] - step[:, :1]
        # Shifting all labels alike leaves the likelihood as it is, and can only lower the penalty.
        return Proposal.along(point, objective.balance(objective.masked(step)))


class IIS(GIS):
    """step_j solves sum_xy P(y | x) f_j(x, y) exp(step_j * total(x, y)) = observed_j.

    Cases with equal totals are added up first, so the equations are solved without the data.
    Source: Della Pietra, Della Pietra and Lafferty (1997), IEEE Trans. PAMI 19(4).
    """

    def _prepare(self, totals: Array) -> None:
        # With one total throughout, as a fixed set of categories gives, this is GIS.
        self._varied = totals.max() > totals.min(initial=np.inf, where=totals > 0)
        if not self._varied:
            super()._prepare(totals)
            return
        # Labels with the same free features have the same totals, and share their bins.
        movable = self.objective.movable
        self._shared = bool((movable == movable[:, :1]).all())
        totals = totals[:, :1] if self._shared else totals
        self._runs = binned_runs(self.objective, totals, self._ridge)

    def _solve(self, point: Point, expected: Array, target: Array) -> Array:
        if not self._varied:
            return super()._solve(point, expected, target)
        likelihood = self.objective.likelihood
        mass = self._by_label(likelihood.family.link(point.scores, likelihood.compiled)[1])
        mass += self._observed_mass * (1 + _ROUNDING)
        mass = mass if self._shared else mass.reshape(-1, 1)

        def binned(run: Run) -> Array:
            sums = np.full((len(run.bins.totals), mass.shape[1]), _TINY)
            Sparse(run.values, self._compiled).add_scores(mass, sums)
            return sums

        return self._roots(binned, target.reshape(-1, mass.shape[1])).reshape(target.shape)


def _refuse_negative(objective: Objective, solver: str) -> None:
    design, used = objective.likelihood.design, objective.movable.any(axis=1)
    if isinstance(design, Pairs) and design.contexts.data.min(initial=0) >= 0:
        return
    for span, block in objective.likelihood.blocks:
        values, weight = block.design.to_sparse(), block.family.weight
        entries = np.flatnonzero(values.data < 0)
        rows = np.searchsorted(values.indptr, entries, side="right") - 1
        counted = used.take(values.indices[entries])
        if weight is not None:
            counted &= weight[rows] > 0
        if counted.any():
            entry, row = entries[counted.argmax()], span.start + int(rows[counted.argmax()])
            column, value = int(values.indices[entry]), float(values.data[entry])
            raise NegativeFeatureError(solver, column, row, value)

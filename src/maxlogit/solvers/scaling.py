"""Generalized and improved iterative scaling, with or without a Gaussian prior.

Each step maximises a lower bound on the gain in which the weights act separately, so the
objective never rises. The bound holds for nonnegative features only.
Source for the prior: Chen and Rosenfeld (1999), CMU-CS-99-108.
"""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.sparse import Sparse
from maxlogit.objective.families import Binary
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Method, Proposal, Settings
from maxlogit.solvers.scaling_equations import Bins, roots, split_by_total

# A feature never seen with a label has an optimum of minus infinity. Its weight falls until the
# expectation is this share of its first value, where the objective no longer notices.
_VANISHED = 1e-14
# An expectation is found as observed + gradient, so below this share of observed it is rounding.
_ROUNDING = 1e-15
_TINY = 1e-290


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


class IterativeScaling(Method):
    """What the two methods share.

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
        self._observed = likelihood.totals(self._observed_mass)
        self._ridge = objective.penalty.ridge[:, 0] * (2 if self._binary else 1)
        self._unseen = np.nonzero((self._observed == 0) & (self._ridge == 0)[:, None])
        self._vanished: Array | None = None

    def _feature_totals(self) -> Array:
        """Return the sum of the free features for each row and class; zero where absent."""
        likelihood = self.objective.likelihood
        totals = likelihood.scores(self.objective.movable.astype(np.float64), with_offset=False)
        if likelihood.family.weight is not None:
            totals[likelihood.family.weight == 0] = 0.0
        return totals

    def _by_label(self, signed: Array) -> Array:
        return np.hstack([-signed, signed]) if self._binary else signed

    @abstractmethod
    def _solve(self, point: Point, expected: Array, target: Array) -> Array:
        """Return the steps that bring the model's expectations to `target` - ridge * step."""

    def propose(self, point: Point) -> Proposal:
        objective = self.objective
        pull = self._by_label(objective.penalty.ridge * point.coef)
        target = self._observed - pull
        expected = target + self._by_label(point.gradient)
        np.maximum(expected, _ROUNDING * self._observed + _TINY, out=expected)
        if self._vanished is None:
            self._vanished = np.maximum(_VANISHED * expected[self._unseen], _TINY)
        target[self._unseen] = np.minimum(self._vanished, expected[self._unseen])
        step = self._solve(point, expected, target)
        if self._binary:
            step = step[:, 1:] - step[:, :1]
        # Shifting all labels alike leaves the likelihood as it is, and can only lower the penalty.
        return Proposal.along(point, objective.balance(objective.masked(step)))


class GIS(IterativeScaling):
    """step_j = log(observed_j / expected_j) / M, where M is the largest feature total.

    Source: Darroch and Ratcliff (1972), Ann. Math. Statist. 43(5).
    Curran and Clark (EACL 2003) show that no slack feature is needed.
    """

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self._bound = float(self._feature_totals().max()) or 1.0
        width = objective.shape[0]
        self._bins = Bins(np.arange(width + 1), np.full(width, self._bound))

    def _solve(self, point: Point, expected: Array, target: Array) -> Array:
        if not self._ridge.any():
            return np.log(target / expected) / self._bound
        return roots(self._bins, expected, target, self._ridge, self.objective.likelihood.compiled)


class IIS(IterativeScaling):
    """step_j solves sum_xy P(y | x) f_j(x, y) exp(step_j * total(x, y)) = observed_j.

    Cases with equal totals are added up first, so the equations are solved without the data.
    Source: Della Pietra, Della Pietra and Lafferty (1997), IEEE Trans. PAMI 19(4).
    """

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        likelihood, movable = objective.likelihood, objective.movable
        ones = sparse.csr_array(np.ones((likelihood.n_rows, 1)))
        values = sparse.hstack([likelihood.design.to_sparse(), ones], format="csr")
        totals = self._feature_totals()
        # Classes with the same free features have the same totals, and share their bins.
        alike = (movable == movable[:, :1]).all()
        self._groups = []
        for k in range(1 if alike else movable.shape[1]):
            used = values.copy()
            used.data *= movable[used.indices, k] & (totals[:, k] > 0).repeat(np.diff(used.indptr))
            used.eliminate_zeros()
            features, bins, binned = split_by_total(used, totals[:, k])
            if len(features):
                classes = slice(None) if alike else slice(k, k + 1)
                counter = Likelihood(Sparse(binned, likelihood.compiled), likelihood.family)
                self._groups.append((features, classes, bins, counter))

    def _solve(self, point: Point, expected: Array, target: Array) -> Array:
        likelihood, step = self.objective.likelihood, np.zeros_like(target)
        residual = likelihood.family.link(point.scores, likelihood.compiled)[1]
        mass = self._by_label(residual) + self._observed_mass * (1 + _ROUNDING)
        for features, classes, bins, counter in self._groups:
            binned = counter.totals(np.ascontiguousarray(mass[:, classes]))[:-1] + _TINY
            wanted, ridge = target[:, classes].take(features, axis=0), self._ridge.take(features)
            step[features, classes] = roots(bins, binned, wanted, ridge, likelihood.compiled)
        return step


def _refuse_negative(objective: Objective, solver: str) -> None:
    used = objective.movable.any(axis=1)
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

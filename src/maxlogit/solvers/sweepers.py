"""What dual ascent keeps, and the kernel that it calls, for each kind of model."""

from abc import ABC, abstractmethod

import numpy as np

from maxlogit import kernels
from maxlogit.arrays import Array
from maxlogit.design.pairs import Pairs
from maxlogit.design.sparse import Sparse
from maxlogit.objective.choice import Choice
from maxlogit.objective.families import Multinomial
from maxlogit.objective.penalised import Objective

# Intercepts have no penalty, so they get a proximal one, centred anew after each sweep.
_INTERCEPT_VARIANCE = 1 / 20
# Among sets of alternatives, the intercepts are the columns with under this share of the ridge.
_NEGLIGIBLE_RIDGE = 1e-10


class Sweeper(ABC):
    weight: Array
    """Of each case."""
    loose: int | Array
    """The rows of the coefficients that are intercepts."""
    slack: float
    """The variance of their proximal penalty."""

    @abstractmethod
    def __init__(self, objective: Objective) -> None: ...

    @abstractmethod
    def sweep(self, order: Array, coef: Array, gaps: Array, losses: Array) -> None:
        """Visit some cases; move `coef`, and write each one's gap and least loss."""


class RowSweeper(Sweeper):
    def __init__(self, objective: Objective) -> None:
        likelihood, design = objective.likelihood, objective.likelihood.design
        assert isinstance(design, Sparse)
        family, self._arrays, self.loose = likelihood.family, design.arrays, -1
        self.weight = np.ones(likelihood.n_rows) if family.weight is None else family.weight
        variance = np.append(1 / objective.penalty.ridge[:-1, 0], 0.0)
        norms = kernels.dual.row_norms(*design.arrays, variance)
        if objective.has_intercept:
            variance[-1] = _INTERCEPT_VARIANCE * np.average(norms, weights=self.weight)
        self.slack, stiffness = variance[-1], self.weight * (norms + variance[-1])
        dual = np.array(family.observed())
        self._state = (self.weight, likelihood.offset, variance, stiffness, dual)

    def sweep(self, order: Array, coef: Array, gaps: Array, losses: Array) -> None:
        kernels.dual.sweep(*self._arrays, order, *self._state, coef, gaps, losses)


class SetSweeper(Sweeper):
    def __init__(self, objective: Objective) -> None:
        family, design = objective.likelihood.family, objective.likelihood.design
        assert isinstance(family, Choice)
        assert isinstance(design, Sparse | Pairs)
        edges, ridge, free = family.edges, objective.penalty.ridge[:, 0], objective.movable[:, 0]
        row_weight = np.ones(design.shape[0]) if family.weight is None else family.weight
        rows = Sparse(design.contexts).arrays if isinstance(design, Pairs) else design.arrays

        def stiffness() -> Array:
            if isinstance(design, Sparse):
                return kernels.dual_choice.overlaps(rows, edges, variance)
            norms = np.zeros((design.shape[0], 1))
            design.squared().add_scores(variance[:-1, None], norms)
            return norms[:, 0]

        intercepts = ridge < _NEGLIGIBLE_RIDGE * ridge.max()
        variance = np.where(free & ~intercepts, 1 / ridge, 0.0)
        self.weight, self.loose = row_weight[edges[:-1]], np.flatnonzero(free & intercepts)
        dual = family.observed()[:, 0]
        self.slack = _INTERCEPT_VARIANCE * np.average(stiffness(), weights=row_weight * dual)
        variance[self.loose] = self.slack
        self._design = (rows, design.crossing() if isinstance(design, Pairs) else None, edges)
        self._state = (self.weight, variance, row_weight * stiffness(), dual)

    def sweep(self, order: Array, coef: Array, gaps: Array, losses: Array) -> None:
        kernels.dual_choice.sweep(*self._design, order, *self._state, coef.ravel(), gaps, losses)


def sweeper_for(objective: Objective) -> type[Sweeper] | None:
    likelihood = objective.likelihood
    design, family = likelihood.design, likelihood.family
    if isinstance(family, Multinomial) and isinstance(design, Sparse):
        return RowSweeper if objective.movable[:-1].all() else None
    if isinstance(family, Choice) and isinstance(design, Sparse | Pairs):
        return SetSweeper if likelihood.offset is None else None
    return None

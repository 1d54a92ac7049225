"""Which problems count as small, and how their steps are best taken."""

from typing import NamedTuple

from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.design.table import Table, is_mostly_dense
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.small.active_set import ActiveSet
from maxlogit.solvers.small.columns import Columns, DenseColumns, SparseColumns
from maxlogit.solvers.small.steppers import CentredDiagonal, ClassBlocks, Factorised, Stepper
from maxlogit.solvers.starts import is_plain

# Beyond these the copy and its scores leave the cache, and one thread loses to the kernels.
_MOST_VALUES, _MOST_SCORES = 2**19, 2**16
_MOST_LASSO_COEFFICIENTS, _MOST_BLOCK_COLUMNS = 250, 100
# Rough nanoseconds: Python's share of a step, and the dearest Hessian worth building.
_STEP_OVERHEAD, _DEAREST_HESSIAN = 5e4, 1e6


class Plan(NamedTuple):
    columns: type[Columns]
    stepper: type[Stepper]
    single: bool
    """Whether to begin in single precision."""
    measuring_cost: float
    """In steps."""


def plan_for(objective: Objective) -> Plan | None:
    """Return how to take the steps, or None if the problem is not small and plain."""
    likelihood, penalty, (width, count) = objective.likelihood, objective.penalty, objective.shape
    n, size = likelihood.n_rows, width * count
    if not is_plain(objective) or n * count > _MOST_SCORES:
        return None
    if not isinstance(design := likelihood.design, Dense | Sparse | Table):
        return None
    if n * width <= _MOST_VALUES:
        step = _STEP_OVERHEAD + n * (width * (0.12 + 0.04 * count) + 3 * count)
        hessian = _gram_cost(n, size) + size**3 / 100
        single = hessian > _STEP_OVERHEAD / 4
        if not penalty.smooth:
            suits = size <= _MOST_LASSO_COEFFICIENTS and hessian < 2 * _DEAREST_HESSIAN
            return Plan(DenseColumns, ActiveSet, single, hessian / step / 2) if suits else None
        symmetric = count > 1 and objective.shiftable[:-1].all()
        if symmetric and hessian > 4 * step and width <= _MOST_BLOCK_COLUMNS:
            blocks = count * (_gram_cost(n, width) + 20 * width**2)
            return Plan(DenseColumns, ClassBlocks, True, blocks / step)
        # With few rows for each coefficient, nothing but the Hessian gives quick steps.
        if hessian < _DEAREST_HESSIAN * (6 if n < 2 * size and is_mostly_dense(design) else 1):
            return Plan(DenseColumns, Factorised, single, hessian / step)
    if design.compiled or isinstance(design, Dense) or not penalty.smooth:
        return None
    return None if penalty.unpenalised[:-1].any() else Plan(SparseColumns, CentredDiagonal, True, 5)


def _gram_cost(n_rows: int, n_columns: int) -> float:
    return n_rows * n_columns * (0.8 + n_columns / 100)

"""A ridge fit with more columns than rows, shrunk to as many columns as rows.

The optimum is a combination of the rows. So with L L' = X X' / ridge, a fit on L with a unit ridge
has the same scores. Source: Hastie and Tibshirani (2004), Biostatistics 5(3).
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg

from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.kernels import pool
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty

# An iterative fit of such a problem takes about this many passes.
_USUAL_PASSES = 120
_COLUMNS_PER_BLOCK = 2048


def suits(objective: Objective) -> bool:
    likelihood, penalty = objective.likelihood, objective.penalty
    n, p = likelihood.n_rows, objective.shape[0] - 1
    return (
        p > max(3 * n, 500)
        and likelihood.at_hand is likelihood
        and isinstance(likelihood.design, Dense)
        and n * n * (p / 60 + n / 15) < _USUAL_PASSES * likelihood.pass_cost
        and penalty.smooth
        and not penalty.unpenalised[:-1].any()
        and bool(objective.movable[:-1].all())
    )


def fit(objective: Objective, solve: Callable[[Objective], Array]) -> Array:
    """Return the optimum, as exactly as X X' holds it; `solve` minimises the smaller problem."""
    likelihood, design = objective.likelihood, objective.likelihood.design
    assert isinstance(design, Dense)
    n, p = design.shape
    scale = objective.penalty.ridge[:-1] ** -0.5
    centre = design.values.mean(axis=0, dtype=np.float64) * objective.has_intercept

    def products(firsts: Iterator[int]) -> Array:
        total = np.zeros((n, n))
        for first in firsts:
            span = slice(first, first + _COLUMNS_PER_BLOCK)
            with np.errstate(all="ignore"):
                block = design.values[:, span] - centre[span]
                block *= scale[span, 0]
                total += block @ block.T
        return total

    kernel = np.sum(pool.fan_out(products, range(0, p, _COLUMNS_PER_BLOCK)), axis=0)
    kernel.ravel()[:: n + 1] *= 1 + 1e-12
    root, failed = linalg.lapack.dpotrf(kernel, lower=True)
    if failed or not np.isfinite(root).all():
        return np.zeros(objective.shape)
    rows = Likelihood(
        Dense(np.ascontiguousarray(root), design.compiled), likelihood.family, likelihood.offset
    )
    free = None if objective.free is None else objective.free[-n - 1 :]
    small = solve(Objective(rows, Penalty.elastic_net(n, 1.0), free))
    coef = likelihood.totals(
        np.ascontiguousarray(linalg.lapack.dtrtrs(root, small[:-1], lower=True, trans=1)[0])
    )
    coef[:-1] = (coef[:-1] - centre[:, None] * coef[-1]) * scale**2
    coef[-1] = small[-1] - centre @ coef[:-1]
    return coef

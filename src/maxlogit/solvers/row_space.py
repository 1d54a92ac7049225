"""A ridge fit with more columns than rows, shrunk to as many columns as rows.

The optimum is a combination of the rows. So with L L' = X X' / ridge, a fit on L with a unit ridge
has the same scores. Source: Hastie and Tibshirani (2004), Biostatistics 5(3).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.design.table import is_mostly_dense
from maxlogit.kernels import pool
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty
from maxlogit.solvers.descent import Run, Solution
from maxlogit.solvers.history import MOST_RECORDED_COEFFICIENTS
from maxlogit.solvers.stopping import Accuracy

# An iterative fit of such a problem takes about this many passes.
_USUAL_PASSES = 120
_ROUNDING = 1e-14
_VALUES_PER_BLOCK = 2**17


def suits(objective: Objective) -> bool:
    likelihood, penalty = objective.likelihood, objective.penalty
    n, p = likelihood.n_rows, objective.shape[0] - 1
    return (
        p > max(1.5 * n, MOST_RECORDED_COEFFICIENTS)
        and likelihood.at_hand is likelihood
        and is_mostly_dense(likelihood.design)
        and n * n * (p / 60 + n / 15) < _USUAL_PASSES * likelihood.pass_cost
        and penalty.smooth
        and not penalty.unpenalised[:-1].any()
        and bool(objective.movable[:-1].all())
    )


def shrunk(objectives: Sequence[Objective], accuracy: Accuracy, run: Run) -> Iterator[Solution]:
    """Yield a solution for each objective; their ridges differ only by a factor."""
    first, likelihood = objectives[0], objectives[0].likelihood
    design, ridge = likelihood.design, first.penalty.ridge[:-1]
    values = design.values if isinstance(design, Dense) else design.to_dense()
    centre = values.mean(axis=0, dtype=np.float64) * first.has_intercept
    kernel = _kernel(values, centre, ridge[:, 0] ** -0.5)
    scale = kernel.diagonal().max()
    if not 0 < scale < np.inf:
        yield from run(objectives, None, accuracy)
        return
    factor, pivots, rank, _ = lapack.dpstrf(kernel, lower=True, tol=_ROUNDING * scale)
    factor, root = np.tril(factor[:, :rank]), np.empty((len(kernel), rank))
    root[pivots - 1] = factor
    rows = Likelihood(Dense(root), likelihood.family, likelihood.offset)
    free = None if first.free is None else first.free[-rank - 1 :]
    smaller = [
        Objective(rows, Penalty.elastic_net(rank, ridge[0, 0] / each.penalty.ridge[0, 0]), free)
        for each in objectives
    ]
    for done, small in enumerate(run(smaller, None, accuracy)):
        shares = np.zeros((len(kernel), first.shape[1]))
        shares[pivots[:rank] - 1] = lapack.dtrtrs(factor[:rank].T, small.coef[:-1])[0]
        coef = likelihood.totals(shares)
        coef[:-1] = (coef[:-1] - centre[:, None] * coef[-1]) / ridge
        coef[-1] = small.coef[-1] - centre @ coef[:-1]
        point = objectives[done].evaluate(coef)
        # X X' drops the digits of small columns beside huge ones, which the residuals would weigh.
        residual = likelihood.family.link(point.scores, compiled=False)[1]
        lost = _ROUNDING * scale * np.linalg.norm(residual) / smaller[done].penalty.ridge[0, 0]
        lost += likelihood.score_change(rows.scores(small.coef), point.scores)
        if not (small.converged and lost < min(accuracy.wanted_score, 1e-6)):
            yield from run(objectives[done:], point if np.isfinite(point.value) else None, accuracy)
            return
        yield replace(small, coef=coef, point=point)


def _kernel(values: Array, centre: Array, scale: Array) -> Array:
    n, p = values.shape
    width = max(512, _VALUES_PER_BLOCK // n)

    def products(firsts: Iterator[int]) -> tuple[float, Array]:
        total = np.zeros((n, n))
        for first in firsts:
            span = slice(first, first + width)
            with np.errstate(all="ignore"):
                block = values[:, span] - centre[span]
                block *= scale[span]
                total += block @ block.T
        return 0.0, total

    return pool.sum_runs(products, range(0, p, width))[1]

"""Lasso fits on a working set of columns, confirmed by the optimality conditions on all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.design.table import is_mostly_dense
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.descent import Run, Solution
from maxlogit.solvers.stopping import Accuracy

_MOST_COPIED_VALUES = 2_000_000
_FIRST_COLUMNS = 100
# Copying the working set pays only while it holds under this share of the values.
_LARGEST_SHARE = 0.5
# One matrix product checks this many penalties, for little more than the cost of reading X.
_PENALTIES_PER_CHECK = 10
_MOST_PRESSURE = 10
# Enough for a working set that is known to be incomplete.
_ROUGH = Accuracy(3e-3, np.inf, np.inf)


def applies(objective: Objective, alone: bool) -> bool:
    likelihood, (width, n_scores) = objective.likelihood, objective.shape
    design = likelihood.at_hand.design
    if likelihood.at_hand is not likelihood:
        return False
    if objective.penalty.lasso is None or width < 1.5 * _FIRST_COLUMNS:
        return False
    if isinstance(design, Sparse):
        # Copying columns out of compressed rows costs several passes for one score per row.
        return n_scores > 1 or (design.n_stored < _MOST_COPIED_VALUES and not alone)
    return is_mostly_dense(design) and design.shape[0] < 30 * width * n_scores


def screened(
    objectives: Sequence[Objective], point: Point, accuracy: Accuracy, run: Run
) -> Iterator[Solution]:
    """Yield a solution for each objective; they differ only in their penalties."""
    done, coef, gradient = 0, point.coef, point.gradient
    design = objectives[0].likelihood.design
    if isinstance(design, Sparse):
        sizes = np.bincount(design.to_sparse().indices[::7], minlength=design.shape[1])
    else:
        sizes = np.ones(design.shape[1], np.intp)
    kept, alone = np.zeros(design.shape[1], bool), len(objectives) == 1
    last_excess = np.inf
    while done < len(objectives):
        batch = objectives[done : done + _PENALTIES_PER_CHECK]
        chosen, rough = _choose(batch[0], coef, gradient, kept, alone)
        if sizes[chosen].sum() > _LARGEST_SHARE * sizes.sum() and chosen.sum() > 0.2 * len(chosen):
            yield from run(objectives[done:], coef, accuracy)
            return
        rows = np.append(np.flatnonzero(chosen), len(chosen))
        narrow = batch[0].on_columns(rows[:-1])
        narrowed = [replace(narrow, penalty=each.penalty.on_rows(rows)) for each in batch]
        rough &= alone
        # A set that leaves out columns pulled this hard is only enough for a stronger penalty.
        excess = _pressure(batch[0], gradient)[~chosen].max(initial=0.0) / _MOST_PRESSURE
        if rough and 1 < excess < last_excess / 2:
            narrowed, last_excess = [replace(narrow, penalty=narrow.penalty.scaled(excess))], excess
        solutions = list(run(narrowed, coef[rows], _ROUGH if rough else accuracy))
        kept = np.zeros_like(kept)
        for objective, solution, gradient in zip(
            batch, solutions, _gradients(batch[0], solutions), strict=True
        ):
            coef = np.zeros(objective.shape)
            coef[rows] = solution.coef
            missed = (_pressure(objective, gradient) > 1) & ~chosen
            if (rough or missed.any()) and solution.converged:
                # Columns stay until this penalty is done, so the search cannot cycle.
                kept = chosen & (not rough)
                break
            done += 1
            yield replace(
                solution, coef=coef, point=replace(solution.point, coef=coef, gradient=gradient)
            )


def _pressure(objective: Objective, gradient: Array) -> Array:
    """Return how hard each zero column's gradient pulls, as a multiple of its lasso weight."""
    penalty = objective.penalty
    assert penalty.lasso is not None
    pull = np.abs(gradient)
    if penalty.lower is not None and penalty.upper is not None:
        pull *= np.where(gradient > 0, penalty.lower < 0, penalty.upper > 0)
    return (pull.max(axis=1) / np.maximum(penalty.lasso[:, 0], 1e-300))[:-1]


def _choose(
    objective: Objective, coef: Array, gradient: Array, kept: Array, alone: bool
) -> tuple[Array, bool]:
    """Add the hardest-pulled columns to those in use; say too if many more are still to come."""
    pressure = _pressure(objective, gradient)
    used = coef[:-1].any(axis=1) | objective.penalty.unpenalised[:-1]
    chosen = used | kept
    pressure[chosen] = -1.0
    waiting = int((pressure > 1).sum())
    least, growth = (_FIRST_COLUMNS, 0.6) if alone else (2 * _FIRST_COLUMNS, 0.4)
    room = max(
        least, int(used.sum() * growth), min(waiting // 10, objective.likelihood.n_rows // 10)
    )
    room = min(room, max(least, 3 * waiting), len(pressure))
    chosen[np.argpartition(pressure, -room)[-room:]] = True
    return chosen, waiting > 0.05 * used.sum()


def _gradients(objective: Objective, solutions: list[Solution]) -> list[Array]:
    """Return the loss's gradient on all columns at each solution, from one pass."""
    likelihood = objective.likelihood
    residuals = [likelihood.family.link(s.point.scores, likelihood.compiled)[1] for s in solutions]
    mass, design = np.hstack(residuals), likelihood.design
    if isinstance(design, Dense) and design.shape[1] > design.shape[0]:
        totals = np.vstack([design.totals_by_columns(mass), mass.sum(axis=0)])
    else:
        totals = likelihood.totals(mass)
    return [objective.masked(part) for part in np.hsplit(totals, len(solutions))]

"""Whether a finite optimum exists, and which columns prevent it if not."""

from dataclasses import dataclass

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Point
from maxlogit.objective.summed import Summed
from maxlogit.solvers.cone import GAIN, Cone, UndecidedError
from maxlogit.solvers.rank import MOST_FACTORISED_COLUMNS
from maxlogit.solvers.summed_cone import SummedCone

# An outcome this many log-odds behind is too faint for the gradient to vouch for.
_FAINT_SCORE = 20.0
# Curvature that has fallen to this share of its value at zero may be vanishing.
_VANISHING = 1e-8
# About ten seconds of linear programs, counted in stored values so that results repeat.
_TRIMMING_WORK = 3_000_000
# A set of more columns than anyone reads is worth only about a second of failed attempts.
_LONG_SET, _WASTED_WORK = 20, 300_000


@dataclass(frozen=True)
class Separation:
    columns: list[int]
    """Columns that separate together, with the intercept if there is one."""
    minimal: bool = True
    """Whether none of them can be left out. Only large problems stop trimming early."""
    alternatives: tuple[int, ...] = ()
    """Other columns, each of which separates by itself."""


def can_separate(objective: Objective) -> bool:
    unpenalised = objective.penalty.unpenalised[:-1]
    return bool(unpenalised.any() and objective.movable[:-1][unpenalised].any())


def certifies_itself(objective: Objective, point: Point) -> bool:
    """Whether a fit whose scores have settled proves that no direction separates.

    Along a separating direction Newton's step moves some score by at least 1, so settled scores
    rule that out, unless the rows concerned had become too faint to register.
    """
    likelihood = objective.likelihood
    lowest, highest = likelihood.score_range(point.scores)
    if max(highest, 0) - min(lowest, 0) < _FAINT_SCORE:
        return True
    tested = objective.movable & objective.penalty.unpenalised[:, None]
    tested[objective.shiftable, 0] = False
    if tested.size > MOST_FACTORISED_COLUMNS:
        return False
    kept = np.ix_(*[tested.ravel("F")] * 2)
    # Some of the rows are proof enough, and cheaper.
    witnesses: list[tuple[Likelihood, Array]] = [(likelihood, point.scores)]
    if isinstance(likelihood, Summed):
        if likelihood.sample is not None:
            witnesses.insert(0, (likelihood.sample, likelihood.sample.scores(point.coef)))
    elif likelihood.family.independent_rows and likelihood.n_rows > 40 * tested.size:
        rows = np.unique(
            np.random.default_rng(0).integers(likelihood.n_rows, size=10 * tested.size)
        )
        witnesses.insert(0, (likelihood.rows(rows), point.scores[rows]))
    for witness, scores in witnesses:
        fitted = witness.curvature(scores)
        blank = witness.curvature(np.where(np.isinf(scores), scores, 0.0))
        centre = fitted.centre() * objective.has_intercept
        slack = fitted.hessian(centre) - _VANISHING * blank.hessian(centre)
        try:
            if (
                np.linalg.cholesky(slack[kept]).diagonal() ** 2 > 1e-14 * slack[kept].diagonal()
            ).all():
                return True
        except np.linalg.LinAlgError:
            continue
    return False


def find_separation(objective: Objective, point: Point) -> Separation | None:
    """Decide exactly, trying the cheap proofs before a linear program."""
    cone = (SummedCone if isinstance(objective.likelihood, Summed) else Cone)(
        objective, point.scores
    )
    if not len(cone.better):
        return None
    alone = np.flatnonzero(cone.lone_signs()[:-1].any(axis=1)).tolist()
    if alone:
        return Separation(alone[:1], alternatives=tuple(alone[1:]))
    direction, reward = point.coef * cone.open, cone.total()
    if not (objective.penalty.smooth and cone.margins(direction).min() > GAIN):
        try:
            direction, margins = cone.maximise(reward)
        except UndecidedError:
            return None
        if margins.max() <= GAIN:
            return None
    return _trim(cone, reward, direction, point)


def _trim(cone: Cone, reward: Array, direction: Array, point: Point) -> Separation:
    """Leave out runs of columns, halving the runs, for as long as the rest still separate."""
    likelihood = cone.objective.likelihood
    squares = likelihood.curvature(np.zeros_like(point.scores)).moments()[2]
    influence = (point.coef[:-1] ** 2 * squares).sum(axis=1)
    allowed = np.append(direction[:-1].any(axis=1), True)
    weakest_first = np.flatnonzero(allowed[:-1])[np.argsort(influence[allowed[:-1]])]
    per_row = likelihood.n_stored / likelihood.n_rows
    affordable = 4 * cone.open.sum() * per_row < _TRIMMING_WORK / 10
    runs, wasted = np.array_split(weakest_first, 2)[::-1], 0
    while runs and affordable and (before := cone.work) < _TRIMMING_WORK:
        if wasted > _WASTED_WORK and allowed[:-1].sum() > _LONG_SET:
            break
        run = runs[-1][allowed[runs[-1]]]
        without = allowed.copy()
        without[run] = False
        try:
            spare = not len(run) or cone.maximise(reward, without)[1].max() > GAIN
        except UndecidedError:
            break
        runs.pop()
        if spare:
            allowed = without
            continue
        wasted += cone.work - before
        if len(run) > 1:
            runs += np.array_split(run, 2)[::-1]
    return Separation([j for j in weakest_first[::-1].tolist() if allowed[j]], minimal=not runs)

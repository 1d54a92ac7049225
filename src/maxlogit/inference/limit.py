"""What is left of a separated model once its weights have run off to infinity.

In the limit the separated rows are predicted perfectly and add nothing. The other rows have a
finite optimum, and whatever they identify has ordinary errors and tests.
Source: Geyer (2009), Electron. J. Statist. 3.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.sparse import Sparse
from maxlogit.inference.information import Information, column_sizes, information
from maxlogit.inference.sample import unpenalised
from maxlogit.inference.sets import set_numbers, sets_family, sort_into_sets
from maxlogit.objective.choice import Choice
from maxlogit.objective.families import Binary
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.cone import GAIN, VIOLATION, Cone, UndecidedError
from maxlogit.solvers.rank import dependent_columns

# At these log-odds a probability is 1 to rounding.
_CERTAIN = 37.0
# About ten seconds of linear programs. Signs not proved by then are reported as unknown.
_SIGN_WORK = 3_000_000
# Far below the move of 1 that a separated contrast makes in a step of Newton's.
_SETTLED = 0.01


@dataclass(frozen=True)
class Limit:
    cone: Cone
    separated: Array
    """Which of the cone's contrasts go to infinity."""
    direction: Array
    """Along it every separated contrast gains, and no other changes."""
    objective: Objective | None
    """The unseparated rows, with enough held to make the optimum unique; None if there are none."""
    unidentified: Array

    @property
    def n_rows(self) -> int:
        places = np.concatenate([self.cone.better[self.separated], self.cone.worse[self.separated]])
        if isinstance(self.cone.objective.likelihood.family, Choice):
            remaining = 0 if self.objective is None else self.objective.likelihood.n_rows
            return self.cone.objective.likelihood.n_rows - remaining
        return len(np.unique(places[places >= 0] // self.direction.shape[1]))

    @cached_property
    def spread(self) -> Array:
        return column_sizes(self.cone.objective.likelihood)

    def unseen_part(self, direction: Array, known: Information, coef: Array) -> Array:
        """Take from a direction all that the unseparated rows see. `known` is theirs at `coef`."""
        assert self.objective is not None
        rest = self.objective.likelihood
        seen = known.solve(rest.curvature(rest.scores(coef)).product(direction))
        return (direction - seen) * self.unidentified

    def far_along(self, coef: Array) -> Array:
        """Return finite weights that predict as the limit from `coef` does."""
        cone = self.cone
        flat = np.append(cone.objective.likelihood.scores(coef), 0.0)
        lacking = (_CERTAIN - flat[cone.better] + flat[cone.worse])[self.separated]
        return (
            coef + (lacking / cone.margins(self.direction)[self.separated]).max() * self.direction
        )

    def forced_signs(self) -> Array:
        """Return +1 or -1 where a coefficient has that sign in every separating direction."""
        cone, shape, spread = self.cone, self.direction.shape, self.spread
        signs = np.sign(self.direction) * self.unidentified
        signs[np.abs(self.direction) * spread < GAIN] = 0.0
        # A contrast with just one unidentified coefficient settles its sign without a program.
        places = np.flatnonzero(cone.open)
        rows = cone.matrix(np.flatnonzero(self.separated)[:100_000])
        rows = rows[:, self.unidentified.ravel()[places]]
        rows.eliminate_zeros()
        alone = rows.indices[rows.indptr[:-1][np.diff(rows.indptr) == 1]]
        doubtful = np.delete(np.flatnonzero(self.unidentified), alone)
        budget = cone.work + _SIGN_WORK
        for place in doubtful.tolist():
            if signs.flat[place]:
                reward = np.zeros(shape)
                reward.flat[place] = -signs.flat[place] * spread.flat[place]
                try:
                    if cone.work > budget:
                        raise UndecidedError
                    other = cone.maximise(reward)[0]
                except UndecidedError:
                    signs.flat[place] = 0.0
                else:
                    signs[signs * other * spread < -GAIN] = 0.0
        return signs


def find_limit(objective: Objective, near: Array) -> Limit:
    """`near` holds coefficients that fit well, which only speed up the search."""
    cone = Cone(objective, objective.likelihood.scores(near))
    direction = near * cone.open
    margins = cone.margins(direction)
    separated = margins > GAIN * max(1.0, 1e-3 * margins.max())
    if separated.all():
        return _limit(cone, direction, separated)
    return _from_newtons_step(cone, near) or _limit(cone, *_widest_direction(cone))


def _from_newtons_step(cone: Cone, near: Array) -> Limit | None:
    """Guess the limit and prove it, which spares the linear programs if `near` has settled.

    Newton's step moves separated contrasts by about 1, and a finite optimum's hardly at all.
    """
    step = _newtons_step(cone.objective, near)[1]
    margins = cone.margins(step)
    if not margins.min() > -_SETTLED:
        return None
    limit = _limit(cone, step, margins > _SETTLED)
    if limit.objective is None:
        return limit
    known, further = _newtons_step(limit.objective, near)
    rest = limit.objective.likelihood
    if not np.abs(rest.scores(further, with_offset=False)).max() < _SETTLED:
        return None
    limit = replace(limit, direction=limit.unseen_part(step, known, near))
    margins = cone.margins(limit.direction)
    proved = np.where(limit.separated, margins > _SETTLED, np.abs(margins) < VIOLATION).all()
    return limit if proved else None


def _newtons_step(objective: Objective, coef: Array) -> tuple[Information, Array]:
    point = objective.evaluate(coef)
    known = information(objective.likelihood, objective.movable, point.scores)
    return known, known.solve(-point.gradient)


def _limit(cone: Cone, direction: Array, separated: Array) -> Limit:
    objective = cone.objective
    if separated.all():
        return Limit(cone, separated, direction, None, objective.movable)
    if not separated.any():
        return Limit(cone, separated, direction, objective, np.zeros(objective.shape, bool))
    rest = unpenalised(_unseparated(cone, ~separated), objective.movable)
    held, unidentified = np.zeros((2, *objective.shape), bool)
    for place, parts in _dependent_coefficients(cone, ~separated, rest).items():
        held.flat[place] = unidentified.flat[[place, *parts]] = True
    return Limit(cone, separated, direction * unidentified, rest.holding(held), unidentified)


def _widest_direction(cone: Cone) -> tuple[Array, Array]:
    """Add up separating directions until no further contrast can gain."""
    total, separated = np.zeros(cone.objective.shape), np.zeros(len(cone.better), bool)
    while cone.open.any() and not separated.all():
        try:
            direction, margins = cone.maximise(cone.total(np.flatnonzero(~separated)))
        except UndecidedError:
            raise ValueError(
                "The data are separated, and too large to find every separated row. Use "
                "firth=True, or a penalised LogisticRegression."
            ) from None
        gained = (margins > GAIN) & ~separated
        if not gained.any():
            break
        total, separated = total + direction, separated | gained
    return total, separated


def _dependent_coefficients(cone: Cone, contrasts: Array, rest: Objective) -> dict[int, list[int]]:
    """Map each coefficient that the contrasts leave open to those that it trades off against."""
    width, n_scores = rest.shape
    if n_scores == 1:
        return dependent_columns(rest)
    # A column may be open for one class and not another, so look at the contrasts themselves.
    places = np.flatnonzero(cone.open)
    order = np.argsort(places < (width - 1) * n_scores, kind="stable")  # Intercepts first.
    matrix = cone.matrix(np.flatnonzero(contrasts))[:, order]
    matrix.sum_duplicates()
    probe = Likelihood(Sparse(matrix), Binary(np.zeros(matrix.shape[0], np.uint8)))
    slopes_only = np.append(np.ones(len(places), bool), False)[:, None]
    found, named = dependent_columns(unpenalised(probe, slopes_only)), places[order].tolist()
    return {named[column]: [named[part] for part in parts] for column, parts in found.items()}


def _unseparated(cone: Cone, contrasts: Array) -> Likelihood:
    """Return the likelihood of the outcomes that still have a rival."""
    whole = cone.objective.likelihood
    flat = np.zeros(whole.n_rows * whole.shape[1] + 1, bool)
    flat[cone.better[contrasts]] = flat[cone.worse[contrasts]] = True
    alive = flat[:-1].reshape(whole.n_rows, -1)
    rows, family = np.flatnonzero(alive.any(axis=1)), whole.family
    offset = None if whole.offset is None else whole.offset[rows]
    if isinstance(family, Choice):
        weight = None if family.weight is None else family.weight[rows]
        edges = sort_into_sets(set_numbers(family.edges)[rows])[1]
        family = sets_family(family.target[rows], weight, edges)
    else:
        family = family.rows(rows)
    if whole.shape[1] > 1:
        offset = np.where(alive[rows], 0.0 if offset is None else offset, -np.inf)
    return Likelihood(whole.design.rows(rows), family, offset)

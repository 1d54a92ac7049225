"""The cone of separating directions, for rows that are not in memory.

The linear programs run on a few rows in memory. A pass checks each answer against all rows, and
brings back those that it fails worst. No row is fetched until a program needs one.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.sparse import Sparse
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty
from maxlogit.objective.summed import Summed
from maxlogit.solvers.cone import VIOLATION, Cone, UndecidedError

_MOST_PASSES_PER_PROGRAM = 50
# The most that one pass adds to `work`; it holds the search for fewer columns to about 30 passes.
_PASS_WORK = 100_000


@dataclass(frozen=True)
class _Check:
    """A direction's least and greatest margin, and the rows that it fails worst."""

    extremes: Array
    margins: Array
    rows: Likelihood


class SummedCone(Cone):
    """Of a direction's margins, only the least and the greatest are returned."""

    def __init__(self, objective: Objective, scores: Array) -> None:
        outline = objective.likelihood.at_hand
        self._cone_of = partial(_cone_of, objective.penalty, objective.free, scores)
        super().__init__(self._cone_of(outline).objective, outline.scores(scores))
        self.objective, self._coef = objective, scores

    @cached_property
    def _held(self) -> Likelihood:
        """The sample if it is in memory, or else the rows that the fit gets most nearly wrong."""
        sample = self.objective.likelihood.fewest
        return self._check(self._coef, np.inf).rows if isinstance(sample, Summed) else sample

    def total(self, contrasts: Array | slice = slice(None)) -> Array:
        cone_of = self._cone_of
        return self.objective.likelihood.fold(lambda block: cone_of(block).total())

    def sides(self) -> Array:
        cone_of = self._cone_of
        return self.objective.likelihood.fold(lambda block: cone_of(block).sides(), np.logical_or)

    def margins(self, direction: Array) -> Array:
        return self._check(direction, -np.inf).extremes

    def maximise(self, reward: Array, allowed: Array | None = None) -> tuple[Array, Array]:
        for _ in range(_MOST_PASSES_PER_PROGRAM):
            cone = self._cone_of(self._held)
            direction, margins = cone.maximise(reward, allowed)
            self.work += cone.work
            if not direction.any():
                return direction, np.zeros(2)
            check = self._check(direction, min(-VIOLATION, 2 * margins.min()))
            self.work += min(self.objective.likelihood.n_stored, _PASS_WORK)
            if not len(check.margins):
                return direction, check.extremes
            self._held = _stacked(self._held, check.rows)
        raise UndecidedError("The rows at hand keep growing.")

    def _check(self, direction: Array, below: float) -> _Check:
        cone_of, most = self._cone_of, 4 * int(self.open.sum()) + 200

        def check(block: Likelihood) -> _Check:
            cone = cone_of(block)
            margins = cone.margins(direction)
            broken = np.flatnonzero(margins < below)
            worst = broken[np.argsort(margins[broken])[:most]]
            rows = np.maximum(cone.better[worst], cone.worse[worst]) // block.shape[1]
            extremes = np.array([margins.min(initial=np.inf), margins.max(initial=-np.inf)])
            return _Check(extremes, margins[worst], block.rows(rows))

        return self.objective.likelihood.fold(check, partial(_worst_of, most))


def _cone_of(penalty: Penalty, free: Array | None, coef: Array, rows: Likelihood) -> Cone:
    return Cone(Objective(rows, penalty, free), rows.scores(coef))


def _worst_of(most: int, a: _Check, b: _Check) -> _Check:
    extremes = np.array([min(a.extremes[0], b.extremes[0]), max(a.extremes[1], b.extremes[1])])
    margins = np.concatenate([a.margins, b.margins])
    worst = np.argsort(margins, kind="stable")[:most]
    rows = _stacked(a.rows, b.rows).rows(worst) if len(worst) else a.rows
    return _Check(extremes, margins[worst], rows)


def _stacked(a: Likelihood, b: Likelihood) -> Likelihood:
    """Join two sets of rows. Their weights are all positive, so they do not matter here."""
    matrix = sparse.vstack([a.design.to_sparse(), b.design.to_sparse()], "csr", np.float64)
    target = np.concatenate([a.family.target, b.family.target])
    offset = None if a.offset is None or b.offset is None else np.vstack([a.offset, b.offset])
    return Likelihood(Sparse(matrix), type(a.family)(target, None, a.shape[1]), offset)

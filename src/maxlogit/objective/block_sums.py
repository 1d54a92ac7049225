"""What one block contributes to each kind of pass, and how two contributions combine.

These run where the block is, so they take and return only plain values.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from maxlogit.arrays import Array
from maxlogit.objective.curvature import Curvature
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.sampling import draw_rows

Result = TypeVar("Result")

_CENTRE_ROWS = 256


class Centred(NamedTuple):
    """The Hessian for the columns [X - centre, 1]."""

    matrix: Array
    centre: Array

    def about(self, centre: Array) -> Array:
        """Return the Hessian for another centre."""
        shift, width = self.centre - centre, len(centre) + 1
        blocks = self._blocks().copy()
        blocks[:, :-1] += shift[:, None, None] * blocks[:, -1:]
        blocks[..., :-1] += shift * blocks[..., -1:]
        return blocks.reshape(len(blocks) * width, -1)

    def totals(self) -> Array:
        """Return [X 1]' curvature, summed over the classes."""
        totals = np.einsum("kjk->j", self._blocks()[..., -1])
        return totals + np.append(self.centre, 0.0) * totals[-1]

    def _blocks(self) -> Array:
        width = len(self.centre) + 1
        return self.matrix.reshape(len(self.matrix) // width, width, -1, width)


class Visit(NamedTuple):
    """What one pass learns at a point."""

    loss: float
    gradient: Array
    lowest: float
    highest: float
    change: float
    hessian: Centred | None


class Thinning(NamedTuple):
    """How each block draws the rows that it estimates a Hessian from."""

    share: float
    probe: Array | None
    seed: int


def visit(
    coef: Array,
    before: Array | None,
    rider: Callable[[Curvature], Centred] | None,
    block: Likelihood,
) -> Visit:
    loss, gradient, scores = block.evaluate(coef)
    change = 0.0 if before is None else block.score_change(block.scores(before), scores)
    hessian = None if rider is None else rider(block.curvature(scores))
    return Visit(loss, gradient, *block.score_range(scores), change, hessian)


def add_visits(a: Visit, b: Visit) -> Visit:
    return Visit(
        a.loss + b.loss,
        a.gradient + b.gradient,
        min(a.lowest, b.lowest),
        max(a.highest, b.highest),
        max(a.change, b.change),
        None if a.hessian is None or b.hessian is None else _pool_hessians(a.hessian, b.hessian),
    )


def own_hessian(thinning: Thinning | None, curvature: Curvature) -> Centred:
    """Return the Hessian about a centre of the block's own, so that none need be known before."""
    n_rows = curvature.likelihood.n_rows
    rows = np.arange(0, n_rows, max(1, n_rows // _CENTRE_ROWS))
    centre = curvature.centre((rows, np.ones(len(rows))))
    return Centred(hessians(centre, thinning, np.float64, [None], curvature)[0], centre)


def _pool_hessians(a: Centred, b: Centred) -> Centred:
    centre = means(a.totals() + b.totals())
    return Centred(a.about(centre) + b.about(centre), centre)


def curvature_totals(coef: Array, block: Likelihood) -> Array:
    """Return [X 1]' curvature, summed over the classes."""
    mass = block.curvature(block.scores(coef)).diagonal
    return block.totals(mass.sum(axis=1, keepdims=True))[:, 0]


def means(totals: Array) -> Array:
    return totals[:-1] / max(totals[-1], np.finfo(float).tiny)


def score_change(old: Array, new: Array, block: Likelihood) -> float:
    return block.score_change(block.scores(old), block.scores(new))


def of_curvature(
    coef: Array, guarded: bool, work: Callable[[Curvature], Result], block: Likelihood
) -> Result:
    scores = block.scores(coef)
    return work(block.curvature(block.guarded(scores) if guarded else scores))


def pool_moments(
    a: tuple[Array, Array, Array], b: tuple[Array, Array, Array]
) -> tuple[Array, Array, Array]:
    """Source: Chan, Golub and LeVeque (1983), Amer. Statist. 37(3)."""
    total = a[0] + b[0]
    share, apart = b[0] / total, b[1] - a[1]
    return total, a[1] + share * apart, a[2] + b[2] + a[0] * share * apart**2


def hessians(
    centre: Array,
    thinning: Thinning | None,
    dtype: DTypeLike,
    classes: range | list[None],
    curvature: Curvature,
) -> Array:
    block = curvature.likelihood
    if thinning is None:
        return np.array([curvature.hessian(centre, None, k, dtype) for k in classes])
    importance, rng = curvature.importance(thinning.probe), np.random.default_rng(thinning.seed)
    size = int(thinning.share * block.n_rows) + 2

    def estimate(k: int | None) -> Array:
        mass = importance.sum(axis=1) if k is None else np.ascontiguousarray(importance[:, k])
        return curvature.hessian(centre, draw_rows(mass, size, rng, block.compiled), k, dtype)

    return np.array([estimate(k) for k in classes])

"""A likelihood whose rows live elsewhere: in files, in a memory map or on Dask workers.

Nothing is kept per row. A pass sends the coefficients to every block, which is an ordinary
in-memory `Likelihood` for that moment, and adds up what comes back.
"""

import operator
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from maxlogit.arrays import Array
from maxlogit.objective.likelihood import Curvature, Likelihood
from maxlogit.objective.sampling import draw_rows

Result = TypeVar("Result")

# Every block makes and hands back a Hessian of its own, so keep it to 64 MB.
_MOST_BLOCK_MATRIX_ENTRIES = 2**23
# A Hessian that costs up to this many passes rides along, in case it would need a pass of its own.
_RIDING_HESSIAN_PASSES = 2.0


class Blocks(Protocol):
    """Runs of rows, wherever they are."""

    value_cost: float
    """Rough nanoseconds to fetch one stored value."""
    block_cost: float
    """Rough nanoseconds to visit one block, whatever its size."""

    def fold(
        self, work: Callable[[Any], Result | None], combine: Callable[[Result, Result], Result]
    ) -> Result | None:
        """Make one pass: combine `work(block)` over the blocks, always in the same order.

        Results of None are skipped. Both functions may run in another process, and more than once.
        """


@dataclass(frozen=True)
class Census:
    n_rows: int
    n_stored: int
    n_blocks: int
    class_totals: Array


class _Visit(NamedTuple):
    """What one pass learns at a point."""

    loss: float
    gradient: Array
    lowest: float
    highest: float
    change: float
    hessian: Array | None


class Summed(Likelihood):
    """The sum of `prepare(block)` over blocks. The coefficients stand in for their scores.

    Solvers use it as they use any `Likelihood`, less the members that hold a value per row.
    """

    most_matrix_entries = _MOST_BLOCK_MATRIX_ENTRIES

    def __init__(
        self,
        source: Blocks,
        prepare: Callable[[Any], Likelihood | None],
        sample: Likelihood,
        census: Census,
    ) -> None:
        self.source, self.census = source, census
        self._prepare, self._sample = prepare, sample
        self.n_rows, self.shape, self.compiled = census.n_rows, sample.shape, True
        self.wants_hessian = False
        """Whether the solver took a Hessian at the last point, and so may at the next."""
        self._anchor: Array | None = None
        self._last: tuple[Array, Array | None, _Visit] | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in ("design", "family", "offset"):
            raise AttributeError(name)
        raise ValueError(
            "This needs all the rows in memory, and cannot work from a scan or from Dask. "
            "Use LogisticRegression with solver='auto', or load the data."
        )

    @property
    def at_hand(self) -> Likelihood:
        return self._sample

    @property
    def n_stored(self) -> int:
        return self.census.n_stored

    @cached_property
    def pass_cost(self) -> float:
        width, n_scores = self.shape
        sums = self._sample.design.pass_cost(n_scores) / self._sample.n_rows + 2.0 * n_scores
        visit = self.source.block_cost + 5.0 * width * n_scores
        fetch = self.source.value_cost * self.n_stored
        return 1.5 * sums * self.n_rows + fetch + visit * self.census.n_blocks

    def fold(
        self,
        work: Callable[[Likelihood], Result],
        combine: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        total = self.source.fold(partial(_then, self._prepare, work), combine)
        assert total is not None
        return total

    def mapped(
        self, change: Callable[[Likelihood], Likelihood], census: Census | None = None
    ) -> "Summed":
        prepare = partial(_then, self._prepare, change)
        return Summed(self.source, prepare, change(self._sample), census or self.census)

    def scores(self, coef: Array, with_offset: bool = True) -> Array:
        assert with_offset
        return coef.copy()

    def zero_scores(self) -> Array:
        return np.zeros(self.shape)

    def evaluate(self, coef: Array) -> tuple[float, Array, Array]:
        coef, anchor = coef.copy(), self._anchor
        rides = (anchor is None or self.wants_hessian) and self._hessian_is_cheap
        centre = self.centre(coef) if rides else None
        visit = self.fold(partial(_visit, coef, anchor, centre), _add_visits)
        self._last, self.wants_hessian = (coef, anchor, visit), False
        if anchor is None:
            self._anchor = coef
        return visit.loss, visit.gradient.copy(), coef

    def known(self, coef: Array) -> _Visit | None:
        """Return what the last pass learnt, if it was made at `coef`."""
        return self._last[2] if self._last is not None and self._last[0] is coef else None

    def score_change(self, old: Array, new: Array) -> float:
        """The last pass has the answer when `old` is the point that the solver last stood on."""
        if self._last is not None and self._last[0] is new:
            self._anchor = new
            if self._last[1] is old:
                return self._last[2].change
        return self.fold(partial(_score_change, old, new), max)

    def score_range(self, scores: Array) -> tuple[float, float]:
        visit = self.known(scores) or self.fold(partial(_visit, scores, None, None), _add_visits)
        return visit.lowest, visit.highest

    def curvature(self, scores: Array) -> "SummedCurvature":
        self._anchor = scores
        return SummedCurvature(self, scores)

    def centre(self, coef: Array) -> Array:
        """Return the columns' curvature-weighted means in the sample."""
        return self._sample.curvature(self._sample.scores(coef)).centre()

    @cached_property
    def _hessian_is_cheap(self) -> bool:
        entries = (self.shape[0] * self.shape[1]) ** 2
        cost = self.n_rows * self._sample.family.hessian_cost(self._sample.design)
        cost += 10.0 * entries * self.census.n_blocks
        affordable = cost < _RIDING_HESSIAN_PASSES * self.pass_cost
        return affordable and entries <= self.most_matrix_entries


class Thinning(NamedTuple):
    """How each block draws the rows that it estimates a Hessian from."""

    share: float
    probe: Array | None
    seed: int


class SummedCurvature(Curvature):
    """Second derivatives at `coef`. Each is a pass, unless `evaluate` brought it along."""

    likelihood: Summed

    def __init__(self, likelihood: Summed, coef: Array, thinning: Thinning | None = None) -> None:
        self.likelihood, self.coef, self._thinning = likelihood, coef, thinning
        self._class_blocks: dict[DTypeLike, Array] = {}
        self._lock = threading.Lock()

    def thinned(self, n_rows: int, probe: Array | None, seed: int) -> "SummedCurvature":
        """Let Hessians come from about `n_rows` rows, drawn by `Curvature.importance(probe)`."""
        share = n_rows / self.likelihood.n_rows
        thinning = Thinning(share, probe, seed) if share < 1 else None
        return SummedCurvature(self.likelihood, self.coef, thinning)

    def product(self, step: Array) -> Array:
        return self.likelihood.fold(partial(_product, self.coef, step))

    def moments(self) -> tuple[Array, Array, Array]:
        return self.likelihood.fold(partial(_moments, self.coef), _pool_moments)

    @cached_property
    def _centre(self) -> Array:
        return self.likelihood.centre(self.coef)

    def centre(self, sample: tuple[Array, Array] | None = None) -> Array:
        return self._centre

    def hessian(
        self,
        centre: Array,
        sample: tuple[Array, Array] | None = None,
        only_class: int | None = None,
        dtype: DTypeLike = np.float64,
    ) -> Array:
        assert sample is None
        likelihood = self.likelihood
        work = partial(_hessians, self.coef, centre, self._thinning, dtype)
        if only_class is not None:
            with self._lock:  # The classes are asked for on several threads; one pass serves all.
                if dtype not in self._class_blocks:
                    classes = range(likelihood.shape[1])
                    self._class_blocks[dtype] = likelihood.fold(partial(work, classes))
            return self._class_blocks[dtype][only_class].copy()
        likelihood.wants_hessian = True
        visit = likelihood.known(self.coef)
        if visit is None or visit.hessian is None:
            return likelihood.fold(partial(work, [None]))[0].copy()
        return _recentred(visit.hessian, self._centre - centre)


def _then(first: Callable[[Any], Any], second: Callable[[Any], Result], item: Any) -> Result | None:
    between = first(item)
    return None if between is None else second(between)


def _visit(coef: Array, before: Array | None, centre: Array | None, block: Likelihood) -> _Visit:
    loss, gradient, scores = block.evaluate(coef)
    change = 0.0 if before is None else block.score_change(block.scores(before), scores)
    hessian = None if centre is None else block.curvature(scores).hessian(centre)
    return _Visit(loss, gradient, *block.score_range(scores), change, hessian)


def _add_visits(a: _Visit, b: _Visit) -> _Visit:
    return _Visit(
        a.loss + b.loss,
        a.gradient + b.gradient,
        min(a.lowest, b.lowest),
        max(a.highest, b.highest),
        max(a.change, b.change),
        None if a.hessian is None or b.hessian is None else a.hessian + b.hessian,
    )


def _score_change(old: Array, new: Array, block: Likelihood) -> float:
    return block.score_change(block.scores(old), block.scores(new))


def _product(coef: Array, step: Array, block: Likelihood) -> Array:
    return block.curvature(block.scores(coef)).product(step)


def _moments(coef: Array, block: Likelihood) -> tuple[Array, Array, Array]:
    return block.curvature(block.scores(coef)).moments()


def _pool_moments(
    a: tuple[Array, Array, Array], b: tuple[Array, Array, Array]
) -> tuple[Array, Array, Array]:
    """Source: Chan, Golub and LeVeque (1983), Amer. Statist. 37(3)."""
    total = a[0] + b[0]
    share, apart = b[0] / total, b[1] - a[1]
    return total, a[1] + share * apart, a[2] + b[2] + a[0] * share * apart**2


def _hessians(
    coef: Array,
    centre: Array,
    thinning: Thinning | None,
    dtype: DTypeLike,
    classes: range | list[None],
    block: Likelihood,
) -> Array:
    curvature = block.curvature(block.scores(coef))
    if thinning is None:
        return np.array([curvature.hessian(centre, None, k, dtype) for k in classes])
    importance, rng = curvature.importance(thinning.probe), np.random.default_rng(thinning.seed)
    size = int(thinning.share * block.n_rows) + 2

    def estimate(k: int | None) -> Array:
        mass = importance.sum(axis=1) if k is None else np.ascontiguousarray(importance[:, k])
        return curvature.hessian(centre, draw_rows(mass, size, rng, block.compiled), k, dtype)

    return np.array([estimate(k) for k in classes])


def _recentred(hessian: Array, shift: Array) -> Array:
    """Turn the Hessian for the columns [Z, 1] into that for [Z + shift, 1]."""
    width = len(shift) + 1
    blocks = hessian.reshape(len(hessian) // width, width, -1, width).copy()
    blocks[:, :-1] += shift[:, None, None] * blocks[:, -1:]
    blocks[..., :-1] += shift * blocks[..., -1:]
    return blocks.reshape(hessian.shape)

"""A likelihood whose rows live elsewhere: in files, in a memory map or on Dask workers.

Nothing is kept per row. A pass sends the coefficients to every block, which is an ordinary
in-memory `Likelihood` for that moment, and adds up what comes back.
"""

import operator
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from maxlogit.arrays import Array
from maxlogit.objective import block_sums
from maxlogit.objective.block_sums import Result, Thinning, Visit
from maxlogit.objective.curvature import Curvature
from maxlogit.objective.likelihood import Likelihood

# Every block makes and hands back a Hessian of its own, so keep it to 32 MB.
_MOST_BLOCK_MATRIX_ENTRIES = 2**22
# Nanoseconds that each of its entries costs a block, mostly in fresh memory.
_ENTRY_COST = 40.0
# A Hessian that costs up to this many passes rides along, in case it would need a pass of its own.
_RIDING_HESSIAN_PASSES = 2.0
# A costlier one rides on the first pass alone, from a sample with this many rows per coefficient.
_LEAST_RIDING_ROWS, _MOST_RIDING_ROWS = 50, 2000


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


class _Guarded(np.ndarray):
    """Coefficients that stand for their `guarded` scores."""


class Summed(Likelihood):
    """The sum of `prepare(block)` over blocks. The coefficients stand in for their scores.

    Solvers use it as they use any `Likelihood`, less the members that hold a value per row.
    """

    most_matrix_entries = _MOST_BLOCK_MATRIX_ENTRIES

    def __init__(
        self,
        source: Blocks,
        prepare: Callable[[Any], Likelihood | None],
        outline: Likelihood,
        census: Census,
        sample: Likelihood | None = None,
    ) -> None:
        """`outline` is one made-up row, stored as the real ones are."""
        self.source, self.census = source, census
        self._prepare, self._outline = prepare, outline
        self.sample = sample
        """Some rows, weighted to stand for all: in memory, or summed where they were drawn."""
        self.n_rows, self.shape, self.compiled = census.n_rows, outline.shape, True
        self.wants_hessian = False
        """Whether the solver took a Hessian at the last point, and so may at the next."""
        self._anchor: Array | None = None
        self._last: tuple[Array, Array | None, Visit] | None = None

    def __getattr__(self, name: str) -> Any:
        if name not in ("design", "family", "offset"):
            raise AttributeError(name)
        raise ValueError(
            "This needs all the rows in memory, and cannot work from a scan or from Dask. "
            "Use LogisticRegression with solver='auto', or load the data."
        )

    @property
    def at_hand(self) -> Likelihood:
        return self._outline

    @property
    def fewest(self) -> Likelihood:
        return self if self.sample is None else self.sample

    @property
    def n_stored(self) -> int:
        return self.census.n_stored

    @cached_property
    def pass_cost(self) -> float:
        width, n_scores = self.shape
        sums = self._outline.design.pass_cost(n_scores) + 2.0 * n_scores
        visit = self.source.block_cost + 5.0 * width * n_scores
        fetch = self.source.value_cost * self.n_stored
        return 1.5 * sums * self.n_rows + fetch + visit * self.census.n_blocks

    def hessian_overhead(self, n_entries: int) -> float:
        fetching = 0.0 if self.riding_share == 1 else 1.5 * self.pass_cost
        return fetching + _ENTRY_COST * n_entries * self.census.n_blocks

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
        prepare, sample = partial(_then, self._prepare, change), self.sample
        if isinstance(sample, Summed):
            totals = (census or self.census).class_totals
            sample = sample.mapped(change, replace(sample.census, class_totals=totals))
        elif sample is not None:
            sample = change(sample)
        return Summed(self.source, prepare, change(self._outline), census or self.census, sample)

    def scores(self, coef: Array, with_offset: bool = True) -> Array:
        assert with_offset
        return coef.copy()

    def zero_scores(self) -> Array:
        return np.zeros(self.shape)

    def evaluate(self, coef: Array) -> tuple[float, Array, Array]:
        coef, anchor = coef.copy(), self._anchor
        share, rider = self.riding_share, None
        if (anchor is None and share) or (self.wants_hessian and share == 1):
            thinning = Thinning(share, None, 0) if share < 1 else None
            rider = partial(block_sums.own_hessian, thinning)
        visit = self.fold(partial(block_sums.visit, coef, anchor, rider), block_sums.add_visits)
        self._last, self.wants_hessian = (coef, anchor, visit), False
        if anchor is None:
            self._anchor = coef
        return visit.loss, visit.gradient.copy(), coef

    def known(self, coef: Array) -> Visit | None:
        """Return what the last pass learnt, if it was made at `coef`."""
        return self._last[2] if self._last is not None and self._last[0] is coef else None

    def score_change(self, old: Array, new: Array) -> float:
        """The last pass has the answer when `old` is the point that the solver last stood on."""
        if self._last is not None and self._last[0] is new:
            self._anchor = new
            if self._last[1] is old:
                return self._last[2].change
        return self.fold(partial(block_sums.score_change, old, new), max)

    def score_range(self, scores: Array) -> tuple[float, float]:
        visit = self.known(scores) or self.fold(
            partial(block_sums.visit, scores, None, None), block_sums.add_visits
        )
        return visit.lowest, visit.highest

    def curvature(self, scores: Array) -> "SummedCurvature":
        if not isinstance(scores, _Guarded):
            self._anchor = scores
        return SummedCurvature(self, scores)

    def guarded(self, scores: Array) -> Array:
        return scores.view(_Guarded)

    def centre(self, coef: Array) -> Array:
        """Return the columns' curvature-weighted means, roughly."""
        visit, coef = self.known(coef), np.asarray(coef)
        if visit is not None and visit.hessian is not None:
            return block_sums.means(visit.hessian.totals())
        return block_sums.means(self.fewest.fold(partial(block_sums.curvature_totals, coef)))

    @cached_property
    def riding_share(self) -> float:
        """The share of the rows in a Hessian that `evaluate` brings along; 0 if it brings none."""
        size = self.shape[0] * self.shape[1]
        cost = self.n_rows * self._outline.family.hessian_cost(self._outline.design)
        adding_up = _ENTRY_COST * size**2 * self.census.n_blocks
        if size**2 > self.most_matrix_entries:
            return 0.0
        if cost + adding_up < _RIDING_HESSIAN_PASSES * self.pass_cost:
            return 1.0
        rows = min((self.pass_cost - adding_up) / cost * self.n_rows, _MOST_RIDING_ROWS * size)
        return rows / self.n_rows if rows >= _LEAST_RIDING_ROWS * size else 0.0


class SummedCurvature(Curvature):
    """Second derivatives at `coef`. Each is a pass, unless `evaluate` brought it along."""

    likelihood: Summed

    def __init__(self, likelihood: Summed, coef: Array, thinning: Thinning | None = None) -> None:
        self.likelihood, self.coef, self._thinning = likelihood, coef, thinning
        self._class_blocks: dict[DTypeLike, Array] = {}
        self._centre: Array | None = None
        self._lock = threading.Lock()

    def thinned(self, n_rows: int, probe: Array | None, seed: int) -> "SummedCurvature":
        """Let Hessians come from about `n_rows` rows, drawn by `Curvature.importance(probe)`."""
        share = n_rows / self.likelihood.n_rows
        thinning = Thinning(share, probe, seed) if share < 1 else None
        return SummedCurvature(self.likelihood, self.coef, thinning)

    def _fold(self, work: Callable[[Curvature], Any], combine: Any = operator.add) -> Any:
        coef, guarded = np.asarray(self.coef), isinstance(self.coef, _Guarded)
        return self.likelihood.fold(partial(block_sums.of_curvature, coef, guarded, work), combine)

    def product(self, step: Array) -> Array:
        return self._fold(operator.methodcaller("product", step))

    def moments(self) -> tuple[Array, Array, Array]:
        return self._fold(Curvature.moments, block_sums.pool_moments)

    def centre(self, sample: tuple[Array, Array] | None = None) -> Array:
        with self._lock:
            if self._centre is None:
                self._centre = self.likelihood.centre(self.coef)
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

        def of(classes: range | list[None]) -> Array:
            work = partial(block_sums.hessians, centre, self._thinning, dtype, classes)
            return self._fold(work)

        if only_class is not None:
            with self._lock:  # The classes are asked for on several threads; one pass serves all.
                if dtype not in self._class_blocks:
                    self._class_blocks[dtype] = of(range(likelihood.shape[1]))
            return self._class_blocks[dtype][only_class].copy()
        likelihood.wants_hessian = True
        visit = likelihood.known(self.coef)
        rough = self._thinning is not None and self._thinning.probe is None
        if visit is None or visit.hessian is None or not (rough or likelihood.riding_share == 1):
            return of([None])[0].copy()
        return visit.hessian.about(centre)


def _then(first: Callable[[Any], Any], second: Callable[[Any], Result], item: Any) -> Result | None:
    between = first(item)
    return None if between is None else second(between)

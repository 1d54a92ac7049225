"""The negative log-likelihood of rows in memory, summed over blocks that fit in cache."""

import operator
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np

from maxlogit import kernels
from maxlogit.arrays import Array, RowIndex, column_sums
from maxlogit.design.base import LARGE_STORED_VALUES, Design
from maxlogit.design.dense import Dense
from maxlogit.kernels import pool
from maxlogit.objective.curvature import Curvature
from maxlogit.objective.families import Binary, Family

Result = TypeVar("Result")

# A block's values are read twice, and the second read should come from cache.
_BLOCK_VALUES = 2**18
_BLOCK_SCORES = 2**15
# The fused kernel keeps its own small blocks; this only bounds the wait for Ctrl-C.
_FUSED_BLOCK_VALUES = 2**24
# Waking another thread costs about 0.1 ms.
_THREAD_WORTH_NS = 2e5
_LARGE_SCORES = 2**15


class Likelihood:
    """sum_i weight_i * loss(x_i . coef + intercept + offset_i, target_i), and its derivatives.

    `summed.Summed` is one whose rows are not in memory. Code that serves both treats scores as a
    token, and instead of `design`, `family` and `offset` uses `at_hand`, `fold` and `mapped`.
    """

    most_matrix_entries: float = np.inf
    """The largest Hessian worth building for speed alone."""

    def hessian_overhead(self, n_entries: int) -> float:
        """Return the rough nanoseconds to get at the rows for a Hessian and add up its parts."""
        return 0.0

    def __init__(self, design: Design, family: Family, offset: Array | None = None) -> None:
        self.design = design
        self.family = family
        self.offset = offset
        self.n_rows = design.shape[0]
        self.shape = (design.shape[1] + 1, family.n_scores)
        design.compiled |= design.n_stored * family.n_scores > 8 * LARGE_STORED_VALUES
        most_scores = _LARGE_SCORES * (2 if isinstance(design, Dense) else 1)
        self.compiled = design.compiled or self.n_rows * family.n_scores > most_scores

    @property
    def is_one_block(self) -> bool:
        """Whether the rows are so few that cutting them up would cost more than the sums."""
        return not self.compiled and self.design.n_stored <= 5 * LARGE_STORED_VALUES

    @property
    def at_hand(self) -> "Likelihood":
        """The rows if they are in memory, else a made-up row that is stored as they are."""
        return self

    @property
    def fewest(self) -> "Likelihood":
        """A sample weighted to stand for all the rows, if one is kept; else all of them."""
        return self

    @property
    def n_stored(self) -> int:
        return self.design.n_stored

    def fold(
        self,
        work: Callable[["Likelihood"], Result],
        combine: Callable[[Result, Result], Result] = operator.add,
    ) -> Result:
        """Combine what `work` makes of each run of rows that is in memory at one time."""
        return work(self)

    def mapped(self, change: Callable[["Likelihood"], "Likelihood"]) -> "Likelihood":
        """Return the likelihood with `change` applied to each such run."""
        return change(self)

    def unlabelled(self, columns: Array | None = None) -> "Likelihood":
        """Keep only the weights and some columns, to study X by the curvature at `zero_scores`."""

        def strip(rows: Likelihood) -> Likelihood:
            family, design = rows.family, rows.design
            if family.independent_rows:
                family = Binary(np.zeros(rows.n_rows, np.uint8), family.weight)
            return Likelihood(design if columns is None else design.columns(columns), family)

        return self.mapped(strip)

    def zero_scores(self) -> Array:
        return np.zeros((self.n_rows, self.shape[1]))

    def guarded(self, scores: Array) -> Array:
        """Return scores whose curvature gives a cautious step: see `Family.guarded`."""
        return self.family.guarded(scores)

    def score_range(self, scores: Array) -> tuple[float, float]:
        return float(scores.min()), float(scores.max())

    def rows(self, index: RowIndex, factor: Array | None = None) -> "Likelihood":
        """Return the likelihood of some rows, their weights multiplied by `factor`."""
        family = self.family.rows(index)
        return Likelihood(
            self.design.rows(index),
            family if factor is None else family.reweighted(factor),
            None if self.offset is None else self.offset[index],
        )

    @cached_property
    def pass_cost(self) -> float:
        """The rough nanoseconds that `evaluate` takes."""
        n_scores = self.shape[1]
        link = self.n_rows * n_scores * (2.0 if self.compiled else 20.0)
        return self.design.pass_cost(n_scores) + link + 5.0 * self.shape[0] * n_scores + 5e4

    def spans(self, most_rows: float) -> list[slice]:
        """Cut the rows into equal runs of at most about `most_rows`, the same for each thread."""
        threads = max(1, min(pool.thread_count(), int(self.pass_cost / _THREAD_WORTH_NS)))
        count = min(int(np.ceil(self.n_rows / most_rows / threads)) * threads, self.n_rows)
        if count <= 1:
            return [slice(0, self.n_rows)]
        edges = self.family.aligned(np.arange(count + 1) * self.n_rows // count)
        return [slice(start, stop) for start, stop in pairwise(edges.tolist())]

    def _rows_holding(self, n_values: int) -> float:
        return max(64.0, n_values * self.n_rows / max(self.design.n_stored, 1))

    @cached_property
    def blocks(self) -> list[tuple[slice, "Likelihood"]]:
        most_rows = min(self._rows_holding(_BLOCK_VALUES), max(64, _BLOCK_SCORES // self.shape[1]))
        spans = self.spans(most_rows * self.design.block_scale)
        # A slice even of all the rows, so that no likelihood refers to itself and outlives its use.
        blocks = [(span, self.rows(span)) for span in spans]
        for _, block in blocks:
            block.compiled = self.compiled
        return blocks

    def add_up(
        self, shape: tuple[int, ...], add: Callable[[slice, "Likelihood", Array], float | None]
    ) -> tuple[float, Array]:
        """Call `add(span, block, out)` on every block; sum what it returns and adds to `out`."""
        if self.is_one_block:
            out = np.zeros(shape)
            with np.errstate(all="ignore"):
                return add(slice(None), self, out) or 0.0, out

        def run(blocks: Iterator[tuple[slice, Likelihood]]) -> tuple[float, Array]:
            out = np.zeros(shape)
            with np.errstate(all="ignore"):  # Overflow shows in the result, and is handled there.
                return sum(add(span, block, out) or 0.0 for span, block in blocks), out

        return pool.sum_runs(run, self.blocks)

    def write_scores(self, coef: Array, out: Array, with_offset: bool = True) -> Array:
        """Write this block's scores into `out`, and return it."""
        out[:] = coef[-1]
        if with_offset and self.offset is not None:
            out += self.offset
        self.design.add_scores(coef[:-1], out)
        return out

    def add_totals(self, mass: Array, out: Array) -> None:
        """Add this block's [X 1]' mass to `out`."""
        self.design.add_totals(mass, out[:-1])
        out[-1] += column_sums(mass)

    def scores(self, coef: Array, with_offset: bool = True) -> Array:
        scores = np.empty((self.n_rows, coef.shape[1]))

        def write(span: slice, block: Likelihood, _: Array) -> None:
            block.write_scores(coef, scores[span], with_offset)

        self.add_up((), write)
        return scores

    def totals(self, mass: Array) -> Array:
        """Return [X 1]' mass, the adjoint of `scores`."""
        shape = (self.shape[0], mass.shape[1])
        return self.add_up(shape, lambda span, block, out: block.add_totals(mass[span], out))[1]

    def evaluate(self, coef: Array) -> tuple[float, Array, Array]:
        """Return the loss, its gradient and the scores, from one pass over the data."""
        scores = np.empty((self.n_rows, self.shape[1]))
        if self._fused_matrix is not None:
            return *self._fused_pass(self._fused_matrix, coef, scores), scores

        def add(span: slice, block: Likelihood, gradient: Array) -> float:
            loss, residual = block.family.link(
                block.write_scores(coef, scores[span]), self.compiled
            )
            block.add_totals(residual, gradient)
            return loss

        return *self.add_up(self.shape, add), scores

    @cached_property
    def _fused_matrix(self) -> Array | None:
        design = self.design
        if self.compiled and isinstance(design, Dense) and isinstance(self.family, Binary):
            return design.values if design.values.flags.forc else None
        return None

    def _fused_pass(self, matrix: Array, coef: Array, scores: Array) -> tuple[float, Array]:
        transposed = not matrix.flags.c_contiguous

        def run(spans: Iterator[slice]) -> tuple[float, Array]:
            loss, gradient = 0.0, np.zeros(self.shape)
            for span in spans:
                family = self.family.rows(span)
                loss += kernels.binary.dense_pass(
                    matrix.T if transposed else matrix,
                    transposed,
                    span.start,
                    coef.ravel(),
                    family.target,
                    family.weight,
                    None if self.offset is None else self.offset[span].ravel(),
                    scores[span].ravel(),
                    gradient.ravel(),
                )
            return loss, gradient

        return pool.sum_runs(run, self.spans(self._rows_holding(_FUSED_BLOCK_VALUES)))

    def score_change(self, old: Array, new: Array) -> float:
        """Return the largest change between two sets of scores, relative to 1 + |score|."""
        if not self.compiled:
            with np.errstate(invalid="ignore"):
                change = np.abs(new - old) / (1 + np.abs(new))
            counted = change if self.family.weight is None else change[self.family.weight > 0]
            return float(np.fmax.reduce(counted, axis=None, initial=0.0))

        def largest(span: slice) -> float:
            weight = None if self.family.weight is None else self.family.weight[span]
            return kernels.rows.largest_change(old[span], new[span], weight)

        spans = [slice(0, self.n_rows)] if new.size < 2**17 else self.spans(2**22)
        return max(pool.map_items(largest, spans))

    def curvature(self, scores: Array) -> Curvature:
        if self.pass_cost < 2 * _THREAD_WORTH_NS:
            return Curvature(self, self.family.curvature(scores, self.compiled))
        state = np.empty_like(scores)

        def write(span: slice) -> None:
            state[span] = self.family.rows(span).curvature(scores[span], self.compiled)

        pool.map_items(write, self.spans(max(64, 4 * _BLOCK_SCORES // self.shape[1])))
        return Curvature(self, state)

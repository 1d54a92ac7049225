"""A likelihood's second derivatives at one point."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from maxlogit.arrays import Array, column_sums
from maxlogit.kernels import pool
from maxlogit.objective.families import Binary

if TYPE_CHECKING:
    from maxlogit.objective.likelihood import Likelihood


class Curvature:
    def __init__(self, likelihood: "Likelihood", state: Array) -> None:
        self.likelihood = likelihood
        self.state = state

    @cached_property
    def diagonal(self) -> Array:
        """The second derivative by each score alone."""
        return self.likelihood.family.diagonal(self.state)

    def importance(self, probe: Array | None) -> Array:
        """Weigh rows by curvature and, given a random draw from a metric, by leverage.

        The draw scores high on just the rows that the metric served badly: outliers, and the few
        rows of a rare dummy.
        """
        mass = self.diagonal
        if probe is None:
            return mass
        leverage = self.likelihood.scores(probe, with_offset=False)
        with np.errstate(all="ignore"):
            leverage *= leverage
            leverage *= mass
            # Capped, so that a few huge values leave the ordinary rows their share.
            np.fmin(leverage, 10.0, out=leverage)
            leverage *= mass.sum() / max(leverage.sum(), np.finfo(float).tiny)
        return np.add(leverage, mass, out=leverage)

    def product(self, step: Array) -> Array:
        """Return the Hessian times `step`."""

        def add(span: slice, block: "Likelihood", out: Array) -> None:
            change = block.write_scores(step, np.empty_like(self.state[span]), with_offset=False)
            block.add_totals(block.family.curve(self.state[span], change), out)

        return self.likelihood.add_up(step.shape, add)[1]

    def moments(self) -> tuple[Array, Array, Array]:
        """Return per class the total curvature, and the columns' means and sums of squares.

        Means are weighted by curvature, and squares are taken about them.
        """
        likelihood, mass = self.likelihood, self.diagonal
        origin = likelihood.design.origin(int(mass.argmax()) // mass.shape[1])
        _, sums = likelihood.add_up(
            (len(origin), 2, mass.shape[1]),
            lambda span, block, out: block.design.add_moments(mass[span], origin, out),
        )
        total = np.maximum(column_sums(mass), np.finfo(float).tiny)
        mean = sums[:, 0] / total
        # What is left of a constant column is rounding error, and must not come out negative.
        squares = np.maximum(sums[:, 1] - mean * sums[:, 0], 1e-15 * sums[:, 1])
        return total, mean + origin[:, None], squares

    def centre(self, sample: tuple[Array, Array] | None = None) -> Array:
        """Return the columns' curvature-weighted means, roughly if from a `sample`."""
        likelihood, mass = self.likelihood, self.diagonal
        if sample is not None:
            few = slice(None, None, max(1, len(sample[0]) // 256))
            likelihood = likelihood.rows(sample[0][few])
            mass = mass[sample[0][few]] * sample[1][few, None]
        totals = likelihood.totals(mass if mass.shape[1] == 1 else mass.sum(1, keepdims=True))
        return totals[:-1, 0] / max(totals[-1, 0], np.finfo(float).tiny)

    def class_hessians(self, centre: Array, dtype: DTypeLike) -> Array:
        """Return every class's own block, from one product. That pays if the classes are many."""
        design, (width, n_scores) = self.likelihood.design, self.likelihood.shape
        first, second = np.triu_indices(width)

        def run(parts: Iterator[slice]) -> tuple[float, Array]:
            total = np.zeros((len(first), n_scores))
            with np.errstate(all="ignore"):
                for part in parts:
                    mass = self.diagonal[part]
                    columns = design.rows(part).centred(centre, np.ones(len(mass)), dtype).T.copy()
                    # Smaller masses would make denormal numbers, which are very slow.
                    mass = np.where(mass > np.finfo(columns.dtype).tiny ** 0.6, mass, 0)
                    total += (columns[first] * columns[second]) @ mass.astype(dtype)
            return 0.0, total

        packed = pool.sum_runs(run, self.likelihood.spans(512))[1].T
        blocks = np.empty((n_scores, width, width))
        blocks[:, first, second] = blocks[:, second, first] = packed
        return blocks

    def hessian(
        self,
        centre: Array,
        sample: tuple[Array, Array] | None = None,
        only_class: int | None = None,
        dtype: DTypeLike = np.float64,
    ) -> Array:
        """Return the Hessian for the columns [X - centre, 1], or one class's own block of it.

        `sample` gives rows and their weights to estimate it from.
        """
        design, family = self.likelihood.design, self.likelihood.family
        if isinstance(family, Binary) and sample is None and self.likelihood.is_one_block:
            return family.hessian(design, self.state, centre, np.float64)
        one_class = only_class is not None or isinstance(family, Binary)
        size = self.likelihood.shape[0] * (1 if one_class else family.n_scores)
        row_cost = design.gram_cost() if one_class else family.hessian_cost(design)
        # Enough rows to outweigh adding up the matrices, few enough to stay in cache.
        most_rows = max(256, int(min(max(6 * size**2, 1e6 if one_class else 1e5), 1e8) / row_cost))

        def term(part: slice) -> Array:
            index, factor = (part, None) if sample is None else (sample[0][part], sample[1][part])
            if one_class:
                weight = self.diagonal[index, only_class or 0]
                weight = np.ascontiguousarray(weight) if factor is None else weight * factor
                return design.rows(index).gram(weight, centre, dtype)
            block = self.likelihood.rows(index, factor)
            return block.family.hessian(block.design, self.state[index], centre, dtype)

        def run(parts: Iterator[slice]) -> tuple[float, Array]:
            total = np.zeros((size, size))
            with np.errstate(all="ignore"):
                for part in parts:
                    total += term(part)
            return 0.0, total

        if sample is None:
            return pool.sum_runs(run, self.likelihood.spans(most_rows))[1]
        n_rows, threads = len(sample[0]), pool.thread_count()
        count = -(-n_rows // (most_rows * threads)) * threads if n_rows * row_cost > 4e5 else 1
        edges = np.unique(np.arange(count + 1) * n_rows // count).tolist()
        return pool.sum_runs(run, [slice(*edge) for edge in pairwise(edges)])[1]

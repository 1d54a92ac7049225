"""The directions in which unpenalised coefficients can run off to infinity.

A direction d separates when every contrast (an observed outcome's score less a rival's) keeps or
gains along it, and one gains: A d >= 0 and A d != 0.
Source: Albert and Anderson (1984), Biometrika 71(1).
"""

from functools import cached_property, partial

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.kernels import pool
from maxlogit.objective.families import ZERO_SCORE
from maxlogit.objective.penalised import Objective

# Margins are in standardised units, along a direction whose largest entry is 1.
VIOLATION = 1e-9
GAIN = 1e-6
"""A contrast counts as separated when its margin exceeds this."""
_SECONDS_PER_PROGRAM = 30.0
_FIRST_VALUES, _VALUES_PER_SLICE = 2**16, 2**20
# Unsettled columns are copied out once they are few enough to take little memory.
_MOST_COPIED_SHARE = 0.25


class UndecidedError(ArithmeticError):
    """A linear program was too large or too ill-conditioned to finish."""


def _rows_holding(n_values: int, design: Design) -> int:
    return max(1, n_values * design.shape[0] // (design.n_stored + design.shape[0]))


class Cone:
    """Linear programs over A d >= 0, on a working set of contrasts that grows until all hold."""

    def __init__(self, objective: Objective, scores: Array) -> None:
        self.objective = objective
        self.open = objective.movable & objective.penalty.unpenalised[:, None]
        """Which coefficients a direction may use."""
        better, worse = objective.likelihood.family.contrasts()
        flat = np.append(scores.ravel(), 0.0)
        possible = flat[worse] > -np.inf
        self.better, self.worse = better[possible], worse[possible]
        """Each contrast's two positions in the flat scores."""
        self.work = 0
        """Stored values in all the programs so far."""
        self._positions = np.flatnonzero(self.open)
        # The contrasts that the fit gets most nearly wrong are the likeliest to bind.
        count = 2 * len(self._positions) + 100
        self._working = np.arange(len(self.better))
        if len(self._working) > 2 * count:
            fitted = np.abs(flat[self.better] - flat[self.worse])
            spread = np.random.default_rng(0).integers(len(fitted), size=count)
            self._working = np.union1d(np.argpartition(fitted, count)[:count], spread)

    def margins(self, direction: Array) -> Array:
        """Return A d for every contrast."""
        flat = np.append(self.objective.likelihood.scores(direction, with_offset=False), 0.0)
        return flat[self.better] - flat[self.worse]

    def total(self, contrasts: Array | slice = slice(None)) -> Array:
        """Return the sum of some rows of A, shaped as the coefficients."""
        likelihood = self.objective.likelihood
        size = likelihood.n_rows * likelihood.shape[1] + 1
        mass = np.bincount(self.better[contrasts] % size, minlength=size).astype(np.float64)
        mass -= np.bincount(self.worse[contrasts] % size, minlength=size)
        return likelihood.totals(mass[:-1].reshape(likelihood.n_rows, -1))

    def matrix(self, contrasts: Array | slice) -> sparse.csr_array:
        """Return some rows of A, with a column for each open coefficient."""
        rows = self._differences(self.objective.likelihood.design, contrasts)
        return rows if self.open.all() else rows[:, self._positions]

    def _differences(self, design: Design, contrasts: Array | slice) -> sparse.csr_array:
        better, worse = self.better[contrasts], self.worse[contrasts]
        return self._features(design, better) - self._features(design, worse)

    def _features(self, design: Design, places: Array) -> sparse.csr_array:
        """Return the derivative of the score at each place by the flat coefficients."""
        p, n_scores = design.shape[1], self.objective.shape[1]
        real = places != ZERO_SCORE
        rows, classes = np.divmod(places[real], n_scores)
        values = design.rows(rows).to_sparse()
        # The intercept's 1 ends each row.
        data = np.insert(values.data.astype(np.float64, copy=False), values.indptr[1:], 1.0)
        columns = np.insert(values.indices.astype(np.int64), values.indptr[1:], p)
        counts = np.zeros(len(places) + 1, np.int64)
        counts[1:][real] = np.diff(values.indptr) + 1
        columns = columns * n_scores + np.repeat(classes, counts[1:][real])
        return sparse.csr_array(
            (data, columns, np.cumsum(counts)), (len(places), (p + 1) * n_scores)
        )

    @cached_property
    def _limits(self) -> Array:
        """The least and greatest entry of a direction, for every coefficient."""
        penalty = self.objective.penalty
        limits = np.zeros((2, *self.objective.shape))
        for side, (bound, sign) in enumerate([(penalty.lower, -1.0), (penalty.upper, 1.0)]):
            limits[side] = sign if bound is None else sign * np.isinf(bound)
        return limits

    def sides(self) -> Array:
        """Return, for each open coefficient, whether raising it gains a contrast, and loses one."""
        design, (width, n_scores) = self.objective.likelihood.design, self.objective.shape
        sides, columns = np.zeros((2, width, n_scores), bool), np.arange(width)
        # A few contrasts from all over settle nearly every column.
        contrasts = slice(None, None, 1 + len(self.better) // _rows_holding(_FIRST_VALUES, design))
        done = len(self.better) if contrasts.step == 1 else 0
        while True:
            rows = self._differences(design, contrasts)
            for side, found in zip(sides, (rows.data > 0, rows.data < 0), strict=True):
                places, classes = np.divmod(rows.indices[found], n_scores)
                side[columns[places], classes] = True
            unsettled = (self.open & ~(sides[0] & sides[1]))[columns].any(axis=1)
            if done >= len(self.better) or not unsettled.any():
                return sides[:, self.open]
            kept = np.flatnonzero(unsettled & (columns < width - 1))
            if 0 < len(kept) <= _MOST_COPIED_SHARE * design.shape[1]:
                design, columns = design.columns(kept), np.append(columns[kept], width - 1)
            contrasts = slice(done, done + _rows_holding(_VALUES_PER_SLICE, design))
            done = contrasts.stop

    def lone_signs(self) -> Array:
        """Return +1 or -1 for each coefficient that separates all by itself, else 0."""
        gains, loses = self.sides()
        signs = np.zeros(self.objective.shape)
        signs.flat[self._positions] = gains.astype(np.float64) - loses
        return np.clip(signs, *self._limits)

    @cached_property
    def _units(self) -> sparse.csr_array:
        """The map from standardised coefficients to the open ones."""
        likelihood, (width, n_scores) = self.objective.likelihood, self.objective.shape
        units = sparse.eye_array(width, format="lil")
        if self.objective.has_intercept and self.open[-1].any():
            rows = np.maximum(self.better, self.worse)[self._working] // n_scores
            some = likelihood.design.rows(rows[:: max(1, len(rows) // 50)])
            units[-1, :-1] = -np.median(some.to_dense(), axis=0)
        units = sparse.kron(units, sparse.eye_array(n_scores), format="csr")
        units = units[self._positions][:, self._positions]
        rows = (self.matrix(self._working) @ units).tocoo()
        rows.eliminate_zeros()
        # Geometric means, which an outlier barely moves.
        logs = np.bincount(rows.col, np.log(np.abs(rows.data)), len(self._positions))
        counts = np.bincount(rows.col, minlength=len(self._positions))
        unseen = np.abs(self.total().ravel()[self._positions])
        sizes = np.where(counts > 0, np.exp(logs / np.maximum(counts, 1)), unseen + (unseen == 0))
        return sparse.csr_array(units @ sparse.diags_array(1 / sizes))

    def maximise(self, reward: Array, allowed: Array | None = None) -> tuple[Array, Array]:
        """Return the direction that maximises reward . d within a box, and its margins.

        `allowed` marks the rows of the coefficients that it may use.
        """
        from scipy.optimize import linprog

        limits = self._limits.copy()
        limits[:, self.objective.shiftable, 0] = 0.0
        if allowed is not None:
            limits[:, ~allowed] = 0.0
        box = limits.reshape(2, -1)[:, self._positions].T
        used = np.flatnonzero(box.any(axis=1))
        units, direction = self._units[:, used], np.zeros(self.objective.shape)
        cost = -(reward.ravel()[self._positions] @ units)
        while len(used):
            rows = self.matrix(self._working) @ units
            sizes = np.maximum(abs(rows).max(axis=1).toarray(), 1e-290)
            rows = sparse.diags_array(-1 / sizes) @ rows
            self.work += rows.nnz
            options = {"time_limit": _SECONDS_PER_PROGRAM, "primal_feasibility_tolerance": 1e-10}
            result = pool.interruptibly(
                partial(
                    linprog, cost, rows, np.zeros(len(sizes)), bounds=box[used], options=options
                )
            )
            if result.status != 0:
                raise UndecidedError(result.message)
            # A true ray reaches the box. Anything shorter is the solver's tolerance.
            direction.flat[self._positions] = units @ result.x * (np.abs(result.x).max() > 0.5)
            margins = self.margins(direction)
            broken = np.setdiff1d(np.flatnonzero(margins < -VIOLATION), self._working)
            if not len(broken):
                return direction, margins
            worst = broken[np.argsort(margins[broken])[: len(used) + 50]]
            self._working = np.union1d(self._working, worst)
        return direction, np.zeros(len(self.better))

"""Minimising an explicit quadratic with lasso terms and bounds."""

import numpy as np
from scipy.linalg import lapack

from maxlogit.arrays import Array
from maxlogit.kernels import gram_descent
from maxlogit.solvers.metrics.kinds import curvature_floor

# Sweeps end when one gains this share of what the first did.
_SWEEP_PRECISION = 1e-4
_MOST_ROUNDS = 60
# Up to this size a factorisation costs no more than a few sweeps.
_FEW_COEFFICIENTS = 150
# Sweeps cannot see along a direction with less curvature than this, in standardised units.
_HIDDEN_PIVOT = 1e-2


def model_terms(terms: Array, gradient: Array, own: Array, ridge: Array, value: float) -> Array:
    """Add to `Objective.coordinate_terms` the gradient, the curvature and its part beyond `own`."""
    coef, lasso = terms[:, 0], terms[:, 1]
    pull = np.where(coef == 0, np.abs(gradient) - lasso, np.abs(gradient + lasso * np.sign(coef)))
    floor = curvature_floor(np.maximum(pull, 1e-8 * lasso), value)
    added = np.maximum(ridge, floor - own)
    return np.column_stack([terms, gradient, own + added, added])


class Quadratic:
    """Solves a series of models with much the same matrix.

    Coordinate descent finds which coefficients are at zero or at a bound. A factorisation solves
    for the rest, unless the last one showed that sweeps alone will do.
    """

    def __init__(self, matrix: Array, compiled: bool) -> None:
        self.matrix = matrix
        self._compiled = compiled
        self._sweeps = (
            gram_descent.compiled(gram_descent.sweeps) if compiled else gram_descent.sweeps
        )
        self._sweeps_suffice = self._warm = False

    def solve(self, terms: Array, guess: Array | None, effort: int, negligible: float) -> Array:
        """Return the best move. `terms` comes from `model_terms`.

        A compiled model gets `effort` factorisations a round, and so may be solved only roughly.
        Sweeps need not go on once they gain only a `negligible` amount.
        """
        coef, lasso, least, greatest, gradient = terms.T[:5]
        # Coefficients well inside their lasso weight stay at zero; the next step looks again.
        live = ((coef != 0) | (np.abs(gradient) >= 0.7 * lasso)) & (least < greatest)
        move = np.zeros(len(terms))
        if guess is not None and self._sweeps_suffice:
            move = np.clip(guess * (live & (coef != 0)), least, greatest)

        def sweep(visit: Array, count: int) -> float:
            return self._sweeps(self.matrix, terms, move, visit, count, 0.0)

        live = np.flatnonzero(live)
        enough = _SWEEP_PRECISION * sweep(live, 1) if lasso.any() or self._sweeps_suffice else 0.0
        enough = max(enough, negligible)
        many = self._compiled and len(live) > _FEW_COEFFICIENTS
        # Compiled sweeps move coefficients to their kinks more cheaply than factorisations do.
        burst = max(8, 1500 // (len(live) + 20)) if self._compiled else 1
        if self._compiled and not self._sweeps_suffice and lasso.any():
            sweep(live, burst if many or not self._warm else 1)
        self._warm = True
        for rounds in range(_MOST_ROUNDS // 5 if many else _MOST_ROUNDS):
            exact = not (self._sweeps_suffice and self._sweep_loose(terms, move, enough))
            tries = range(effort if self._compiled else len(live) + 1)
            settled = not exact or any(self._solve_loose(terms, move) for _ in tries)
            loose = _loose(terms, move)
            if settled and exact and len(loose) == len(live):
                break
            visit = live if exact else live[~_is_loose(terms, move)[live]]
            moved = sweep(visit, 1 if settled else burst)
            if settled and np.array_equal(loose, _loose(terms, move)):
                break
            if moved <= 10 * enough and (settled or rounds >= 2):
                break
        return move

    def _sweep_loose(self, terms: Array, move: Array, enough: float) -> bool:
        """Sweep a single-precision copy that fits in cache; return whether it settled."""
        loose = _loose(terms, move)
        here, now = terms[loose], move[loose]
        block, image = gram_descent.compiled(gram_descent.single_block)(self.matrix, loose, move)
        here[:, 4] += image + here[:, 6] * now
        here[:, 0] += now
        here[:, 2:4] -= now[:, None]
        more, everyone = np.zeros(len(loose), np.float32), np.arange(len(loose))
        moved = self._sweeps(block, here, more, everyone, len(loose) // 3, enough)
        if np.isfinite(moved):
            move[loose] += more
        return moved <= enough

    def _solve_loose(self, terms: Array, move: Array) -> bool:
        """Solve with the signs held, as far as the first kink; return whether none was met."""
        loose = _loose(terms, move)
        if not len(loose):
            return True
        coef, lasso, least, greatest, gradient, bend, added = terms[loose].T
        now, rows, scale = move[loose], self.matrix.take(loose, 0), bend**-0.5
        signs = np.sign(coef + now) * (lasso > 0)
        slope = (gradient + rows @ move + added * now + lasso * signs) * scale
        block = rows.take(loose, 1)
        block *= scale
        block *= scale[:, None]
        for damping in (1e-12 if lasso.any() else 1e-14, 1e-11, 1e-8, 1e-5, 1e-2, 1e1, 1e4):
            np.fill_diagonal(block, 1 + damping)
            factor, step, failed = lapack.dposv(block.T, -slope)
            if not failed:
                break
        many = self._compiled and len(loose) > _FEW_COEFFICIENTS
        self._sweeps_suffice = many and factor.diagonal().min() ** 2 > _HIDDEN_PIVOT
        step *= scale
        wall = np.where(step < 0, least, greatest)
        to_zero = np.where(signs * step < 0, -(coef + now) / step, np.inf)
        to_wall = np.where(step == 0, np.inf, (wall - now) / step)
        if not min(to_zero.min(), to_wall.min()) < 1:
            move[loose] = now + step
            return True

        def value(new: Array) -> float:
            change, flipped = (new - now) / scale, np.minimum(signs * (coef + new), 0)
            return change @ (slope + block @ change / 2) - 2 * lasso @ flipped

        def stopping_each_at_its_kink(length: float) -> Array:
            new = np.where(to_wall <= length, wall, now + length * step)
            return np.where(to_zero <= np.minimum(length, to_wall), -coef, new)

        scaled = step / scale
        best = _best_length(
            slope @ scaled, scaled @ block @ scaled, to_zero, 2 * lasso * np.abs(step)
        )
        best = min(best, to_wall.min())
        through = np.where(
            to_zero == best, -coef, np.where(to_wall == best, wall, now + best * step)
        )
        tries = [through, *map(stopping_each_at_its_kink, (min(best, 1.0), 0.3, 1.0))]
        move[loose] = min(tries, key=value)
        return False


def _best_length(slope: float, bend: float, kinks: Array, jumps: Array) -> float:
    """Minimise over [0, 1] a parabola whose slope also jumps up at each kink."""
    order = np.argsort(kinks)[: np.count_nonzero(kinks < 1)]
    ends = np.append(kinks[order], 1.0)
    slopes = slope + np.append(0.0, np.cumsum(jumps[order]))
    rising = np.flatnonzero(slopes + max(bend, 0.0) * ends > 0)
    if not len(rising):
        return 1.0
    piece = rising[0]
    return float(max(ends[piece - 1] if piece else 0.0, -slopes[piece] / max(bend, 1e-300)))


def _is_loose(terms: Array, move: Array) -> Array:
    off_zero = (move != -terms[:, 0]) | (terms[:, 1] == 0)
    return off_zero & (terms[:, 2] < move) & (move < terms[:, 3])


def _loose(terms: Array, move: Array) -> Array:
    return np.flatnonzero(_is_loose(terms, move))

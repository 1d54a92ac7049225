"""The proximal Newton step from an explicit Hessian, kept fresh by BFGS updates."""

import numpy as np
from scipy.linalg import blas, lapack

from maxlogit.arrays import Array
from maxlogit.kernels import gram_descent
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.ladder import Ladder
from maxlogit.solvers.method import Step
from maxlogit.solvers.metrics import curvature_floor

# Sweeps end when one gains this share of what the first did.
_SWEEP_PRECISION = 1e-5
_MOST_ROUNDS = 60


class GramLasso:
    """Holds the loss's Hessian alone, for centred columns, so it serves any penalty."""

    def __init__(self, objective: Objective, seed: int) -> None:
        self.ladder = Ladder(objective, seed, only_full=True)
        self._matrix: Array | None = None
        self._centre = np.zeros(0)

    def _centred(self, gradient: Array) -> Array:
        return np.vstack(
            [gradient[:-1] - self._centre[:, None] * gradient[-1], gradient[-1]]
        ).ravel("F")

    def step(self, objective: Objective, point: Point) -> Array:
        if self._matrix is None or self.ladder.is_due(point.value):
            self._matrix, self._centre = self.ladder.hessian(point)
        terms = objective.coordinate_terms(point.coef).transpose(1, 0, 2).reshape(-1, 4)
        ridge = np.tile(objective.penalty.ridge[:, 0], objective.shape[1])
        gradient = self._centred(point.gradient)
        # Coefficients well inside their lasso weight stay at zero; the next step looks again.
        live = (terms[:, 0] != 0) | (np.abs(gradient) >= 0.7 * terms[:, 1])
        live = np.flatnonzero(live & (terms[:, 2] < terms[:, 3]))
        matrix = self._matrix.take(live, 0).take(live, 1)
        bend = matrix.diagonal() * (1 + self.ladder.rounding) + ridge[live]
        pull = lasso_pull(terms[live], gradient[live])
        size = np.sqrt(np.maximum(bend, curvature_floor(pull, point.value)))
        matrix /= size
        matrix /= size[:, None]
        np.fill_diagonal(matrix, 1.0)
        scaled = terms[live] * size[:, None] ** [1, -1, 1, 1]
        compiled = objective.likelihood.compiled
        move = solve_quadratic(matrix, gradient[live] / size, scaled, compiled)
        flat = np.zeros(len(terms))
        flat[live] = np.where(move == -scaled[:, 0], -terms[live, 0], move / size)
        step = np.ascontiguousarray(flat.reshape(objective.shape, order="F"))
        step[-1] -= self._centre @ step[:-1]
        return step

    def observe(self, objective: Objective, step: Step) -> None:
        assert self._matrix is not None
        self.ladder.observe(step)
        old, new = step.old, step.new
        move = new.coef - old.coef
        turn = self._centred(new.gradient - old.gradient - objective.penalty.ridge * move)
        move[-1] += self._centre @ move[:-1]
        move = move.ravel("F")
        image = self._matrix @ move
        bend, modelled = move @ turn, move @ image
        if 0 < 1e-3 * modelled < bend < 1e3 * modelled:
            # The matrix is symmetric, so its transpose lets BLAS update it in place.
            blas.dger(1 / bend, turn, turn, a=self._matrix.T, overwrite_a=True)
            blas.dger(-1 / modelled, image, image, a=self._matrix.T, overwrite_a=True)

    def recover(self) -> bool:
        self._matrix = None
        return self.ladder.retry()


def lasso_pull(terms: Array, gradient: Array) -> Array:
    """Return how steeply each coefficient's objective falls, and never quite zero."""
    coef, lasso = terms[:, 0], terms[:, 1]
    pull = np.where(coef == 0, np.abs(gradient) - lasso, np.abs(gradient + lasso * np.sign(coef)))
    return np.maximum(pull, 1e-8 * lasso)


def solve_quadratic(matrix: Array, gradient: Array, terms: Array, compiled: bool) -> Array:
    """Minimise a quadratic with a unit diagonal, plus lasso terms and bounds.

    Coordinate descent finds which coefficients are at zero or at a bound. Where it is slow, as
    with nearly dependent columns, a factorisation solves for the rest.
    """
    sweeps = gram_descent.compiled_sweeps() if compiled else gram_descent.sweeps
    move, everyone = np.zeros(len(gradient)), np.arange(len(gradient))
    enough = _SWEEP_PRECISION * sweeps(matrix, gradient, terms, move, everyone, 1, 0.0)
    for _ in range(_MOST_ROUNDS):
        loose, settled = _loose(terms, move), False
        # Sweeps get as long as the factorisation would take.
        if compiled:
            count = 30 + len(loose) // 10
            settled = (
                sweeps(matrix, gradient, terms, move, loose, count, enough / 100) <= enough / 100
            )
        while not settled:
            settled = _solve_loose(matrix, gradient, terms, move)
        before = _loose(terms, move)
        if sweeps(matrix, gradient, terms, move, everyone, 1, 0.0) <= enough or np.array_equal(
            before, _loose(terms, move)
        ):
            break
    return move


def _loose(terms: Array, move: Array) -> Array:
    off_zero = (move != -terms[:, 0]) | (terms[:, 1] == 0)
    return np.flatnonzero(off_zero & (terms[:, 2] < move) & (move < terms[:, 3]))


def _solve_loose(matrix: Array, gradient: Array, terms: Array, move: Array) -> bool:
    """Solve with the signs held, as far as the first kink; return whether none was in the way."""
    loose = _loose(terms, move)
    if not len(loose):
        return True
    coef, lasso, least, greatest = terms[loose].T
    now, rows = move[loose], matrix[loose]
    signs = np.sign(coef + now) * (lasso > 0)
    slope = gradient[loose] + rows @ move + lasso * signs
    block = rows[:, loose]
    for damping in 10.0 ** np.arange(-13, 2, 3):
        np.fill_diagonal(block, 1 + damping)
        _, step, failed = lapack.dposv(block, -slope)
        if not failed:
            break
    least = np.where(signs > 0, np.maximum(least, -coef), least)
    greatest = np.where(signs < 0, np.minimum(greatest, -coef), greatest)
    wall = np.where(step < 0, least, greatest)
    room = np.where(step == 0, np.inf, (wall - now) / step)
    first = min(1.0, room.min())
    # Stopping several coefficients at their kinks at once is often better than stopping all.
    lengths = [1.0] if first == 1 else [first, *(t for t in (0.03, 0.1, 0.3, 1.0) if t > first)]
    tries = [np.where(room <= length, wall, now + length * step) for length in lengths]
    move[loose] = min(tries, key=lambda new: (new - now) @ (slope + block @ (new - now) / 2))
    return not first < 1

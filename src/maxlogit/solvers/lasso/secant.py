"""The proximal Newton step on a limited-memory BFGS model.

The model is minimised without the data, so a step costs one pass, however wide the problem.
Source: Becker, Fadili and Ochs (2019), SIAM J. Optim. 29(4).
"""

from collections import deque

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Settings, Step
from maxlogit.solvers.metrics.kinds import curvature_floor

_MOST_PAIRS = 40
_MOST_PAIR_VALUES = 2**23
_MOST_SWEEPS = 300
# Sweeps end when one moves this share of the whole step.
_SWEEP_PRECISION = 1e-4


class SecantLasso:
    doubt = 10.0

    def __init__(self, objective: Objective, settings: Settings) -> None:
        count = _MOST_PAIR_VALUES // (objective.shape[0] * objective.shape[1])
        self._pairs: deque[tuple[Array, Array]] = deque(maxlen=min(max(count, 5), _MOST_PAIRS))
        self._mean = self._bend = np.zeros(0)
        self._steps = 0

    def _measure(self, objective: Objective, point: Point) -> None:
        """Take the centred Hessian's diagonal, which costs a pass."""
        total, mean, squares = objective.likelihood.curvature(point.scores).moments()
        self._mean = mean * objective.has_intercept
        squares = squares + total * (mean - self._mean) ** 2
        self._bend = np.vstack([squares, total]) + objective.penalty.ridge

    def _centred(self, gradient: Array) -> Array:
        return np.vstack([gradient[:-1] - self._mean * gradient[-1], gradient[-1]]).ravel()

    def _shift(self, move: Array) -> Array:
        return np.einsum("jk,jk->k", self._mean, move[:-1])

    def step(self, objective: Objective, point: Point) -> Array:
        self._steps += 1
        if self._steps.bit_count() == 1 or not self._pairs:
            self._measure(objective, point)
        terms = objective.coordinate_terms(point.coef).reshape(-1, 4)
        gradient = self._centred(point.gradient)
        # Coefficients well inside their lasso weight stay at zero; the next step looks again.
        live = (terms[:, 0] != 0) | (np.abs(gradient) >= 0.7 * terms[:, 1])
        live &= terms[:, 2] < terms[:, 3]
        for move, _ in self._pairs:
            live |= move.ravel() != 0
        size = np.sqrt(np.maximum(self._bend.ravel(), curvature_floor(gradient, point.value)))[live]
        pairs = [
            (
                np.append(move[:-1], move[-1] + self._shift(move))[live] * size,
                self._centred(turn)[live] / size,
            )
            for move, turn in self._pairs
        ]
        scaled = terms[live] * size[:, None] ** [1, -1, 1, 1]
        move = _minimise_model(*_model(pairs, len(size)), gradient[live] / size, scaled)
        step = np.zeros(objective.shape)
        step.ravel()[live] = np.where(move == -scaled[:, 0], -terms[live, 0], move / size)
        step[-1] -= self._shift(step)
        return step

    def observe(self, objective: Objective, step: Step) -> None:
        move, turn = step.secant
        if np.vdot(move, turn) > 1e-290:
            self._pairs.append((move, turn))

    def recover(self) -> bool:
        had_pairs = bool(self._pairs)
        self._pairs.clear()
        return had_pairs


def _model(pairs: list[tuple[Array, Array]], size: int) -> tuple[float, Array, Array]:
    """Return BFGS's matrix as `scale * I + rows' diag(signs) rows`."""
    scale = 1.0
    if pairs:
        move, turn = pairs[-1]
        scale = float(np.sum(turn[move != 0] ** 2) / (move @ turn))
    rows, signs = np.zeros((2 * len(pairs), size)), np.tile([1.0, -1.0], len(pairs))
    for i, (move, turn) in enumerate(pairs):
        before = rows[: 2 * i]
        image = scale * move + (signs[: 2 * i] * (before @ move)) @ before
        if move @ image > 0 and move @ turn > 0:
            rows[2 * i] = turn / np.sqrt(move @ turn)
            rows[2 * i + 1] = image / np.sqrt(move @ image)
    return scale, rows, signs


def _minimise_model(
    scale: float, rows: Array, signs: Array, gradient: Array, terms: Array
) -> Array:
    """Accelerated proximal gradient, with O'Donoghue and Candes' (2015) restarts."""
    coef, lasso, least, greatest = np.ascontiguousarray(terms.T)
    rate = 1 / (scale + np.linalg.eigvals(signs[:, None] * (rows @ rows.T)).real.max(initial=0.0))
    move = ahead = np.zeros(len(gradient))
    run = 0
    for _ in range(_MOST_SWEEPS):
        free = ahead - rate * (gradient + scale * ahead + (signs * (rows @ ahead)) @ rows)
        new = np.clip(np.clip(-coef, free - rate * lasso, free + rate * lasso), least, greatest)
        change = new - move
        run = 0 if (ahead - new) @ change > 0 else run + 1
        move, ahead = new, new + run / (run + 3) * change
        if change @ change <= _SWEEP_PRECISION**2 * (move @ move):
            break
    return move

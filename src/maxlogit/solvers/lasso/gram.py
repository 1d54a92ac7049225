"""The proximal Newton step from an explicit Hessian, kept fresh by BFGS updates."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.lasso.quadratic import Quadratic, model_terms
from maxlogit.solvers.method import Settings, Step
from maxlogit.solvers.metrics.ladder import Ladder
from maxlogit.solvers.secants import update_matrix


class GramLasso:
    """Holds the loss's Hessian alone, for centred columns, so it serves any penalty."""

    doubt = 2.0

    def __init__(self, objective: Objective, settings: Settings) -> None:
        self._ladder = Ladder(objective, settings.seed, only_full=True)
        self._slack = settings.slack
        self._model: Quadratic | None = None
        self._centre = np.zeros(0)
        self._travelled = np.zeros(objective.shape[0] * objective.shape[1])
        self._guess: Array | None = None
        self._steps, self._is_path = 0, False

    def retarget(self, objective: Objective) -> None:
        """Along a path, the way to the next optimum is much like the way to the last."""
        self._ladder.retarget(objective)
        self._steps, self._is_path = 0, True
        self._guess, self._travelled = self._travelled, np.zeros_like(self._travelled)

    def _centred(self, gradient: Array) -> Array:
        centred = gradient.copy()
        centred[:-1] -= self._centre[:, None] * gradient[-1]
        return centred.ravel("F")

    def step(self, objective: Objective, point: Point) -> Array:
        # On a path that goes quickly and needs only the objective, an old matrix and few sweeps do.
        content = self._slack > 0 and self._is_path and self._steps < 3
        if self._model is None or self._ladder.is_due(point.value, 40 if content else 1):
            matrix, self._centre = self._ladder.hessian(point)
            if self._model is None:
                self._model = Quadratic(matrix, objective.likelihood.compiled)
            self._model.matrix = matrix
        own = np.maximum(self._model.matrix.diagonal(), 0.0)
        ridge = np.tile(objective.penalty.ridge[:, 0], objective.shape[1])
        terms = objective.coordinate_terms(point.coef).transpose(1, 0, 2).reshape(-1, 4)
        gradient, damping = self._centred(point.gradient), self._ladder.rounding * own
        terms = model_terms(terms, gradient, own, ridge + damping, point.value)
        effort, negligible = 1 + (self._steps // 6) ** 2, 0.01 * self._slack * point.value * content
        move, self._guess = self._model.solve(terms, self._guess, effort, negligible), None
        step = np.ascontiguousarray(move.reshape(objective.shape, order="F"))
        step[-1] -= self._centre @ step[:-1]
        return step

    def observe(self, objective: Objective, step: Step) -> None:
        assert self._model is not None
        self._ladder.observe(step)
        self._steps += 1
        move, turn = step.secant
        turn = self._centred(turn - objective.penalty.ridge * move)
        move[-1] += self._centre @ move[:-1]
        move = move.ravel("F")
        self._travelled += move
        # A step at the level of rounding would teach the matrix only noise.
        audible = step.decrement > 1e-13 * step.new.value
        if audible and not update_matrix(self._model.matrix, move, turn):
            self._model = None

    def recover(self) -> bool:
        self._model = None
        return self._ladder.retry()

"""The lasso's step: a quadratic model minimised by solving with the signs held.

Source: the feature-sign search of Lee, Battle, Raina and Ng (NIPS 2006).
"""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.secants import update_matrix
from maxlogit.solvers.small.steppers import Factorised, UnreliableError

_MOST_SOLVES = 200


class ActiveSet(Factorised):
    def retarget(self, objective: Objective) -> None:
        super().retarget(objective)
        assert objective.penalty.lasso is not None
        self._lasso = objective.penalty.lasso.T.repeat(objective.shape[1], axis=0).ravel()
        movable = objective.movable.T.ravel()
        self._smooth = movable & (self._lasso == 0)
        self._kinked = movable & ~self._smooth
        # The margin keeps the copy of a column in use from entering on rounding alone.
        self._threshold = np.where(self._kinked, self._lasso * (1 + 1e-10), np.inf)
        # More than the rows can tell apart would have to leave again one at a time.
        self._most_entering = max(4, objective.likelihood.n_rows // 8)
        self._flat = objective.unconfined & (objective.penalty.ridge[:, 0] == 0)

    def _keep_one_zero(self, signs: Array, in_use: Array) -> None:
        """With as many signs up as down, a column's shift for all classes changes nothing."""
        (columns,) = (self._flat & signs.all(axis=0) & (signs.sum(axis=0) == 0)).nonzero()
        if len(columns):
            in_use = in_use.reshape(signs.shape)[:, columns]
            signs[in_use.argmin(axis=0), columns] *= in_use.all(axis=0)

    def _add_penalty(self) -> None:
        self._matrix = self._with_ridge(np.float64)
        # Dependent columns then give a long step, which the first zero on its way ends.
        self._matrix.ravel()[:: len(self._matrix) + 1] *= 1 + 10 * self._epsilon

    def learn(self, step: Array, turn: Array) -> None:
        update_matrix(self._matrix, step.ravel().astype(np.float64), turn.ravel())

    def _step(self, gradient: Array, coef: Array) -> Array:
        matrix, start = self._matrix, coef.ravel()
        pull = first_pull = -gradient.ravel()
        move, signs = np.zeros(len(start)), np.sign(start) * self._kinked
        may_enter, solved, self._rounding = True, False, None
        for _ in range(_MOST_SOLVES):
            if may_enter:
                (entering,) = ((np.abs(pull) > self._threshold) & (signs == 0)).nonzero()
                if len(entering) > self._most_entering:
                    pressure = np.abs(pull[entering]) / self._lasso[entering]
                    entering = entering[np.argsort(pressure)[-self._most_entering :]]
                signs[entering] = np.sign(pull[entering])
                if len(coef) % 2 == 0:
                    self._keep_one_zero(signs.reshape(coef.shape), (start + move) != 0)
                if solved and not np.count_nonzero(signs[entering]):
                    return move.reshape(coef.shape)
            (loose,) = np.logical_or(signs, self._smooth).nonzero()
            if not len(loose):
                self._rounding = 0.0
                return move.reshape(coef.shape)
            self._factorise(matrix.take(loose, 0).take(loose, 1))
            step = self._substitute((pull - self._lasso * signs)[loose])
            now = (start + move)[loose]
            (crossing,) = ((now + step) * signs[loose] < 0).nonzero()
            may_enter = solved = not len(crossing)
            if solved:
                move[loose] += step
            else:  # Go as far as the first zero. Those that only just entered are all there.
                reach = -now[crossing] / step[crossing]
                length = min(reach.tolist())
                stopped = loose[crossing[reach == length]]
                move[loose] += length * step
                move[stopped], signs[stopped] = -start[stopped], 0.0
            pull = first_pull - matrix.dot(move)
        raise UnreliableError

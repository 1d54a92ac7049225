"""BFGS's updates: what steps, and the changes of the gradient along them, say of curvature."""

from collections import deque
from collections.abc import Callable

import numpy as np
from scipy.linalg import blas

from maxlogit.arrays import Array


class Secants:
    """The latest steps, each with the change of the gradient along it."""

    def __init__(self, most: int) -> None:
        self._pairs: deque[tuple[Array, Array, float]] = deque(maxlen=most)

    def add(self, move: Array, turn: Array) -> None:
        move, turn = move.ravel(), turn.ravel()
        if (bend := float(move.dot(turn))) > 1e-290:
            self._pairs.append((move, turn, bend))

    def clear(self) -> bool:
        """Forget them, and say whether there were any."""
        had_some = bool(self._pairs)
        self._pairs.clear()
        return had_some

    def direction(self, solve: Callable[[Array], Array], gradient: Array, rescale: bool) -> Array:
        """Return the BFGS step, by the two-loop recursion of Nocedal (1980), Math. Comp. 35(151).

        `solve` inverts the initial matrix. With `rescale`, the newest pair says by how much the
        curvature as a whole has changed from it.
        """
        if not self._pairs:
            return solve(-gradient)
        vector, shares = -gradient.ravel(), []
        add = blas.saxpy if vector.dtype == np.float32 else blas.daxpy
        for move, turn, bend in reversed(self._pairs):
            shares.append(float(move.dot(vector)) / bend)
            add(turn, vector, len(vector), -shares[-1])
        vector = solve(vector.reshape(gradient.shape)).ravel()
        if rescale:
            _, turn, bend = self._pairs[-1]
            vector *= bend / max(float(np.vdot(turn, solve(turn.reshape(gradient.shape)))), 1e-300)
        for move, turn, bend in self._pairs:
            add(move, vector, len(vector), shares.pop() - float(turn.dot(vector)) / bend)
        return vector.reshape(gradient.shape)


def update_matrix(matrix: Array, move: Array, turn: Array) -> bool:
    """Update a symmetric matrix in place; return False if it was too far off to mend."""
    image = matrix.dot(move)
    bend, modelled = move.dot(turn), move.dot(image)
    if not 1e-2 * modelled < bend < 1e3 * modelled:
        return False
    pair, weights = np.array([turn, image]), np.array([[1 / bend], [-1 / modelled]])
    # Its transpose is in the order that lets BLAS work in place.
    blas.dgemm(1.0, pair.T, pair * weights, beta=1.0, c=matrix.T, overwrite_c=True)
    return True

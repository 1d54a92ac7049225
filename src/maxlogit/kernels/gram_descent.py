"""Coordinate descent on an explicit matrix. It also runs uncompiled, so it imports no Numba."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from maxlogit.arrays import Array

_PRIMES = (10007, 20011, 30011, 40009, 50021, 60013, 70001, 80021, 90001, 100003, 110017)


def sweeps(
    matrix: Array, terms: Array, move: Array, visit: Array, count: int, enough: float
) -> float:
    """Minimise a quadratic plus lasso terms along each coefficient visited, `count` times over.

    A row of `terms` holds the coefficient, its lasso weight, its least and greatest move, the
    gradient, the curvature, and the part of that which `matrix` lacks. Returns the last sweep's
    curvature-weighted change, stopping early once that is `enough`.
    """
    moved = 0.0
    for turn in range(count):
        moved = 0.0
        # Correlated columns slow a fixed order badly. A prime stride gives a new one each time.
        stride = _PRIMES[turn % len(_PRIMES)]
        stride, place = stride % max(len(visit), 1), 0
        for _ in range(len(visit)):
            place += stride - (len(visit) if place + stride >= len(visit) else 0)
            j = visit[place]
            coef, lasso, bend, old = terms[j, 0], terms[j, 1], terms[j, 5], move[j]
            aim = old - (terms[j, 4] + terms[j, 6] * old + np.dot(matrix[j], move)) / bend
            new = min(max(-coef, aim - lasso / bend), aim + lasso / bend)
            move[j] = min(max(new, terms[j, 2]), terms[j, 3])
            moved += bend * (move[j] - old) ** 2
        if moved <= enough:
            break
    return moved


def single_block(matrix: Array, index: Array, move: Array) -> tuple[Array, Array]:
    """Return `matrix[index][:, index]` in single precision, and `matrix[index] @ move`."""
    block, image = np.empty((len(index), len(index)), np.float32), np.empty(len(index))
    for i in range(len(index)):
        row = matrix[index[i]]
        image[i] = np.dot(row, move)
        for j in range(len(index)):
            block[i, j] = row[np.uintp(index[j])]
    return block, image


@cache
def compiled(function: Callable[..., Any]) -> Any:
    from maxlogit.kernels.compiler import kernel

    return kernel(function)

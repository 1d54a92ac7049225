"""Coordinate descent on an explicit matrix. It also runs uncompiled, so it imports no Numba."""

from functools import cache
from typing import Any

import numpy as np

from maxlogit.arrays import Array


def sweeps(
    matrix: Array,
    gradient: Array,
    terms: Array,
    move: Array,
    visit: Array,
    count: int,
    enough: float,
) -> float:
    """Minimise gradient . move + move' matrix move / 2 + lasso, one entry of `move` at a time.

    `matrix` has a unit diagonal. Each row of `terms` holds a coefficient, its lasso weight, and
    the least and greatest move. Returns the last sweep's sum of squared changes.
    """
    moved = 0.0
    for _ in range(count):
        moved = 0.0
        for j in visit:
            coef, lasso, least, greatest = terms[j, 0], terms[j, 1], terms[j, 2], terms[j, 3]
            aim = move[j] - gradient[j] - np.dot(matrix[j], move)
            new = min(max(min(max(-coef, aim - lasso), aim + lasso), least), greatest)
            moved += (new - move[j]) ** 2
            move[j] = new
        if moved <= enough:
            break
    return moved


@cache
def compiled_sweeps() -> Any:
    from maxlogit.kernels.compiler import kernel

    return kernel(sweeps)

"""Products with compressed sparse rows. Indices are unsigned, which spares Numba a wrap check."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel


@kernel
def gather_one(starts: Array, columns: Array, values: Array, coef: Array, out: Array) -> None:
    """Add X coef to `out`, for one score per row."""
    for i in range(out.size):
        total = 0.0
        for entry in range(starts[i], starts[i + 1]):
            total += values[entry] * coef[columns[entry]]
        out[i] += total


@kernel
def scatter_one(starts: Array, columns: Array, values: Array, mass: Array, out: Array) -> None:
    """Add X' mass to `out`, for one score per row."""
    for i in range(mass.size):
        amount = mass[i]
        for entry in range(starts[i], starts[i + 1]):
            out[columns[entry]] += values[entry] * amount


@kernel
def gather(starts: Array, columns: Array, values: Array, coef: Array, out: Array) -> None:
    for i in range(out.shape[0]):
        for entry in range(starts[i], starts[i + 1]):
            column, value = columns[entry], values[entry]
            for k in range(out.shape[1]):
                out[i, k] += value * coef[column, k]


@kernel
def scatter(starts: Array, columns: Array, values: Array, mass: Array, out: Array) -> None:
    for i in range(mass.shape[0]):
        for entry in range(starts[i], starts[i + 1]):
            column, value = columns[entry], values[entry]
            for k in range(mass.shape[1]):
                out[column, k] += value * mass[i, k]


@kernel
def scatter_moments(starts: Array, columns: Array, values: Array, mass: Array, out: Array) -> None:
    """Add X' mass to `out[:, 0]` and (X * X)' mass to `out[:, 1]`."""
    n_scores = mass.shape[1]
    if n_scores == 1:
        pairs = out.reshape(-1, 2)
        for i in range(mass.shape[0]):
            amount = mass[i, 0]
            for entry in range(starts[i], starts[i + 1]):
                column, value = columns[entry], np.float64(values[entry])
                pairs[column, 0] += value * amount
                pairs[column, 1] += value * value * amount
        return
    for i in range(mass.shape[0]):
        for entry in range(starts[i], starts[i + 1]):
            column, value = columns[entry], np.float64(values[entry])
            for k in range(n_scores):
                out[column, 0, k] += value * mass[i, k]
                out[column, 1, k] += value * value * mass[i, k]


@kernel
def add_gram(starts: Array, columns: Array, values: Array, weight: Array, out: Array) -> None:
    """Add the upper triangle of [X 1]' diag(weight) [X 1]. Each row's columns must ascend."""
    last, total = np.uintp(out.shape[0] - 1), 0.0
    one, two = np.uintp(1), np.uintp(2)
    for i in range(weight.size):
        entry, stop = np.uintp(starts[i]), np.uintp(starts[i + 1])
        total += weight[i]
        # Two entries at a time, which halves the short loops and their mispredicted ends.
        while entry + one < stop:
            a, b = columns[entry], columns[entry + one]
            of_a, of_b = values[entry] * weight[i], values[entry + one] * weight[i]
            out[a, last] += of_a
            out[b, last] += of_b
            out[a, a] += of_a * values[entry]
            for other in range(entry + one, stop):
                column, value = columns[other], values[other]
                out[a, column] += of_a * value
                out[b, column] += of_b * value
            entry += two
        if entry < stop:
            a, of_a = columns[entry], values[entry] * weight[i]
            out[a, last] += of_a
            out[a, a] += of_a * values[entry]
    out[last, last] += total

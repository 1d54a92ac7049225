"""Products with a one-hot block stored as integer codes; a negative code is a row of zeros."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel


@kernel
def gather(codes: Array, coef: Array, out: Array) -> None:
    if out.shape[1] == 1:
        flat_coef, flat_out = coef.reshape(-1), out.reshape(-1)
        for i in range(codes.size):
            if codes[i] >= 0:
                flat_out[i] += flat_coef[np.uintp(codes[i])]
        return
    for i in range(codes.size):
        if codes[i] >= 0:
            for k in range(out.shape[1]):
                out[i, k] += coef[np.uintp(codes[i]), k]


@kernel
def scatter(codes: Array, mass: Array, out: Array) -> None:
    if mass.shape[1] == 1:
        flat_mass, flat_out = mass.reshape(-1), out.reshape(-1)
        for i in range(codes.size):
            if codes[i] >= 0:
                flat_out[np.uintp(codes[i])] += flat_mass[i]
        return
    for i in range(codes.size):
        if codes[i] >= 0:
            for k in range(mass.shape[1]):
                out[np.uintp(codes[i]), k] += mass[i, k]


@kernel
def add_crossed(columns: Array, weight: Array, out: Array) -> None:
    """Add each row's weight at each pair of its columns, above the diagonal.

    `columns` has a row for each factor, giving the column of `out` that its level stands for.
    """
    for first in range(columns.shape[0]):
        for second in range(first + 1, columns.shape[0]):
            for i in range(weight.size):
                j, k = columns[first, i], columns[second, i]
                out[np.uintp(j), np.uintp(k)] += weight[i]

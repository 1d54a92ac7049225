"""Products of C-ordered rows with a few classes' coefficients, where BLAS is at half speed.

Four rows meet two classes at a time, so that eight sums stay in registers. Coefficients come
transposed, K x p, and a class or row left over is paired with itself.
"""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel

_index = np.uintp  # Unsigned, which spares a check for negative indices.


@kernel
def add_scores(values: Array, coef: Array, out: Array) -> None:
    n, n_scores = out.shape
    sums, apart = np.empty((4, n_scores + 1)), (n + 3) // 4
    for i in range(apart):
        a, b = _index(i), _index(min(i + apart, n - 1))
        c, d = _index(min(i + 2 * apart, n - 1)), _index(min(i + 3 * apart, n - 1))
        for k in range(0, n_scores, 2):
            u, v = _index(k), _index(min(k + 1, n_scores - 1))
            au = av = bu = bv = cu = cv = du = dv = 0.0
            for j in range(_index(coef.shape[1])):
                au, av = au + values[a, j] * coef[u, j], av + values[a, j] * coef[v, j]
                bu, bv = bu + values[b, j] * coef[u, j], bv + values[b, j] * coef[v, j]
                cu, cv = cu + values[c, j] * coef[u, j], cv + values[c, j] * coef[v, j]
                du, dv = du + values[d, j] * coef[u, j], dv + values[d, j] * coef[v, j]
            sums[0, k], sums[1, k], sums[2, k], sums[3, k] = au, bu, cu, du
            sums[0, k + 1], sums[1, k + 1], sums[2, k + 1], sums[3, k + 1] = av, bv, cv, dv
        for row in range(4):
            if i + row * apart < n:
                for k in range(n_scores):
                    out[_index(i + row * apart), k] += sums[row, k]


@kernel
def totals(values: Array, mass: Array) -> Array:
    """Return mass' values."""
    n, n_scores = mass.shape
    out, m = np.zeros((n_scores + 1, values.shape[1])), np.zeros((4, n_scores + 1))
    for i in range(0, n, 4):
        a, b = _index(i), _index(min(i + 1, n - 1))
        c, d = _index(min(i + 2, n - 1)), _index(min(i + 3, n - 1))
        for row in range(4):
            for k in range(n_scores):
                m[row, k] = mass[_index(i + row), k] if i + row < n else 0.0
        for k in range(0, n_scores, 2):
            u, v = _index(k), _index(k + 1)
            au, bu, cu, du = m[0, u], m[1, u], m[2, u], m[3, u]
            av, bv, cv, dv = m[0, v], m[1, v], m[2, v], m[3, v]
            for j in range(_index(values.shape[1])):
                w, x, y, z = values[a, j], values[b, j], values[c, j], values[d, j]
                out[u, j] = out[u, j] + au * w + bu * x + cu * y + du * z
                out[v, j] = out[v, j] + av * w + bv * x + cv * y + dv * z
    return out[:n_scores]


@kernel
def moments(values: Array, mass: Array, origin: Array) -> Array:
    """Return the first and second moments about `origin`, 2 x p, for one mass per row."""
    out = np.zeros((2, values.shape[1]))
    first, second = out[0], out[1]
    for i in range(mass.size):
        row, amount = values[i], mass[i]
        for j in range(row.size):
            value = row[j] - origin[j]
            first[j] += amount * value
            second[j] += amount * value * value
    return out


@kernel
def centre_and_scale(values: Array, centre: Array, scale: Array, out: Array) -> None:
    """Write diag(scale) [values - centre, 1], in the precision of `out`."""
    p = values.shape[1]
    for i in range(values.shape[0]):
        factor = scale[i]
        for j in range(p):
            out[i, j] = (np.float64(values[i, j]) - centre[j]) * factor
        out[i, p] = factor

"""The logistic link, and the fused pass that joins it to a dense matrix."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel
from maxlogit.kernels.elementary import exp_negative, log1p_positive

_index = np.uintp  # Unsigned, which spares a check for negative indices.


@kernel
def link(scores: Array, target: Array, weight: Array | None, residual: Array) -> float:
    """Return the summed loss, and write its derivative by each score."""
    loss = 0.0
    for i in range(scores.size):
        score, event = scores[i], np.float64(target[i])
        odds = exp_negative(-abs(score))
        smaller = odds / (1.0 + odds)
        missed = 1.0 - event if score > 0 else event
        scale = 1.0 if weight is None else weight[i]
        loss += scale * (missed * abs(score) + log1p_positive(odds))
        residual[i] = scale * (missed - smaller if score > 0 else smaller - missed)
    return loss


@kernel
def curvature(scores: Array, weight: Array | None, out: Array) -> None:
    for i in range(scores.size):
        odds = exp_negative(-abs(scores[i]))
        out[i] = (1.0 if weight is None else weight[i]) * odds / (1.0 + odds) ** 2


@kernel
def _add_dots(matrix: Array, top: int, left: int, vector: Array, out: Array) -> None:
    """Add to `out` a submatrix times `vector`.

    Four rows share each load of the vector. They lie a quarter of the block apart, so that memory
    sees four long streams: with neighbouring rows the pass takes 1.7 times as long.
    """
    first, apart = _index(left), out.size // 4
    for i in range(apart):
        a, b = _index(top + i), _index(top + i + apart)
        c, d = _index(top + i + 2 * apart), _index(top + i + 3 * apart)
        sum_a = sum_b = sum_c = sum_d = 0.0
        for j in range(_index(vector.size)):
            sum_a += matrix[a, first + j] * vector[j]
            sum_b += matrix[b, first + j] * vector[j]
            sum_c += matrix[c, first + j] * vector[j]
            sum_d += matrix[d, first + j] * vector[j]
        out[i] += sum_a
        out[i + apart] += sum_b
        out[i + 2 * apart] += sum_c
        out[i + 3 * apart] += sum_d
    for i in range(4 * apart, out.size):
        a, sum_a = _index(top + i), 0.0
        for j in range(_index(vector.size)):
            sum_a += matrix[a, first + j] * vector[j]
        out[i] += sum_a


@kernel
def _add_combination(matrix: Array, top: int, left: int, vector: Array, out: Array) -> None:
    """Add to `out` the product of `vector` and a submatrix."""
    first, whole = _index(left), vector.size // 4 * 4
    for i in range(0, whole, 4):
        a, b, c, d = _index(top + i), _index(top + i + 1), _index(top + i + 2), _index(top + i + 3)
        of_a, of_b, of_c, of_d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        for j in range(_index(out.size)):
            column = first + j
            pair = of_a * matrix[a, column] + of_b * matrix[b, column]
            out[j] += pair + of_c * matrix[c, column] + of_d * matrix[d, column]
    for i in range(whole, vector.size):
        a, of_a = _index(top + i), vector[i]
        for j in range(_index(out.size)):
            out[j] += of_a * matrix[a, first + j]


@kernel
def dense_pass(
    matrix: Array,
    transposed: bool,
    first_row: int,
    coef: Array,
    target: Array,
    weight: Array | None,
    offset: Array | None,
    scores: Array,
    gradient: Array,
) -> float:
    """Write the scores, add the gradient and return the loss, reading each value once.

    `matrix` is C-ordered: X itself, or its transpose when X is in Fortran order.
    """
    p = coef.size - 1
    step = 2048 if transposed else 4 * max(2, min(128, 8192 // max(p, 1)))
    buffer = np.empty(step)
    loss = 0.0
    for start in range(0, scores.size, step):
        stop = min(start + step, scores.size)
        block, residual = scores[start:stop], buffer[: stop - start]
        for i in range(block.size):
            block[i] = coef[p] if offset is None else coef[p] + offset[start + i]
        if transposed:
            _add_combination(matrix, np.intp(0), first_row + start, coef[:p], block)
        else:
            _add_dots(matrix, first_row + start, np.intp(0), coef[:p], block)
        if weight is None:
            loss += link(block, target[start:stop], None, residual)
        else:
            loss += link(block, target[start:stop], weight[start:stop], residual)
        if transposed:
            _add_dots(matrix, np.intp(0), first_row + start, residual, gradient[:p])
        else:
            _add_combination(matrix, first_row + start, np.intp(0), residual, gradient[:p])
        total = 0.0
        for i in range(residual.size):
            total += residual[i]
        gradient[p] += total
    return loss

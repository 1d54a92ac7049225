"""The equations of iterative scaling, one weight at a time."""

import math

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel

_NEAR = 0.1


@kernel
def roots(
    starts: Array,
    totals: Array,
    expected: Array,
    target: Array,
    ridge: Array,
    limits: tuple[int, float, float],
    out: Array,
) -> None:
    """Write what `solvers.scaling_equations.roots` returns."""
    most_steps, precision, largest_exponent = limits
    for j in range(out.shape[0]):
        first, stop = starts[j], starts[j + 1]
        top = totals[stop - 1]
        for k in range(out.shape[1]):
            step = 0.0
            for _ in range(most_steps):
                shift = max(step * top - largest_exponent, 0.0)
                value = slope = bend = 0.0
                for b in range(first, stop):
                    term = expected[b, k]
                    if step != 0.0:
                        term *= math.exp(step * totals[b] - shift)
                    value += term
                    slope += term * totals[b]
                    bend += term * totals[b] * totals[b]
                left = target[j, k] - ridge[j] * step
                scale = math.exp(-shift) if shift else 1.0
                inverse = 1.0 / (slope + ridge[j] * scale)
                move = (left * scale - value) * inverse
                size = abs(move) * top
                if size < _NEAR:  # Chebyshev's method, which spares the logarithm.
                    move -= 0.5 * bend * inverse * move * move
                elif left > 0.0:
                    in_logs = (math.log(left / value) - shift) / (slope / value + ridge[j] / left)
                    move = in_logs if in_logs < move else move
                step += move
                if not size > precision:
                    break
            out[j, k] = step

"""The equations of iterative scaling, one weight at a time."""

import math

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel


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
                value = slope = 0.0
                for b in range(first, stop):
                    term = expected[b, k]
                    if step != 0.0:
                        term *= math.exp(step * totals[b] - shift)
                    value += term
                    slope += term * totals[b]
                left = target[j, k] - ridge[j] * step
                scale = math.exp(-shift) if shift else 1.0
                move = (left * scale - value) / (slope + ridge[j] * scale)
                # Close to the root the two forms agree, and the logarithm can be spared.
                if left > 0.0 and abs(move) * top > precision:
                    in_logs = (math.log(left / value) - shift) / (slope / value + ridge[j] / left)
                    move = in_logs if in_logs < move else move
                step += move
                if abs(move) * top <= precision:
                    break
            out[j, k] = step

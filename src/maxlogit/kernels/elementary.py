"""What kernels need and Numba lacks: a prefetch, and an exponential and logarithm that vectorise.

Numba's cache does not notice edits here: clear `__pycache__` after changing this file.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from maxlogit.kernels.compiler import intrinsic, ordered_kernel

# log 2 in two parts, the first with trailing zero bits so that its multiples are exact.
_LOG2_HIGH = 0.6931471803691238
_LOG2_LOW = 1.9082149292705877e-10
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(21, 0, -2))
_ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest integer in the low bits.
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


def _reinterpret(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


@intrinsic
def _from_bits(typing: Any, bits: Any) -> Any:
    return types.float64(types.int64), _reinterpret


@intrinsic
def _to_bits(typing: Any, value: Any) -> Any:
    return types.int64(types.float64), _reinterpret


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line of a contiguous array's flat element `index`. It cannot fault."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        byte_pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], kind)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), byte_pointer)
        builder.call(function, [address, word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.void(array, types.intp), build


@ordered_kernel
def exp_negative(x: float) -> float:
    """Return exp(x) for x <= 0, to two units in the last place; 0 below -700."""
    shifted = x * (1 / math.log(2)) + _ROUNDER
    doublings = shifted - _ROUNDER
    rest = (x - doublings * _LOG2_HIGH) - doublings * _LOG2_LOW
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    power = _from_bits((_to_bits(shifted) + 1023) << 52)
    return 0.0 if x < -700.0 else series * power


@ordered_kernel
def log1p_positive(x: float) -> float:
    """Return log(1 + x) for finite x >= 0, through log m = 2 atanh((m - 1) / (m + 1))."""
    bits = _to_bits(1.0 + x)
    exponent = np.int64(np.uint64(bits - _SQRT_HALF_BITS) >> np.uint64(52))
    excess = x if exponent == 0 else _from_bits(bits - (exponent << 52)) - 1.0
    ratio = excess / (2.0 + excess)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return (_from_bits(exponent + _ROUNDER_BITS) - _ROUNDER) * math.log(2) + ratio * series

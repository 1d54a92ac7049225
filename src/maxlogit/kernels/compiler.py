"""The one set of Numba options that all kernels use."""

from collections.abc import Callable
from typing import Any

from numba import extending, njit

# Sums may be reordered, which is what lets them vectorise. NaN and infinity keep their meaning.
_REORDER = {"contract", "reassoc", "nsz"}


def _compile(function: Callable[..., Any], fastmath: set[str], **options: Any) -> Any:
    options |= {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install folder nor the user's cache is writable.
        return njit(**options)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a serial loop that releases the GIL and is cached on disk."""
    return _compile(function, _REORDER)


def inlined_kernel(function: Callable[..., Any]) -> Any:
    """Compile into each caller, for a short step on arrays that a call would slow down."""
    return _compile(function, _REORDER, inline="always")


def ordered_kernel(function: Callable[..., Any]) -> Any:
    """Compile as `kernel` does, for arithmetic whose accuracy depends on its order."""
    return _compile(function, {"contract"})


def intrinsic(function: Callable[..., Any]) -> Any:
    """Define an operation for kernels by the machine instructions that it stands for."""
    return extending.intrinsic(function)

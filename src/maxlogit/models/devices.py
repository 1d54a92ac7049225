"""The `device` option: moving a design to where the fit should run."""

from importlib import import_module
from typing import Any

from maxlogit.design.base import Design
from maxlogit.design.dense import Dense
from maxlogit.design.device import DeviceDense, to_host
from maxlogit.models.matrices import matrix_design
from maxlogit.models.options import check_choice


def placed(design: Design, device: str | None) -> Design:
    """None leaves the design where it is."""
    check_choice("device", device, (None, "cpu", "cuda"))
    if isinstance(design, DeviceDense):
        return matrix_design(to_host(design.values)) if device == "cpu" else design
    if device != "cuda":
        return design
    if not isinstance(design, Dense):
        raise ValueError(
            "device='cuda' needs dense numbers, not a sparse matrix or categorical columns. "
            "Leave device out."
        )
    return DeviceDense(_cupy().asarray(design.values))


def _cupy() -> Any:
    try:
        cupy = import_module("cupy")
    except ImportError:
        raise ValueError(
            "device='cuda' needs CuPy. Install it with: pip install \".[gpu]\""
        ) from None
    if not cupy.is_available():
        raise ValueError("device='cuda' was asked for, but CuPy finds no GPU. Leave device out.")
    return cupy

"""Compiled loops and the thread pool. No policy lives here.

`kernels.sparse` and its siblings load on first use, so small problems never import Numba.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")

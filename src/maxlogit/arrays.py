"""Array types, and a sum, that every layer shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
RowIndex: TypeAlias = slice | Array


def column_sums(values: Array) -> Array:
    """Return `values.sum(axis=0)`, which NumPy itself is slow at for a few long columns."""
    return np.add.reduce(values) if values.shape[1] == 1 else np.ones(len(values)) @ values

"""Arrays and sparse matrices as designs, copied only when their form demands it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.design.dense import Dense
from maxlogit.design.device import DeviceDense, namespace_of, to_host
from maxlogit.design.sparse import Sparse

LARGEST_VALUE = 1e150
"""Squares of larger values overflow."""


def as_floats(values: Array) -> Array:
    """Return float32 or float64 values: the array itself, or the narrower exact copy."""
    if values.dtype in (np.float64, np.float32):
        return values
    return values.astype(np.float32 if values.dtype.itemsize <= 2 else np.float64)


def matrix_design(X: Any) -> Design:
    if sparse.issparse(X):
        return Sparse(_canonical(X))
    if (xp := namespace_of(X)) is not None:
        if X.ndim == 2 and X.size and X.dtype not in (xp.complex64, xp.complex128):
            return DeviceDense(X)
        X = to_host(X)  # To be refused in the usual words.
    if not (isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "biuf"):
        X = _checked(X)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    values = as_floats(np.asarray(X))
    return Dense(values if values.flags.forc and values.flags.aligned else values.copy())


def _checked(X: Any) -> Any:
    """Leave unusual input to scikit-learn, whose messages its users know."""
    from sklearn.utils import check_array

    return check_array(
        X, accept_sparse=True, dtype=[np.float64, np.float32], ensure_all_finite=False
    )


def _canonical(X: Any) -> Any:
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        X = _checked(X)
    matrix = X.tocsr()
    if matrix.dtype not in (np.float64, np.float32):
        parts = (as_floats(matrix.data), matrix.indices, matrix.indptr)
        matrix = sparse.csr_array(parts, shape=matrix.shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def refuse_non_finite(design: Design, names: Callable[[], Sequence[str]]) -> None:
    """Raise an error that names the first value that is NaN, infinite or too large, if any."""
    step = max(1, 2**20 * design.shape[0] // max(design.n_stored, 1))
    for first in range(0, design.shape[0], step):
        block = design.rows(slice(first, first + step)).to_sparse().tocoo()
        for entry in np.flatnonzero(~(np.abs(block.data, dtype=np.float64) < LARGEST_VALUE))[:1]:
            value = block.data[entry]
            place = f"in column {names()[block.col[entry]]!r}, row {first + block.row[entry]}"
            if np.isnan(value):
                raise missing_value_error(place)
            raise ValueError(
                f"Input X contains infinity or a value too large ({value:g}) {place}. "
                f"Replace it with a number within ±{LARGEST_VALUE:g}."
            )


def missing_value_error(place: str) -> ValueError:
    return ValueError(
        f"Input X contains NaN (a missing value) {place}. Fill it in, drop the row, "
        "or fit with missing='indicator'."
    )

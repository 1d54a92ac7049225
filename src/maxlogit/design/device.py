"""A dense matrix that stays on a GPU, written against the array API standard.

Every product with X runs on the device. Coefficients and values per row cross to and from it.
"""

import sys
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from maxlogit.arrays import Array, RowIndex
from maxlogit.design.base import LARGE_STORED_VALUES, Design, dense_gram_cost

# A guess from memory bandwidths, for the solvers' cost model. It has not been measured.
_SPEEDUP = 20


def namespace_of(values: Any) -> Any:
    """Return the library of a CuPy array or of another standard one with float64; else None."""
    if values is None or isinstance(values, np.ndarray | np.generic):
        return None
    if type(values).__module__.startswith("cupy."):
        return sys.modules["cupy"]
    if not (hasattr(type(values), "__array_namespace__") and hasattr(values, "__dlpack__")):
        return None
    xp = values.__array_namespace__()
    return xp if "float64" in xp.__array_namespace_info__().dtypes(device=values.device) else None


def to_host(values: Any) -> Any:
    """Return a device's array as a NumPy array, and anything else as it is."""
    xp = namespace_of(values)
    if xp is None:
        return values
    return xp.asnumpy(values) if xp.__name__ == "cupy" else np.from_dlpack(values, device="cpu")


class DeviceDense(Design):
    # A call to the device costs microseconds, and it has no cache to stay within.
    block_scale = 128

    def __init__(self, values: Any, compiled: bool | None = None) -> None:
        self.values, self._xp = values, namespace_of(values)
        self.shape = (values.shape[0], values.shape[1])
        self.n_stored = self.shape[0] * self.shape[1]
        self.compiled = self.n_stored > LARGE_STORED_VALUES if compiled is None else compiled

    def _here(self) -> Any:
        """CuPy works on its thread's current device, where the standard follows the arrays."""
        return self.values.device if self._xp.__name__ == "cupy" else nullcontext()

    def send(self, array: Array) -> Any:
        """Copy an array to this matrix's device."""
        place = {} if self._xp.__name__ == "cupy" else {"device": self.values.device}
        with self._here():
            return self._xp.asarray(np.ascontiguousarray(array), **place)

    def _doubles(self) -> Any:
        return self._xp.asarray(self.values, dtype=self._xp.float64)

    def _take(self, index: Array, axis: int) -> Self:
        with self._here():
            return type(self)(
                self._xp.take(self.values, self.send(index), axis=axis), self.compiled
            )

    def rows(self, index: RowIndex) -> Self:
        if not isinstance(index, slice):
            return self._take(index, 0)
        start, stop, step = index.indices(self.shape[0])
        return type(self)(self.values[start:stop:step, :], self.compiled)

    def columns(self, index: Array) -> Design:
        return self._take(index, 1)

    def add_scores(self, coef: Array, out: Array) -> None:
        with self._here():
            out += to_host(self._doubles() @ self.send(coef))

    def add_totals(self, mass: Array, out: Array) -> None:
        with self._here():
            out += to_host(self._doubles().T @ self.send(mass))

    def add_moments(self, mass: Array, origin: Array, out: Array) -> None:
        with self._here():
            shifted, sent = self._doubles() - self.send(origin), self.send(mass)
            out[:, 0] += to_host(shifted.T @ sent)
            shifted *= shifted
            out[:, 1] += to_host(shifted.T @ sent)

    def gram(self, weight: Array, centre: Array, dtype: DTypeLike = np.float64) -> Array:
        xp, gram = self._xp, np.empty((self.shape[1] + 1,) * 2)
        with self._here():
            root = self.send(np.sqrt(weight)[:, None])
            scaled = (self._doubles() - self.send(centre)) * root
            gram[-1, :-1] = gram[:-1, -1] = to_host(scaled.T @ root)[:, 0]
            scaled = xp.asarray(scaled, dtype=getattr(xp, np.dtype(dtype).name))
            gram[:-1, :-1] = to_host(scaled.T @ scaled)
        gram[-1, -1] = weight.sum()
        return gram

    def to_dense(self) -> Array:
        with self._here():
            return to_host(self._doubles())

    def to_sparse(self) -> sparse.csr_array:
        return sparse.csr_array(self.to_dense())

    def origin(self, row: int) -> Array:
        return self.rows(slice(row, row + 1)).to_dense()[0].copy()

    def pass_cost(self, n_scores: int) -> float:
        return self.n_stored * (0.6 + 0.06 * n_scores) / _SPEEDUP + 2.0 * self.shape[0] * n_scores

    def gram_cost(self) -> float:
        return dense_gram_cost(self.shape[1]) / _SPEEDUP + 2.0

"""Numbering class labels of any type, and refusing values that are not labels."""

from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.errors import listing, warn

_MOST_TABLED = 2**16
"""Whole numbers below this are numbered through a table."""


def factorise(labels: Any) -> tuple[Array, Array]:
    """Return the sorted classes and each row's number, from an array or a pandas series."""
    if not isinstance(labels, np.ndarray):
        codes, values = labels.factorize()
        return _sort_classes(np.asarray(values), codes)
    if labels.dtype.kind == "S":
        labels = np.char.decode(labels)
    if labels.ndim == 2 and labels.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warn(message, DataConversionWarning)
        labels = labels[:, 0]
    if labels.ndim != 1 or not len(labels):
        raise ValueError(f"y should be a 1d array of labels, but has shape {labels.shape}.")
    if labels.dtype.kind == "O":
        from pandas import factorize

        codes, values = factorize(labels)
        return _sort_classes(values, codes)
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold labels.")
    if labels.dtype.kind in "biuf":
        low, high = labels.min(), labels.max()
        is_high = labels > low
        if labels.dtype.kind == "f":
            _check_whole(labels)
        if int(high) - int(low) <= 1 or np.array_equal(is_high, labels == high):
            return np.array([low, high][: 1 + (high > low)]), is_high.view(np.uint8)
        if low >= 0 and high < _MOST_TABLED:
            whole = labels.astype(np.intp, copy=False)
            present = np.bincount(whole) > 0
            return np.flatnonzero(present).astype(labels.dtype), (present.cumsum() - 1).take(whole)
    # Sorting a few labels and looking up the rest is far quicker than sorting them all.
    classes = np.unique(labels[:: len(labels) // 2000 + 1])
    codes = np.searchsorted(classes, labels)
    unmatched = classes.take(codes, mode="clip") != labels
    if unmatched.any():
        classes = np.union1d(classes, labels[unmatched])
        codes = np.searchsorted(classes, labels)
    return classes, codes


def _sort_classes(values: Array, codes: Array) -> tuple[Array, Array]:
    if (codes < 0).any():
        raise ValueError(
            f"Input y contains NaN (a missing label) in row {codes.argmin()}. Drop it."
        )
    items = values.tolist()
    if not all(isinstance(item, str) for item in items):
        values = np.array(items)
        if values.dtype.kind not in "biuf" or values.ndim != 1:
            verb = "mixes" if len(set(map(type, items))) > 1 else "holds"
            raise ValueError(
                f"Unknown label type: y {verb} {listing(map(repr, items), len(items), 5)}. "
                "Make the labels all numbers or all text, as `y.astype(str)` does."
            )
        _check_whole(values[codes])
    order = np.argsort(values)
    return values[order], np.argsort(order)[codes]


def _check_whole(labels: Array) -> None:
    if not np.isfinite(labels).all():
        row = np.argmin(np.isfinite(labels))
        raise ValueError(f"Input y contains NaN or infinity in row {row}. Drop that row.")
    if labels.dtype.kind == "f" and (fractional := labels != np.rint(labels)).any():
        raise ValueError(
            f"Unknown label type: continuous. y is {labels[fractional.argmax()]:g} in row "
            f"{fractional.argmax()}. Give class labels, or probabilities with soft_labels=True."
        )

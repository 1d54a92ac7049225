"""A file's labels as class numbers."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.arrays import Array
from maxlogit.files.tables.names import label_key, listing, quoted
from maxlogit.files.tables.numbers import parse_number
from maxlogit.models.targets import MOST_CLASSES

MISSING, UNSEEN = -1, -2
_FEW_CLASSES = 20  # so many may each have a row or two, in a table for teaching


def factorised(labels: Any) -> tuple[Array, list[Any]]:
    """Return codes, `MISSING` where there is no label, and the values that they stand for."""
    if not isinstance(labels, pa.Array | pa.ChunkedArray):
        labels = pa.array(labels, from_pandas=True)  # which makes NaN null
    coded = pc.dictionary_encode(labels)
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.combine_chunks()
    return coded.indices.fill_null(MISSING).to_numpy(), coded.dictionary.to_pylist()


def find_classes(labels: Any, subject: str, hint: str, n_rows: int = 0) -> tuple[Array, Array]:
    """Return the classes, sorted or as declared, and each row's number among them.

    `n_rows` is the size of the data, if `labels` holds each of its labels only once.
    """
    codes, values = factorised(labels)
    n_rows = n_rows or len(codes)
    used = np.flatnonzero(np.bincount(codes, minlength=len(values))).tolist()
    if fractions := [values[i] for i in used if isinstance(values[i], float) and values[i] % 1]:
        raise ValueError(f"{subject} holds amounts such as {fractions[0]:g}, not classes. {hint}")
    if len(used) < 2:
        raise ValueError(
            f"{subject} is {quoted(str(values[used[0]]))} in every row that can be used, and a "
            "model needs at least two classes."
        )
    if len(used) > min(MOST_CLASSES, max(_FEW_CLASSES, n_rows // 2)):
        raise ValueError(
            f"{subject} has {len(used):,} different values in {n_rows:,} rows. The limit is "
            f"{MOST_CLASSES:,} classes, and one for every two rows. {hint}"
        )
    if not getattr(getattr(labels, "type", None), "ordered", False):
        used.sort(key=values.__getitem__)
    numbers = np.zeros(len(values), np.int32)
    numbers[used] = np.arange(len(used))
    return np.array([values[i] for i in used]), numbers[codes]


class ClassIndex:
    """Finds a class by its label, or else by the only label that differs in case or spacing."""

    def __init__(self, classes: Array) -> None:
        self.names = [str(label) for label in classes.tolist()]
        self._exact = {name: number for number, name in enumerate(self.names)}
        self._alike: dict[str, int] = {}
        for number, key in enumerate(map(label_key, self.names)):
            self._alike[key] = UNSEEN if key in self._alike else number

    def number(self, label: Any) -> int:
        if (text := str(label)) in self._exact:
            return self._exact[text]
        if "e+" in text.lower() and (value := parse_number(text)) is not None:
            text = f"{value:.15g}"  # NumPy's savetxt writes 1 as 1.000e+00
        return self._alike.get(label_key(text), UNSEEN)

    def numbers(self, labels: Any) -> Array:
        codes, values = factorised(labels)
        return np.array([*map(self.number, values), MISSING], np.int32)[codes]

    def named_by(self, option: str, label: str) -> int:
        if (number := self.number(label)) == UNSEEN:
            raise ValueError(
                f"{option} names {quoted(label)}, but the classes are {listing(self.names)}."
            )
        return number

"""Labels, weights and offsets, checked and put in the engine's form."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.labels import factorise
from maxlogit.objective.families import Binary, Family, Multinomial
from maxlogit.solvers.starts import class_totals

MOST_CLASSES = 20_000
MOST_CELLS = 2**30
"""The most coefficients, and the most rows times classes: 8 GB for one copy of either."""


def as_array(values: Any) -> Array:
    """Like `np.asarray`, which would hide missing values in these three kinds of input."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), np.nan, np.asarray(values, object))
    if isinstance(nulls := getattr(values, "null_count", 0), int) and nulls:  # An Arrow array.
        return np.array(
            [np.nan if value is None else value for value in values.to_pylist()], object
        )
    array = np.asarray(values)
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        objects = np.array(values, object)
        return array if set(map(type, objects.flat)) <= {str, np.str_} else objects
    return array


def _column_names(table: Any) -> list[Any] | None:
    if not hasattr(table, "columns"):
        return None
    return list(getattr(table, "column_names", table.columns))


def read_weights(values: Any, n_rows: int, name: str = "sample_weight") -> Array | None:
    if values is None:
        return None
    weight = as_array(values).astype(np.float64, copy=False)
    weight = np.full(n_rows, weight) if weight.ndim == 0 else np.ascontiguousarray(weight)
    if weight.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {weight.shape}, but needs one number per row: {n_rows}."
        )
    if not (weight.min() >= 0 and weight.max() < np.inf):
        row = int(np.argmin((weight >= 0) & (weight < np.inf)))
        fault = "negative" if weight[row] < 0 else "NaN or infinity"
        raise ValueError(
            f"{name} is {fault} in row {row} ({weight[row]:g}). Weights must be 0 or more."
        )
    if not weight.any():
        raise ValueError(f"Every {name} is zero. Give at least one row a positive weight.")
    return weight


def read_offset(
    values: Any,
    n_rows: int,
    n_scores: int,
    classes: Array | None = None,
    weight: Array | None = None,
) -> Array | None:
    """A frame whose columns are named after the `classes` is matched by name."""
    if values is None:
        return None
    offset = as_array(values).astype(np.float64, copy=False)
    if classes is not None and (names := _column_names(values)) is not None:
        given, wanted_names = list(map(str, names)), list(map(str, classes))
        if sorted(given) == sorted(wanted_names):
            offset = offset[:, [given.index(name) for name in wanted_names]]
    if n_scores == 1 and offset.ndim < 2:
        offset = np.full((n_rows, 1), offset) if offset.ndim == 0 else offset[:, None]
    if offset.shape != (n_rows, n_scores):
        wanted = f"({n_rows},)" if n_scores == 1 else f"({n_rows}, {n_scores}): a column per class"
        raise ValueError(f"offset has shape {np.shape(values)}, but needs {wanted}.")
    offset = _blanked(offset, weight, 0.0)
    if not np.isfinite(offset).all():
        row = np.argmin(np.isfinite(offset).all(axis=1))
        raise ValueError(f"offset is NaN or infinity in row {row}. Give each row a finite offset.")
    return np.ascontiguousarray(offset)


def _blanked(values: Array, weight: Array | None, blank: float) -> Array:
    """Put a harmless value in the rows of zero weight, which may hold anything."""
    if weight is None or weight.all():
        return values
    check_length(len(values), len(weight))
    return np.where(weight[:, None] > 0, values, blank)


@contextmanager
def numbering_rows(numbers: Array | range) -> Iterator[None]:
    """Make a message about some of the user's rows give their numbers among all."""

    def renumber(match: re.Match[str]) -> str:
        return f"{match[1]}{numbers[row]}" if (row := int(match[2])) < len(numbers) else match[0]

    try:
        yield
    except ValueError as error:
        raise ValueError(re.sub(r"((?:,| in) row )(\d+)", renumber, str(error))) from None


def read_labels(y: Any, weight: Array | None = None) -> tuple[Array, Array]:
    """Return the sorted classes among rows of positive weight, and each row's class number."""
    classes, codes = factorise_labels(y, weight)
    _require_two(classes)
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. "
            "Check that it is a label, not an identifier or an amount."
        )
    return classes, codes


def _require_two(classes: Array) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()}, among rows of positive weight. "
            "A classifier needs rows of at least two classes."
        )


def factorise_labels(y: Any, weight: Array | None = None) -> tuple[Array, Array]:
    """Rows of zero weight are not looked at, and get the number 0."""
    # pandas' text and categories are read without a copy as objects.
    native = getattr(getattr(y, "dtype", None), "kind", "") == "O" and hasattr(y, "factorize")
    y = y if native else as_array(y)
    if weight is not None and y.ndim:
        check_length(len(y), len(weight))
    if weight is None or weight.all() or not y.ndim:
        return factorise(y)
    rows = np.flatnonzero(weight)
    with numbering_rows(rows):
        classes, counted = factorise(y.take(rows) if native else y[rows])
    codes = np.zeros(len(weight), counted.dtype)
    codes[rows] = counted
    return classes, codes


def check_length(n_labels: int, n_rows: int) -> None:
    if n_labels != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {n_rows} rows "
            f"and y has {n_labels}."
        )


def places_among(y: Any, classes: Array, weight: Array | None = None) -> Array:
    """Return each label's place among a fitted model's classes, or -1 if it has none."""
    is_column = getattr(y, "shape", ())[1:] == (1,)
    given, codes = factorise_labels(as_array(y)[:, 0] if is_column else y, weight)
    if (given.dtype.kind in "OU") != (classes.dtype.kind in "OU"):
        raise ValueError(
            f"y holds labels such as {given[:3].tolist()}, but the classes are such as "
            f"{classes[:3].tolist()}. Give the labels as they were in training."
        )
    order = np.argsort(classes)
    places = order.take(np.searchsorted(classes, given, sorter=order), mode="clip")
    return np.where(classes[places] == given, places, -1).astype(np.int16).take(codes)


def read_shares(y: Any, weight: Array | None = None) -> tuple[Array, Array]:
    shares = as_array(y).astype(np.float64, copy=False)
    if shares.ndim == 1:
        shares = np.column_stack([1 - shares, shares])
    if shares.ndim != 2 or shares.shape[1] < 2:
        raise ValueError("With soft_labels=True, y is a probability per row or a column per class.")
    shares = _blanked(shares, weight, 1 / shares.shape[1])
    valid = (shares >= 0).all(axis=1) & (np.abs(shares.sum(axis=1) - 1) < 1e-5)
    if not valid.all():
        raise ValueError(
            f"y is {np.asarray(y)[valid.argmin()]} in row {valid.argmin()}. "
            "Soft labels lie between 0 and 1, and sum to 1 over the classes."
        )
    classes = np.array(_column_names(y) or range(shares.shape[1]))
    order = np.argsort(classes)
    return classes[order], np.ascontiguousarray(shares[:, order] / shares.sum(1, keepdims=True))


def shares_of(y: Any, classes: Array, weight: Array | None = None) -> Array:
    """Return the soft labels' column for each of a fitted model's classes."""
    given, shares = read_shares(y, weight)
    if len(given) == len(classes) and not hasattr(y, "columns"):
        return shares
    if not np.isin(classes, given).all():
        raise ValueError(f"y needs a column for each of the classes {classes.tolist()}.")
    return shares[:, np.searchsorted(given, classes)]


def without_classes(
    classes: Array, shares: Array, absent: Collection[Any]
) -> tuple[Array, Array, Array]:
    """Return the other classes, the soft labels among them, and their total share in each row."""
    kept = np.array([label not in absent for label in classes.tolist()])
    _require_two(classes[kept])
    shares = shares.compress(kept, axis=1)
    total = shares.sum(axis=1)
    return classes[kept], shares / np.maximum(total, 1e-300)[:, None], total


def read_family(
    y: Any, n_rows: int, weight: Array | None, soft: bool = False, absent: Collection[Any] = ()
) -> tuple[Array, Family]:
    """Return the classes and the loss: binary for two classes, else multinomial.

    Rows lose the part of their weight that belongs to the `absent` classes.
    """
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    classes, target = read_shares(y, weight) if soft else read_labels(y, weight)
    check_length(len(target), n_rows)
    if absent:
        if soft:
            classes, target, counted = without_classes(classes, target, absent)
        else:
            counted = np.array([label not in absent for label in classes.tolist()])[target]
        weight = read_weights(counted if weight is None else counted * weight, n_rows)
        classes, target = (classes, target) if soft else read_labels(y, weight)
    family: Family
    if len(classes) > 2:
        family = Multinomial(
            target if soft else target.astype(np.intp, copy=False), weight, len(classes)
        )
    else:
        family = Binary(
            target[:, 1].copy() if soft else target.astype(np.uint8, copy=False), weight
        )
    if soft and not (totals := class_totals(family)).all():
        raise ValueError(
            f"y gives class {classes[totals.argmin()]} no probability in any row that counts. "
            "Leave out its column, or give it a class_weight of 0."
        )
    return classes, family


def absent_classes(class_weight: Any) -> tuple[Any, ...]:
    """A class of zero weight is as absent as a row of zero weight."""
    weights = class_weight if isinstance(class_weight, Mapping) else {}
    return tuple(label for label, weight in weights.items() if weight == 0)


def class_factors(class_weight: Any, classes: Array, family: Family) -> Array:
    """Return each class's weight. Balanced ones come from weighted totals, as in scikit-learn."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = class_totals(family)
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight is {class_weight!r}; use None, 'balanced' or a dict.")
    labels = classes.tolist()
    strays = [label for label, factor in class_weight.items() if factor and label not in labels]
    if strays and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {strays}, but the classes are {labels}.")
    factors = np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
    if not ((factors >= 0) & (factors < np.inf)).all():
        raise ValueError(f"class_weight is {class_weight}; none may be negative or infinite.")
    return factors


def with_class_factors(family: Family, factors: Array) -> Family:
    """Weigh each class's part of the loss."""
    target = family.target
    if target.dtype.kind != "f":
        return family.reweighted(factors[target])
    shares = (np.column_stack([1 - target, target]) if target.ndim == 1 else target) * factors
    total = shares.sum(axis=1)
    shares /= np.maximum(total, 1e-300)[:, None]
    target = shares[:, 1].copy() if target.ndim == 1 else shares
    return type(family)(target, family.weight, family.n_scores).reweighted(total)


def refuse_oversized(n_rows: int, n_columns: int, n_scores: int) -> None:
    for count, things in ((n_rows, "rows"), (n_columns, "columns")):
        if count * n_scores > MOST_CELLS:
            raise ValueError(
                f"{count:,} {things} times {n_scores:,} scores each is past the limit of "
                f"{MOST_CELLS:,} for a fit in memory. Use fewer {things} or classes."
            )

"""The first pass: which levels and classes there are, how many rows, and a sample of them."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.base import LARGE_STORED_VALUES
from maxlogit.models.blocks.rows import Rows, stored_values
from maxlogit.models.encoding import frame_of_matrix
from maxlogit.models.frames import Frame, as_frame
from maxlogit.models.matrices import missing_value_error
from maxlogit.models.targets import (
    MOST_CLASSES,
    absent_classes,
    factorise_labels,
    read_shares,
    read_weights,
    without_classes,
)
from maxlogit.objective.sampling import draw_rows

# More rows would barely improve the starting point.
_MOST_SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class Reading:
    """The estimator's options that decide which rows count and how they are read."""

    soft_labels: bool
    allows_missing: bool
    absent_classes: tuple[Any, ...] = ()
    counts: bool = False
    """Whether the weights must be whole numbers."""
    learns_columns: bool = True

    @classmethod
    def of(cls, options: Any) -> "Reading":
        absent = absent_classes(options.class_weight)
        return cls(bool(options.soft_labels), options.missing == "indicator", absent)

    def labels(self, y: Any) -> tuple[Array, Array]:
        """Return this block's own classes, and each row's class number or shares."""
        if y is None:
            raise ValueError("Fitting requires y to be passed, or a scan to name its target=.")
        if self.soft_labels:
            return without_classes(*read_shares(y), self.absent_classes)[:2]
        return factorise_labels(y)

    def counted(self, rows: Rows) -> Rows | None:
        """Return the rows of positive weight, their weights checked; None if there are none."""
        if not len(rows):
            return None
        keep = np.ones(len(rows), bool)
        with rows.locating_errors():
            if rows.weight is not None:
                if not np.asarray(rows.weight, np.float64).any():
                    return None
                rows = replace(rows, weight=read_weights(rows.weight, len(rows)))
                keep = rows.weight > 0
                if (
                    self.counts
                    and (broken := np.abs(rows.weight - rows.weight.round()) > 1e-8).any()
                ):
                    raise ValueError(
                        f"frequency is a fraction in row {broken.argmax()}. "
                        "Counts are whole numbers; give sampling weights as weights=."
                    )
            if self.absent_classes and self.soft_labels:
                share = without_classes(*read_shares(rows.y, rows.weight), self.absent_classes)[2]
                rows = replace(rows, weight=share if rows.weight is None else share * rows.weight)
                keep = rows.weight > 0
            elif self.absent_classes:
                classes, codes = factorise_labels(rows.y, rows.weight)
                keep &= np.array([c not in self.absent_classes for c in classes.tolist()])[codes]
        if keep.all():
            return rows
        return rows.take(np.flatnonzero(keep)) if keep.any() else None


@dataclass(frozen=True)
class _Seen:
    """One column so far. Numbers are looked at only if missing ones are allowed."""

    is_categorical: bool
    missing: bool = False
    weight: float = 0.0
    """Of the numbers that are present; `total` is their weighted sum."""
    total: float = 0.0
    levels: dict[Any, bool] = field(default_factory=dict)
    """Whether each level occurs, in the order that they are declared."""
    is_sorted: bool = True

    def merged(self, other: "_Seen") -> "_Seen":
        levels = self.levels | other.levels
        levels.update((level, True) for level, occurs in self.levels.items() if occurs)
        return _Seen(
            self.is_categorical or other.is_categorical,
            self.missing or other.missing,
            self.weight + other.weight,
            self.total + other.total,
            levels,
            self.is_sorted and other.is_sorted,
        )

    def digest(self, n_rows: int) -> Any:
        import pandas as pd

        if not self.is_categorical:
            mean = self.total / self.weight if self.weight else np.nan
            return np.append(np.full(n_rows - 1, mean), np.nan if self.missing else mean)
        levels = [level for level, occurs in self.levels.items() if occurs]
        codes = np.minimum(np.arange(n_rows), len(levels) - 1)
        codes[-1] = -1 if self.missing else codes[-1]
        categories = pd.Index(sorted(levels) if self.is_sorted else levels, object)
        return pd.Categorical.from_codes(codes, categories)


@dataclass(frozen=True)
class Survey:
    n_read: int
    """All rows; the other fields count only those of positive weight."""
    place: str = ""
    n_rows: int = 0
    n_stored: int = 0
    n_blocks: int = 0
    width: int = 0
    named: bool = False
    is_sparse: bool = False
    has_offset: bool = False
    columns: dict[str, _Seen] = field(default_factory=dict)
    """Empty for a matrix that is used as it comes."""
    classes: Array = field(default_factory=lambda: np.zeros(0))
    class_totals: Array = field(default_factory=lambda: np.zeros(0))
    sample: list[Rows] = field(default_factory=list)

    @classmethod
    def of(cls, reading: Reading, sample_values: int, block: Rows) -> "Survey":
        """With `sample_values` of 0, no row is kept."""
        rows = reading.counted(block)
        if rows is None:
            return cls(len(block))
        n, width = rows.X.shape
        weight = np.ones(n) if rows.weight is None else rows.weight
        with rows.locating_errors():
            classes, target = reading.labels(rows.y)
            frame = as_frame(rows.X)
            named = frame is not None
            if frame is None and reading.allows_missing:
                frame = frame_of_matrix(rows.X)
            columns = {}
            if frame is not None and reading.learns_columns:
                columns = {c: _see(frame, c, weight, reading.allows_missing) for c in frame.names}
        return cls(
            n_read=len(block),
            place=rows.place,
            n_rows=n,
            n_stored=stored_values(rows.X),
            n_blocks=1,
            width=width,
            named=named,
            is_sparse=sparse.issparse(rows.X),
            has_offset=rows.offset is not None,
            columns=columns,
            classes=classes,
            class_totals=_class_totals(target, rows.weight, len(classes)),
            sample=[_draw(rows, target, len(classes), sample_values)] if sample_values else [],
        )

    def merged(self, other: "Survey") -> "Survey":
        n_read = self.n_read + other.n_read
        if not (self.n_rows and other.n_rows):
            return replace(self if self.n_rows else other, n_read=n_read)
        self._check_agrees(other)
        classes, codes = np.unique(
            np.concatenate([self.classes, other.classes]), return_inverse=True
        )
        if len(classes) > MOST_CLASSES:
            raise ValueError(
                f"y has more classes than the limit of {MOST_CLASSES:,}. "
                "Check that it is a label, not an identifier or an amount."
            )
        return replace(
            self,
            n_read=n_read,
            n_rows=self.n_rows + other.n_rows,
            n_stored=self.n_stored + other.n_stored,
            n_blocks=self.n_blocks + other.n_blocks,
            columns={name: seen.merged(other.columns[name]) for name, seen in self.columns.items()},
            classes=classes,
            class_totals=np.bincount(codes, np.append(self.class_totals, other.class_totals)),
            sample=self.sample + other.sample,
        )

    def _check_agrees(self, other: "Survey") -> None:
        if self.width != other.width or self.columns.keys() != other.columns.keys():
            raise ValueError(f"{other.place} does not have the same columns as {self.place}.")
        if (self.classes.dtype.kind in "OUS") != (other.classes.dtype.kind in "OUS"):
            raise ValueError(f"y holds text in only one of {self.place} and {other.place}.")
        for name, seen in self.columns.items():
            numbers, levels = sorted([seen, other.columns[name]], key=lambda s: s.is_categorical)
            all_missing = numbers.missing and not numbers.weight
            if levels.is_categorical and not (numbers.is_categorical or all_missing):
                raise ValueError(
                    f"Column {name!r} holds text in only one of {self.place} and {other.place}. "
                    "Give it one type, and fill in missing values or use missing='indicator'."
                )

    def digest(self, soft_labels: bool) -> tuple[Any, Any]:
        """Return a tiny X and y from which a fit in memory learns the same levels and classes."""
        import pandas as pd

        n_rows = 1 + max([len(self.classes), *(len(seen.levels) for seen in self.columns.values())])
        y: Any = np.resize(self.classes, n_rows)
        if soft_labels:
            shares = np.tile(self.class_totals / self.class_totals.sum(), (n_rows, 1))
            y = pd.DataFrame(shares, columns=self.classes)
        if not self.columns:
            return sparse.csr_array((n_rows, self.width)), y
        frame = pd.DataFrame({name: seen.digest(n_rows) for name, seen in self.columns.items()})
        return frame if self.named else frame.to_numpy(), y


def _see(frame: Frame, name: str, weight: Array, allows_missing: bool) -> _Seen:
    if frame.is_categorical(name):
        codes, levels = frame.codes(name)
        occurs = np.zeros(len(levels) + 1, bool)
        occurs[codes] = True
        if occurs[-1] and not allows_missing:
            raise missing_value_error(f"in column {name!r}, row {codes.argmin()}")
        is_sorted = all(type(a) is type(b) and a < b for a, b in pairwise(levels))
        seen = dict(zip(levels, occurs[:-1].tolist(), strict=True))
        return _Seen(True, bool(occurs[-1]), levels=seen, is_sorted=is_sorted)
    if not allows_missing:
        return _Seen(False)
    values = frame.numbers([name])[:, 0]
    known = np.isfinite(values)
    if known.all():
        return _Seen(False, False, weight.sum(), float(weight @ values))
    missing = bool(np.isnan(values).any())
    return _Seen(False, missing, weight[known].sum(), float(weight[known] @ values[known]))


def _class_totals(target: Array, weight: Array | None, n_classes: int) -> Array:
    if target.ndim == 2:
        return target.sum(axis=0) if weight is None else weight @ target
    return np.bincount(target, weight, n_classes).astype(np.float64)


def sample_rows(sample_values: int, n_rows: int, n_stored: int) -> float:
    """Return the size of the whole sample, for rows that are filled as these are."""
    return min(sample_values * n_rows / max(n_stored, n_rows), _MOST_SAMPLE_ROWS)


def draw_sample(reading: Reading, sample_values: int, block: Rows) -> Rows | None:
    """Return the block's part of the sample."""
    if (rows := reading.counted(block)) is None:
        return None
    classes, target = reading.labels(rows.y)
    return _draw(rows, target, len(classes), sample_values)


def _draw(rows: Rows, target: Array, n_classes: int, sample_values: int) -> Rows:
    """Draw the block's share of the sample, half of it shared equally among its classes."""
    size = rows.share * sample_rows(sample_values, len(rows), stored_values(rows.X))
    totals = _class_totals(target, rows.weight, n_classes)
    shares = 1 / totals.sum() + 1 / (n_classes * np.maximum(totals, 1e-300))
    importance = target @ shares if target.ndim == 2 else shares.take(target)
    if rows.weight is not None:
        importance *= rows.weight
    compiled = stored_values(rows.X) > LARGE_STORED_VALUES
    index, factor = draw_rows(importance, int(size) + 2, np.random.default_rng(0), compiled)
    weight = factor if rows.weight is None else rows.weight[index] * factor
    return replace(rows.take(index), weight=weight, cluster=None)

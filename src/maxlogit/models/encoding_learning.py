"""Learning an encoding from training data: each factor's levels, and each number's fill."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.models.encoding import (
    Column,
    Encoding,
    assemble,
    frame_of_matrix,
    plain_level,
    refuse_missing,
    side_by_side,
)
from maxlogit.models.frames import Frame, as_frame, recode
from maxlogit.models.matrices import matrix_design


def learn_encoding(
    X: Any,
    weight_of: Callable[[int], Array | None],
    unpenalised: Callable[[Encoding], Array],
    intercept: bool,
    allows_missing: bool,
) -> tuple[Encoding, Design]:
    """Learn an encoding from the rows of positive weight, and apply it.

    `weight_of` takes the number of rows; `unpenalised` marks input columns, given their names.
    """
    frame = as_frame(X)
    named = frame is not None
    if frame is None and not allows_missing:
        design = matrix_design(X)
        weight_of(design.shape[0])
        return Encoding(design.shape[1]), design
    frame = frame or frame_of_matrix(X)
    if not (frame.n_rows and frame.names):
        raise ValueError(
            f"X has {frame.n_rows} rows and {len(frame.names)} columns; it needs both."
        )
    weight = weight_of(frame.n_rows)
    counted = slice(None) if weight is None or weight.all() else weight > 0
    free = unpenalised(Encoding(len(frame.names), [Column(name) for name in frame.names]))
    columns, all_codes = [], {}
    for name, is_free in zip(frame.names, free.tolist(), strict=True):
        if frame.is_categorical(name):
            column, all_codes[name] = _learn_levels(
                name, *frame.codes(name), counted, is_free, is_free and intercept, allows_missing
            )
            # Without an intercept, the first unpenalised factor's levels take its place.
            intercept |= is_free
        elif allows_missing:
            column = _learn_fill(name, frame, weight)
        else:
            column = Column(name, holds=frame.holds(name))
        columns.append(column)
    parts = assemble([(c, c.name) for c in columns], frame, lambda _, name: all_codes[name])
    return Encoding(len(columns), columns, named, allows_missing), side_by_side(parts)


def relearn_fills(encoding: Encoding, X: Any, weight: Array) -> Encoding:
    """Return the encoding with the stand-ins for missing numbers learnt from other weights."""
    frame = as_frame(X) or frame_of_matrix(X)

    def refilled(column: Column) -> Column:
        if column.fill is None or not column.flagged:
            return column
        return replace(column, fill=_learn_fill(column.name, frame, weight).fill)

    return replace(encoding, columns=[refilled(column) for column in encoding.columns or []])


def _learn_levels(
    name: str,
    codes: Array,
    levels: list[Any],
    counted: Array | slice,
    strict: bool,
    drop_first: bool,
    allows_missing: bool,
) -> tuple[Column, Array]:
    seen = np.zeros(len(levels) + 1, bool)
    seen[codes[counted]] = True
    if seen[-1] and not allows_missing:
        counts = np.zeros(len(codes), bool)
        counts[counted] = True
        refuse_missing(name, (codes < 0) & counts)
    kept = np.flatnonzero(seen[:-1])
    base = plain_level(levels[kept[0]]) if drop_first and len(kept) else None
    kept = kept[base is not None :]
    new_codes = np.full(len(levels), -1)
    new_codes[kept] = np.arange(len(kept))
    column = Column(
        name, [plain_level(levels[i]) for i in kept.tolist()], base, strict, None, bool(seen[-1])
    )
    return column, recode(codes, new_codes, len(kept) if column.flagged else -1)


def _learn_fill(name: str, frame: Frame, weight: Array | None) -> Column:
    values = frame.numbers([name])[:, 0]
    weight = np.ones(len(values)) if weight is None else weight
    known = np.isfinite(values)
    fill = weight[known] @ values[known] / weight[known].sum() if weight[known].any() else 0.0
    flagged = bool(weight[np.isnan(values)].any())
    return Column(name, fill=float(fill), flagged=flagged, holds=frame.holds(name))

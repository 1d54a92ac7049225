"""How a formula's columns change with each variable that they are made of."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.design.dense import Dense
from maxlogit.inference.frame import ModelFrame
from maxlogit.inference.inputs import Variation
from maxlogit.inference.layout import Block, Layout
from maxlogit.inference.source import Labels, Source

# About the cube root of the rounding error, which balances a central difference's two errors.
_RELATIVE_STEP = 1e-5


def formula_variations(layout: Layout, source: Source) -> Iterator[Variation]:
    """Yield a change from the reference level for factors and 0/1 columns, else a derivative."""
    for name, levels in layout.variables.items():
        blocks = [b for b in layout.blocks if any(name in f.variables for f, _ in b.parts)]
        if not blocks:
            continue
        columns = np.concatenate([block.start + np.arange(block.width) for block in blocks])
        at = partial(_design_at, layout, blocks, source, name)
        if levels is not None or source.is_categorical(name):
            levels = _reference_first(blocks, name, levels or source.labels(name).seen().levels)
            before = at(Labels(np.zeros(source.n_rows, np.int8), levels[:1]))
            for level in levels[1:]:
                after = at(Labels(np.zeros(source.n_rows, np.int8), [level]))
                yield Variation(f"{name}[T.{level}]", columns, after, before)
        elif is_indicator(values := source.number(name)):
            yield Variation(name, columns, at(np.ones(len(values))), at(np.zeros(len(values))))
        elif all(block.plain_number for block in blocks):
            yield Variation(name, columns, Dense(np.ones((len(values), len(columns)))))
        elif not any(f.levels and name in f.variables for b in blocks for f, _ in b.parts):
            yield Variation(name, columns, Dense(_derivative(at, values.astype(np.float64))))


def is_indicator(values: Array) -> bool:
    return all(((part == 0) | (part == 1)).all() for part in (values[:100], values))


def _design_at(
    layout: Layout, blocks: list[Block], source: Source, name: str, values: Array | Labels
) -> Design:
    source = source.with_column(name, values)
    if isinstance(values, Labels) and not source.is_categorical(name):
        source = source.with_column(name, np.full(source.n_rows, values.levels[0], np.float64))
    return layout.design(ModelFrame(layout.formula.terms, layout.factors, source), blocks)


def _reference_first(blocks: list[Block], name: str, levels: list[Any]) -> list[Any]:
    for factor, coding in (part for block in blocks for part in block.parts):
        if factor.column == name and coding.places is not None:
            return [levels[place] for place in np.argsort(coding.places)]
    return levels


def _derivative(at: Callable[[Array], Design], values: Array) -> Array:
    spread = values.std() or 1.0
    step = _RELATIVE_STEP * np.where(
        values == 0, spread, np.clip(np.abs(values), 1e-4 * spread, spread)
    )
    up, down = values + step, values - step
    above, below = at(up).to_dense(), at(down).to_dense()
    slope = (above - below) / (up - down)[:, None]
    if not np.isfinite(slope).all():  # At the edge of a transform's domain, look one way.
        here = at(values).to_dense()
        one_sided = np.where(np.isfinite(above), above - here, here - below) / step[:, None]
        slope = np.where(np.isfinite(slope), slope, one_sided)
    return slope

"""How a formula's columns change with each variable that they are made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.design.dense import Dense
from maxlogit.inference.expressions import Expression
from maxlogit.inference.factors import Factor
from maxlogit.inference.frame import ModelFrame
from maxlogit.inference.inputs import Variation
from maxlogit.inference.layout import Block, Layout
from maxlogit.inference.source import Labels, Source

Values = dict[Expression, Labels | Array]

# About the cube root of the rounding error, which balances a central difference's two errors.
_RELATIVE_STEP = 1e-5
# A slope this many times a column's own scale is a jump, or infinite.
_STEEP = 100.0


def formula_variations(layout: Layout, source: Source) -> Iterator[Variation]:
    """Yield a change from the reference level for factors and 0/1 columns, else a derivative.

    A step such as `I(age > 60)` has no derivative, so it counts as a variable of its own.
    """
    frame = ModelFrame(layout.formula.terms, layout.factors, source)
    amounts = {
        name
        for name, levels in layout.variables.items()
        if not (levels or source.is_categorical(name) or is_indicator(source.number(name)))
    }
    steps: Values = {}
    for key, factor in layout.factors.items():
        if factor.column is None and amounts.intersection(factor.variables):
            value = frame.value(factor)
            if isinstance(value, Labels) or is_indicator(value):
                steps[key] = value
    for name in layout.variables:
        frozen = steps if name in amounts else {}
        moved = [
            f for key, f in layout.factors.items() if name in f.variables and key not in frozen
        ]
        if blocks := _blocks_with(layout, moved):
            yield from _Changer(layout, source, blocks, frozen).of_variable(name, name in amounts)
    for key in steps:
        if blocks := _blocks_with(layout, [layout.factors[key]]):
            yield from _Changer(layout, source, blocks, {}).of_step(layout.factors[key])


def is_indicator(values: Array) -> bool:
    return all(((part == 0) | (part == 1)).all() for part in (values[:100], values))


def _blocks_with(layout: Layout, factors: list[Factor]) -> list[Block]:
    keys = {factor.expression for factor in factors}
    return [block for block in layout.blocks if any(f.expression in keys for f, _ in block.parts)]


@dataclass(frozen=True)
class _Changer:
    """Builds some blocks again with one thing changed."""

    layout: Layout
    source: Source
    blocks: list[Block]
    frozen: Values

    @property
    def columns(self) -> Array:
        return np.concatenate([block.start + np.arange(block.width) for block in self.blocks])

    def _design(self, source: Source, given: Values) -> Design:
        frame = ModelFrame(self.layout.formula.terms, self.layout.factors, source, given)
        return self.layout.design(frame, self.blocks)

    def _constant(self, level: Any, as_label: bool) -> Labels | Array:
        n = self.source.n_rows
        return Labels(np.zeros(n, np.int8), [level]) if as_label else np.full(n, level, np.float64)

    def of_variable(self, name: str, is_amount: bool) -> Iterator[Variation]:
        source, levels = self.source, self.layout.variables[name]

        def at(values: Labels | Array) -> Design:
            return self._design(source.with_column(name, values), self.frozen)

        def at_level(level: Any) -> Design:
            changed = source.with_column(name, self._constant(level, True))
            if not source.is_categorical(name):
                changed = changed.with_column(name, self._constant(level, False))
            return self._design(changed, {})

        if not is_amount:
            levels = levels or (
                source.labels(name).seen().levels if source.is_categorical(name) else None
            )
            yield from self._differences(name, levels, at_level)
        elif all(block.plain_number for block in self.blocks):
            yield Variation(name, self.columns, Dense(np.ones((source.n_rows, len(self.blocks)))))
        else:
            slopes = _derivative(at, source.number(name).astype(np.float64))
            yield Variation(name, self.columns, Dense(slopes))

    def of_step(self, factor: Factor) -> Iterator[Variation]:
        def at_level(level: Any) -> Design:
            value = self._constant(level, factor.levels is not None)
            value = value if isinstance(value, Labels) else value[:, None]
            return self._design(self.source, {factor.expression: value})

        return self._differences(factor.name, factor.levels, at_level)

    def _differences(
        self, name: str, levels: list[Any] | None, at: Callable[[Any], Design]
    ) -> Iterator[Variation]:
        if levels is None:
            yield Variation(name, self.columns, at(1), at(0))
            return
        for factor, coding in (part for block in self.blocks for part in block.parts):
            if name in (factor.column, factor.name) and coding.places is not None:
                levels = [levels[place] for place in np.argsort(coding.places)]  # Reference first.
                break
        before = at(levels[0])
        for level in levels[1:]:
            yield Variation(f"{name}[T.{level}]", self.columns, at(level), before)


def _derivative(at: Callable[[Array], Design], values: Array) -> Array:
    """Return central differences; beside a jump the smooth side's, and NaN where infinite."""
    spread = values.std() or 1.0
    sizes = np.where(values == 0, spread, np.clip(np.abs(values), 1e-4 * spread, spread))
    here = at(values).to_dense()
    ends = (values + side * _RELATIVE_STEP * sizes for side in (1, -1))
    right, left = ((at(end).to_dense() - here) / (end - values)[:, None] for end in ends)
    steep = _STEEP * here.std(axis=0) / spread
    gentler = np.where((np.abs(left) < np.abs(right)) | ~np.isfinite(right), left, right)
    smooth = np.abs(right - left) <= np.abs(gentler) + steep
    return np.where(smooth, (right + left) / 2, np.where(np.abs(gentler) <= steep, gentler, np.nan))

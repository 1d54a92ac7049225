"""How a formula's columns change with each variable that they are made of."""

from collections import defaultdict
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

Given = dict[Expression, Labels | Array]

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
    steps: Given = {}
    for key, factor in layout.factors.items():
        if factor.column is None and amounts.intersection(factor.variables):
            value = frame.value(factor)
            if isinstance(value, Labels) or is_indicator(value):
                steps[key] = value
    users = _users(layout)
    for name in layout.variables:
        frozen = steps if name in amounts else {}
        blocks = [b for b, moved in users[name] if moved.difference(frozen)]
        if blocks:
            yield _Changer(layout, source, blocks, frozen).of_variable(name, name in amounts)
    for key in steps:
        if blocks := [b for b in layout.blocks if any(f.expression == key for f, _ in b.parts)]:
            yield _Changer(layout, source, blocks, {}).of_step(layout.factors[key])


def is_indicator(values: Array) -> bool:
    return all(((part == 0) | (part == 1)).all() for part in (values[:100], values))


def _users(layout: Layout) -> dict[str, list[tuple[Block, set[Expression]]]]:
    """Return the blocks that each variable enters, with the factors through which it does."""
    users = defaultdict(list)
    for block in layout.blocks:
        for name in {name for factor, _ in block.parts for name in factor.variables}:
            users[name].append(
                (block, {f.expression for f, _ in block.parts if name in f.variables})
            )
    return users


@dataclass(frozen=True)
class _Changer:
    """Builds some blocks again with one thing changed."""

    layout: Layout
    source: Source
    blocks: list[Block]
    frozen: Given

    @property
    def columns(self) -> Array:
        return np.concatenate([block.start + np.arange(block.width) for block in self.blocks])

    def _design(self, source: Source, given: Given) -> Design:
        frame = ModelFrame(self.layout.formula.terms, self.layout.factors, source, given)
        return self.layout.design(frame, self.blocks)

    def _constant(self, level: Any, as_label: bool) -> Labels | Array:
        n = self.source.n_rows
        return Labels(np.zeros(n, np.int8), [level]) if as_label else np.full(n, level, np.float64)

    def of_variable(self, name: str, is_amount: bool) -> Variation:
        source, levels = self.source, self.layout.variables[name]

        def at(values: Labels | Array) -> Design:
            return self._design(source.with_column(name, values), self.frozen)

        def at_level(level: Any) -> Design:
            changed = source.with_column(name, self._constant(level, True))
            if not source.is_categorical(name):
                changed = changed.with_column(name, self._constant(level, False))
            return self._design(changed, {})

        factor, coding = self.blocks[0].parts[0]
        if len(self.blocks) == len(self.blocks[0].parts) == 1 and factor.column:
            if levels is None:
                return Variation.of_number(name, self.blocks[0].start, not is_amount)
            if coding.places is not None:
                places = dict(zip(levels, coding.places.tolist(), strict=True))
                return Variation.of_dummies(name, places, self.columns)
        if is_amount:
            slopes = _derivative(at, source.number(name).astype(np.float64))
            return Variation(self.columns, [(name, Dense(slopes))])
        if not levels and source.is_categorical(name):
            levels = source.labels(name).seen().levels
        return self._differences(name, levels, at_level)

    def of_step(self, factor: Factor) -> Variation:
        def at_level(level: Any) -> Design:
            value = self._constant(level, factor.levels is not None)
            value = value if isinstance(value, Labels) else value[:, None]
            return self._design(self.source, {factor.expression: value})

        return self._differences(factor.name, factor.levels, at_level)

    def _differences(
        self, name: str, levels: list[Any] | None, at: Callable[[Any], Design]
    ) -> Variation:
        if levels is None:
            return Variation(self.columns, [(name, at(1))], at(0))
        for factor, coding in (part for block in self.blocks for part in block.parts):
            if name in (factor.column, factor.name) and coding.places is not None:
                levels = [levels[place] for place in np.argsort(coding.places)]  # Reference first.
                break
        reference, *others = levels
        return Variation(self.columns, ((f"{name}[T.{v}]", at(v)) for v in others), at(reference))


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

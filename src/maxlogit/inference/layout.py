"""A formula's terms as columns of a design, with formulaic's names and order.

Indicators stay integer codes, and runs of plain numeric columns stay in the frame's own memory.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, product
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.base import LARGE_STORED_VALUES, Design
from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.design.table import Codes, Table
from maxlogit.inference.expressions import Expression
from maxlogit.inference.factors import Coding, Factor
from maxlogit.inference.formula import Formula
from maxlogit.inference.frame import ModelFrame
from maxlogit.inference.inputs import Inputs, NewRows, Reference, TermColumns, Variation
from maxlogit.inference.scopes import scopes_of
from maxlogit.inference.source import Labels, Source
from maxlogit.models.encoding import Column, Encoding
from maxlogit.models.frames import recode
from maxlogit.solvers.rank import MOST_FACTORISED_COLUMNS

# A factor with more columns than this, crossed with numbers, is stored as a sparse matrix.
_MOST_DENSE_LEVELS = 12
# With more values, zeros included, integer codes are quicker even without the kernels.
_MOST_FILLED = 5 * LARGE_STORED_VALUES


@dataclass(frozen=True)
class Block:
    """The products of some factors' columns, the first factor's varying fastest."""

    parts: list[tuple[Factor, Coding]]
    start: int

    @cached_property
    def width(self) -> int:
        return math.prod(len(coding.names) for _, coding in self.parts)

    @property
    def names(self) -> list[str]:
        products = product(*(coding.names for _, coding in reversed(self.parts)))
        return [":".join(reversed(names)) for names in products]

    @property
    def plain_number(self) -> str | None:
        factor = self.parts[0][0]
        return factor.column if len(self.parts) == 1 and factor.levels is None else None

    def build(self, frame: ModelFrame) -> Design:
        """Multiply the factors out: indicators pick a column, and all else gives values."""
        first: Any = None
        values, steps, stride = None, np.zeros(1, np.int32), 1
        for factor, coding in self.parts:
            value = frame.value(factor)
            if isinstance(value, Labels):
                value = factor.codes(value, frame.source)
            if coding.places is not None:
                place = recode(value, coding.places)
                if first is None and stride == 1:
                    first = place
                else:
                    ahead = 0 if first is None else first
                    first = np.where(
                        (place < 0) | (ahead < 0), -1, ahead + place * np.int32(stride)
                    )
            else:
                width = len(coding.names)
                value = value[:, -width:] if coding.matrix is None else coding.matrix[value]
                if values is not None:
                    value = np.multiply(value[:, :, None], values[:, None], dtype=np.float64)
                values = value.reshape(len(value), width * len(steps))
                steps = (np.arange(width)[:, None] * stride + steps).ravel()
            stride *= len(coding.names)
        if values is None or first is None:
            return Codes(first, self.width) if values is None else Dense(values)
        present = first >= 0
        starts = np.concatenate([[0], np.cumsum(present)]) * len(steps)
        stored = (values[present].ravel(), (first[present, None] + steps).ravel(), starts)
        matrix = sparse.csr_array(stored, (len(first), self.width))
        few = self.width <= _MOST_DENSE_LEVELS * len(steps)
        return Dense(matrix.toarray()) if few else Sparse(matrix)


class Layout(Inputs):
    def __init__(self, formula: Formula, factors: dict[Expression, Factor]) -> None:
        """The factors have learnt their levels."""
        self.formula, self.factors, self.intercept = formula, factors, formula.intercept
        self.blocks: list[Block] = []
        self.terms, self.references = [], []
        spanning = {key for key, factor in factors.items() if factor.spans_intercept}
        stop = 0
        for term, scopes in scopes_of(formula.terms, spanning, formula.intercept):
            start, name = stop, ":".join(expression.text for expression in term)
            for scope in scopes:
                parts = [(factors[key], factors[key].coding(cut)) for key, cut in scope.items()]
                block = Block(parts, stop)
                stop += block.width
                _refuse_too_wide(name, block.width, stop)
                if block.width:
                    self.blocks.append(block)
                    self.references += _references(block)
            self.terms.append(
                TermColumns(name, frozenset(e.text for e in term), range(start, stop))
            )
        self.names = [name for block in self.blocks for name in block.names]

    @cached_property
    def variables(self) -> dict[str, list[Any] | None]:
        found: dict[str, list[Any] | None] = {}
        for factor in self.factors.values():
            for name in factor.variables:
                found[name] = found.get(name) or (factor.levels if factor.column else None)
        return found

    def design(self, frame: ModelFrame, blocks: Sequence[Block] | None = None) -> Design:
        parts: list[Design] = []
        blocks = self.blocks if blocks is None else blocks
        for plain, run in groupby(blocks, lambda block: block.plain_number is not None):
            if plain:
                parts.append(Dense(frame.source.numbers([str(b.plain_number) for b in run])))
            else:
                parts += [block.build(frame) for block in run]
        return side_by_side(parts, frame.source.n_rows)

    def read(self, data: Any) -> NewRows:
        source = data if isinstance(data, Source) else Source(data)
        for factor in self.factors.values():
            if factor.column and factor.levels is None and source.is_categorical(factor.column):
                source.require_numbers(factor.column)
        frame = ModelFrame(self.formula.terms, self.factors, source).complete()[0]
        frame.warn_of_extrapolation()
        positions = None if frame.source is source else frame.kept
        return NewRows(self.design(frame), positions, source.n_rows, source.index)

    def variations(self, data: Source, design: Design) -> Iterator[Variation]:
        from maxlogit.inference.variations import formula_variations

        return formula_variations(self, data)

    def to_encoding(self) -> Encoding:
        columns: list[Column] = []
        for block in self.blocks:
            factor, coding = block.parts[0]
            repeated = any(column.name == factor.column for column in columns)
            if len(block.parts) > 1 or not factor.column or coding.matrix is not None or repeated:
                name = ":".join(factor.name for factor, _ in block.parts)
                raise ValueError(
                    f"The term {name} is not a plain number or a factor with a reference level. "
                    "Compute it as a column of the data, and fit again with that column."
                )
            if factor.levels is None or coding.places is None:
                columns.append(Column(factor.column, holds=factor.holds))
            else:
                places = dict(zip(coding.places.tolist(), factor.levels, strict=True))
                base = places.pop(-1, None)
                columns.append(Column(factor.column, list(places.values()), base, strict=True))
        if not columns:
            raise ValueError("The model has no terms, only an intercept.")
        return Encoding(len(columns), columns, named=True)

    def to_state(self) -> dict[str, Any]:
        factors = [self.factors[key].to_state() for key in distinct_factors(self.formula)]
        return {"formula": self.formula.to_state(), "factors": factors}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Layout":
        formula = Formula.from_state(state["formula"])
        saved = zip(distinct_factors(formula), state["factors"], strict=True)
        return cls(formula, {key: Factor.from_state(key, factor) for key, factor in saved})


def distinct_factors(formula: Formula) -> list[Expression]:
    return list(dict.fromkeys(expression for term in formula.terms for expression in term))


def side_by_side(parts: Sequence[Design], n_rows: int) -> Design:
    """Join designs. One too small for the kernels is a single array, for few NumPy calls."""
    small = sum(part.n_stored for part in parts) <= LARGE_STORED_VALUES
    if len(parts) != 1 and small and n_rows * sum(part.shape[1] for part in parts) <= _MOST_FILLED:
        values = np.hstack([np.empty((n_rows, 0)), *(part.to_dense() for part in parts)])
        return Dense(values, compiled=False)
    if len(parts) > 1 and any(isinstance(part, Sparse) for part in parts):
        # A table would fill in the sparse part for each Hessian.
        return Sparse(Table(parts).to_sparse())
    joined: list[Design] = []
    for dense, run in groupby(parts, lambda part: isinstance(part, Dense)):
        group: list[Any] = list(run)
        joined += [Dense(_stacked([part.values for part in group]))] if dense else group
    return joined[0] if len(joined) == 1 and not isinstance(joined[0], Codes) else Table(joined)


def _stacked(arrays: list[Array]) -> Array:
    if len(arrays) == 1 and arrays[0].flags.forc:
        return arrays[0]
    out = np.empty((len(arrays[0]), sum(array.shape[1] for array in arrays)), order="F")
    return np.concatenate(arrays, axis=1, out=out)


def _references(block: Block) -> list[Reference]:
    factor, coding = block.parts[0]
    if len(block.parts) > 1 or coding.places is None or factor.levels is None:
        return []
    return [
        Reference(f"{factor.name}[{factor.levels[place]}]", block.start)
        for place in np.flatnonzero(coding.places < 0)
    ]


def _refuse_too_wide(term: str, width: int, total: int) -> None:
    if total > MOST_FACTORISED_COLUMNS:
        raise ValueError(
            f"With the {width:,} columns of {term}, the model passes the limit of "
            f"{MOST_FACTORISED_COLUMNS:,} for inference. Leave out identifiers, merge rare levels, "
            "or use LogisticRegression."
        )

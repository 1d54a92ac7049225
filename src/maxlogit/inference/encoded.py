"""An estimator's own encoding as the inputs of a fit, with the names that a formula would give."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from maxlogit.design.base import Design
from maxlogit.inference.inputs import Inputs, NewRows, Reference, TermColumns, Variation
from maxlogit.inference.record import checked
from maxlogit.inference.variations import is_indicator
from maxlogit.models.encoding import Column, Encoding
from maxlogit.models.matrices import refuse_non_finite


class Encoded(Inputs):
    def __init__(self, encoding: Encoding, intercept: bool) -> None:
        self.encoding, self.intercept = encoding, intercept
        self._columns = encoding.columns or [Column(name) for name in encoding.input_names()]
        self.names, self.terms, self.references = [], [], []
        for column in self._columns:
            start, names = len(self.names), column.coefficient_names()
            if column.levels is not None and column.base is not None:
                names[: len(column.levels)] = [f"{column.name}[T.{v}]" for v in column.levels]
                self.references.append(Reference(f"{column.name}[{column.base}]", start))
            self.names += names
            span = range(start, len(self.names))
            self.terms.append(TermColumns(column.name, frozenset([column.name]), span))

    @cached_property
    def variables(self) -> dict[str, list[Any] | None]:
        return {
            c.name: c.levels if c.base is None else [c.base, *(c.levels or [])]
            for c in self._columns
        }

    def read(self, data: Any) -> NewRows:
        design = self.encoding.transform(data)
        refuse_non_finite(design, lambda: self.names)
        return NewRows(design, None, design.shape[0], data.index if hasattr(data, "iloc") else None)

    def variations(self, data: Any, design: Design) -> Iterator[Variation]:
        for column, term in zip(self._columns, self.terms, strict=True):
            columns, levels = np.array(term.columns), self.variables[column.name]
            if levels is None:
                parts = (design.rows(slice(100)), design)
                flag = all(is_indicator(part.columns(columns[:1]).to_dense()) for part in parts)
                yield Variation.of_number(column.name, columns[0], flag)
            elif len(columns):
                places = dict(zip(levels, count(-(column.base is not None))))
                yield Variation.of_dummies(column.name, places, columns)

    def to_encoding(self) -> Encoding:
        return self.encoding

    def to_state(self) -> dict[str, Any]:
        return {"encoding": self.encoding.to_state(), "intercept": self.intercept}

    @classmethod
    def from_state(cls, state: dict[str, Any], width: int) -> "Encoded":
        encoding = Encoding.from_state(state["encoding"])
        if encoding.columns is None and encoding.n_inputs != width:
            raise ValueError("its weights do not match its columns")
        for column in encoding.columns or []:
            checked(column).level_codes  # noqa: B018  It fails on levels that are not labels.
        return cls(encoding, bool(state["intercept"]))

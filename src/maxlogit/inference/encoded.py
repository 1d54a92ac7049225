"""An estimator's own encoding as the inputs of a fit, with the names that a formula would give."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from maxlogit.design.base import Design
from maxlogit.design.dense import Dense
from maxlogit.design.table import Codes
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

    @property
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
        n = design.shape[0]
        for column, term in zip(self._columns, self.terms, strict=True):
            columns = np.array(term.columns)
            if column.levels is None:
                indicator = all(
                    is_indicator(part.columns(columns[:1]).to_dense())
                    for part in (design.rows(slice(100)), design)
                )
                before = Dense(np.zeros((n, 1))) if indicator else None
                yield Variation(column.name, columns[:1], Dense(np.ones((n, 1))), before)
                continue
            reference = 0 if column.base is None else -1
            at_reference = Codes(np.full(n, reference, np.int16), len(columns))
            for place in range(reference + 1, len(column.levels)):
                after = Codes(np.full(n, place, np.int16), len(columns))
                name = f"{column.name}[T.{column.levels[place]}]"
                yield Variation(name, columns, after, at_reference)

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

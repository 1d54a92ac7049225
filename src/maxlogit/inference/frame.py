"""The values of a formula's factors on some rows: what R calls the model frame."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.errors import warn
from maxlogit.inference.expressions import Expression
from maxlogit.inference.factors import Factor
from maxlogit.inference.formula import Term
from maxlogit.inference.source import Labels, Source
from maxlogit.models.matrices import LARGEST_VALUE


class ModelFrame:
    def __init__(
        self,
        terms: Sequence[Term],
        factors: Mapping[Expression, Factor],
        source: Source,
        given: Mapping[Expression, Labels | Array] | None = None,
    ) -> None:
        """`given` holds values that stand in for those of some factors."""
        self.terms, self.factors, self.source = terms, factors, source
        self.kept: Array | None = None
        """These rows' places in the frame that `complete` took them from."""
        self._values = dict(given or {})

    def value(self, factor: Factor) -> Labels | Array:
        if factor.expression not in self._values:
            self._values[factor.expression] = factor.read(self.source)
        return self._values[factor.expression]

    def complete(
        self, also_missing: Mapping[str, Array] | None = None
    ) -> tuple["ModelFrame", dict[str, int]]:
        """Return the rows that lack no value, and how many rows each column or term lacks."""
        self._read_numbers_in_runs()
        missing = dict(also_missing or {})
        for factor in self.factors.values():
            missing |= self._missing(factor)
        frame = self
        if missing:
            kept = np.flatnonzero(~np.logical_or.reduce(list(missing.values())))
            frame = ModelFrame(self.terms, self.factors, self.source.rows(kept))
            frame.kept = kept
            frame._read_numbers_in_runs()
        frame._refuse_infinite()
        return frame, {name: int(np.count_nonzero(rows)) for name, rows in missing.items()}

    def _is_plain_number(self, term: Term) -> bool:
        factor = self.factors[term[0]]
        plain = len(term) == 1 and term[0].is_column and factor.levels is None
        return plain and not self.source.is_categorical(factor.name)

    def _read_numbers_in_runs(self) -> None:
        """Read them as the design will, so that each is converted and checked just once."""
        for plain, run in groupby(self.terms, self._is_plain_number):
            if plain:
                self.source.numbers([term[0].text for term in run])

    def _missing(self, factor: Factor) -> dict[str, Array]:
        value = self.value(factor)
        by_column = {name: self.source.missing(name) for name in factor.variables}
        missing = {name: rows for name, rows in by_column.items() if rows is not None}
        if factor.column is None:
            undefined: Any = (
                value.codes < 0 if isinstance(value, Labels) else np.isnan(value).any(axis=1)
            )
            for rows in missing.values():
                undefined &= ~rows
            if undefined.any():
                missing[factor.name] = undefined
        return missing

    def _refuse_infinite(self) -> None:
        for factor in self.factors.values():
            value = self.value(factor)
            if isinstance(value, Labels) or (
                factor.column and self.source.is_finite(factor.column)
            ):
                continue
            huge = np.abs(value, dtype=np.float64) >= LARGEST_VALUE
            if huge.any():
                row = int(huge.any(axis=1).argmax())
                raise ValueError(
                    f"{factor.name} is infinity or too large ({value[huge][0]:g}) in row "
                    f"{self.source.position(row)}. Change or drop that row."
                )

    def warn_of_extrapolation(self) -> None:
        """Warn where a B-spline's polynomial is carried beyond its outer knots, as R does."""
        for factor in self.factors.values():
            value = self.value(factor)
            if not factor.name.startswith("bs(") or "extrapolation" in factor.name:
                continue
            # Within the knots, and only there, B-splines lie in [0, 1] and sum to at most 1.
            if np.size(value) and (
                np.min(value) < -1e-12 or np.sum(value, axis=1).max() > 1 + 1e-9
            ):
                warn(f"Some rows lie outside the range of {factor.name}, which is extrapolated.")

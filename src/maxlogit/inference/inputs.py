"""What a fit needs to know about how its data became columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.models.encoding import Encoding


@dataclass(frozen=True)
class TermColumns:
    name: str
    factors: frozenset[str]
    columns: range


@dataclass(frozen=True)
class Reference:
    """A factor's level that has no coefficient."""

    name: str
    before: int
    """The column that it would stand before."""


Values = Design | Array
"""Some columns in every row, or the one row of values that all rows share."""


@dataclass(frozen=True)
class Variation:
    """Some columns of the design when one variable changes in every row."""

    columns: Array
    after: Iterable[tuple[str, Values]]
    """By name: the columns' derivative by the variable, or their values at each other level."""
    before: Values | None = None
    """Their values at the reference level; None for a derivative."""

    @classmethod
    def of_number(cls, name: str, column: int, is_indicator: bool) -> "Variation":
        return cls(np.array([column]), [(name, np.ones(1))], np.zeros(1) if is_indicator else None)

    @classmethod
    def of_dummies(cls, name: str, places: dict[Any, int], columns: Array) -> "Variation":
        """`places` holds each level's column, or -1. The level of the lowest is the reference."""
        (reference, *others), numbers = sorted(places, key=places.__getitem__), columns - columns[0]
        after = ((f"{name}[T.{level}]", 1.0 * (numbers == places[level])) for level in others)
        return cls(columns, after, 1.0 * (numbers == places[reference]))


@dataclass(frozen=True)
class NewRows:
    design: Design
    """The complete rows."""
    positions: Array | None
    """Where they lie among all the rows; None if all are complete."""
    n_rows: int
    index: Any


class Inputs(ABC):
    names: list[str]
    """One per column of the design, which does not hold the intercept."""
    intercept: bool
    terms: list[TermColumns]
    references: list[Reference]

    @property
    @abstractmethod
    def variables(self) -> dict[str, list[Any] | None]:
        """The columns that are read, each with its levels, or None for a number."""

    @abstractmethod
    def read(self, data: Any) -> NewRows:
        """Encode new data as the training data was."""

    @abstractmethod
    def variations(self, data: Any, design: Design) -> Iterator[Variation]:
        """Vary each variable of the training data, for marginal effects."""

    @abstractmethod
    def to_encoding(self) -> Encoding:
        """Return an estimator's encoding with the same columns, or say why there is none."""

    @abstractmethod
    def to_state(self) -> dict[str, Any]: ...

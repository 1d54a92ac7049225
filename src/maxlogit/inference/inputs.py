"""What a fit needs to know about how its data became columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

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


@dataclass(frozen=True)
class Variation:
    """Some columns of the design when one variable changes in every row."""

    name: str
    columns: Array
    after: Design
    """The columns' derivative by the variable, or their values at its new level."""
    before: Design | None = None
    """Their values at the reference level; None for a derivative."""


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

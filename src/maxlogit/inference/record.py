"""The plain facts about a fit, which are saved with it."""

from dataclasses import dataclass, field, fields
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

Record = TypeVar("Record")
Label = str | int | float

GIVEN_AS_ARRAY = ""
"""Stands in a `Setup` for the name of a column that was given as an array."""


@dataclass(frozen=True)
class Setup:
    """What was modelled, and how."""

    response: str
    classes: list[Label]
    """Of two classes, the last is the event."""
    base: int = 0
    """The place of the class that has no coefficients."""
    event_reason: str = "the last in sorted order"
    cov: str = "model"
    firth: bool = False
    weights: str | None = None
    frequency: str | None = None
    cluster: str | None = None
    group: str | None = None
    offset: list[str] | None = None
    """One name per score."""


@dataclass(frozen=True)
class LeftOut:
    """The rows that a fit did not use."""

    incomplete: int = 0
    missing: dict[str, int] = field(default_factory=dict)
    """How many rows lack each column. One row may lack several."""
    zero_weight: int = 0
    sets_without_event: int = 0
    sets_of_only_events: int = 0
    rows_in_those_sets: int = 0


@dataclass(frozen=True)
class Totals:
    """Sums over the rows. A loss is a negative log-likelihood without binomial coefficients."""

    n: int
    """Observations, with each count and trial as one."""
    n_rows: int
    weight: float
    """Of all the rows, or of all the sets."""
    loss: float
    null_loss: float
    saturated_loss: float = 0.0
    log_binomials: float = 0.0
    log_det: float | None = None
    """Of the information, in Firth's fit."""
    n_sets: int | None = None
    n_groups: int | None = None
    """The sets, each as often as its frequency."""
    n_events: int | None = None
    """In the sets of a conditional fit."""
    n_clusters: int | None = None
    converged: bool = True
    separating: list[str] = field(default_factory=list)
    """A smallest set of columns that separates, and others that do so alone."""
    n_separated: int = 0
    """Rows that are predicted perfectly, or for which a class is ruled out."""


def checked(record: Record) -> Record:
    """Return a dataclass that was built from a file, if its fields have their declared types."""
    for each in fields(record):  # type: ignore[arg-type]
        if not _is_a(getattr(record, each.name), each.type):
            raise ValueError(f"its {each.name!r} is of the wrong kind")
    return record


def _is_a(value: Any, kind: Any) -> bool:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return any(_is_a(value, part) for part in parts)
    if origin is None:
        return kind is Any or isinstance(value, int | float if kind is float else kind)
    if not isinstance(value, origin):
        return False
    return all(_is_a(item, parts[-1]) for item in (value.values() if origin is dict else value))

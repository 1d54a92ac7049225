"""What a user may say about a file and about a fit. Each field has a like-named flag."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any

SOLVER_OPTIONS = ("solver", "tol", "max_iter", "verbose")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Options:
    """A field at its default was not given. One that was given is used or refused."""

    def given(self, names: Collection[str] | None = None) -> dict[str, Any]:
        return {
            field.name: value
            for field in fields(self)
            if (value := getattr(self, field.name)) is not field.default
            and value != ()
            and (names is None or field.name in names)
        }

    def refuse(self, names: Collection[str], subject: str) -> None:
        for name in self.given(names):
            raise ValueError(f"{flag(name)} does not apply to {subject}.")

    def allow_only(self, names: Collection[str], subject: str) -> None:
        self.refuse(self.given().keys() - set(names), subject)


@dataclass(frozen=True, kw_only=True)
class FileOptions(Options):
    """How a file is written. What is not given is found from the file."""

    encoding: str | None = None
    format: str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None


@dataclass(frozen=True, kw_only=True)
class ColumnOptions(Options):
    """Which part each column of a table plays."""

    target: str | None = None
    formula: str | None = None
    text: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    exact_labels: bool = False
    weights: str | None = None
    frequency: str | None = None
    offset: str | None = None
    cluster: str | None = None
    group: str | None = None


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    """Which model to fit, and how."""

    event: str | None = None
    missing: str | None = None
    threshold: float | str | None = None
    no_intercept: bool = False
    # Inference.
    base: str | None = None
    firth: bool = False
    cov: str | None = None
    profile: bool = False
    # Penalties.
    C: float | None = None
    l1_ratio: float | None = None
    cv: int | None = None
    rule: str | None = None
    scoring: str | None = None
    standardize: bool = False
    class_weight: str | None = None
    # Maximum entropy.
    cutoff: int | None = None
    pairs: str | None = None
    tag_column: str | None = None
    # The solver.
    solver: str | None = None
    tol: float | None = None
    max_iter: int | None = None
    learning_rate: float | None = None
    memory: str | None = None
    verbose: bool = False


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(Options):
    """What a user may say when applying a model. Most name a column."""

    target: str | None = None
    text: str | None = None
    weights: str | None = None
    offset: str | None = None
    keep: Sequence[str] = ()
    threshold: float | None = None

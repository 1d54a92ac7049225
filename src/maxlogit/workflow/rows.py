"""A batch of new data on its way to a model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from maxlogit.arrays import Array


@dataclass
class Rows:
    """Consecutive rows of a file."""

    numbers: Array
    """Where each stands in the file."""
    features: Any
    """Of the rows that are `usable`, as `offset` is."""
    problems: dict[int, str] = field(default_factory=dict)
    """Why a row, given by its place here, can have no prediction."""
    offset: Array | None = None
    outcomes: Array | None = None
    """Class numbers, `MISSING` or `UNSEEN`; or, as floats, each row's share of events."""
    weights: Array | None = None
    carried: dict[str, Any] = field(default_factory=dict)

    @property
    def usable(self) -> Array:
        return usable_rows(len(self.numbers), self.problems)


def usable_rows(n_rows: int, problems: dict[int, str]) -> Array:
    usable = np.ones(n_rows, bool)
    usable[list(problems)] = False
    return usable

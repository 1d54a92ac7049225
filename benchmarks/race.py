"""What a race is made of: inputs, entrants, and a check on their answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from benchmarks.clock import Clock


class Skip(Exception):
    """Raised, with the reason, by a race or an entrant that cannot run here."""


@dataclass(frozen=True)
class Entrant:
    """One library with one solver.

    `run(inputs, clock)` does the timed work inside `with clock:` and returns its answer. If
    `tolerances` gives a first guess and the tightest value to search, `run` also takes `tol=`.
    """

    name: str
    run: Callable[..., Any]
    tolerances: tuple[float, float] | None = None


def relative_excess(values: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The gap for objectives."""
    return (values - best) / np.abs(best)


def absolute_excess(values: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The gap for error rates."""
    return values - best


def own_size(values: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The gap for a check that already gives the distance from the right answer."""
    return np.abs(values)


@dataclass(frozen=True)
class Race:
    """A workload, and what makes a time on it count.

    `load(data_folder)` builds the inputs. `check(inputs, answer)` gives one or more numbers, lower
    being better; a time counts if no number's `gap` from the best known is above `allowed`.
    `size(inputs)` is the number of bytes that our extra memory is compared with.
    """

    name: str
    target: float
    load: Callable[[Path], Any]
    ours: Callable[[Any, Clock], Any]
    peers: Sequence[Entrant]
    check: Callable[[Any, Any], ArrayLike]
    gap: Callable[[np.ndarray, np.ndarray], np.ndarray] = relative_excess
    allowed: float = 1e-6
    size: Callable[[Any], int] | None = None

    def worst_gap(self, values: ArrayLike, best: ArrayLike) -> float:
        return float(np.max(self.gap(np.asarray(values), np.asarray(best))))

    def accepts(self, values: ArrayLike | None, best: ArrayLike | None) -> bool:
        return values is not None and self.worst_gap(values, best) <= self.allowed

"""What a solver is: a rule that proposes the next step."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point

DEFAULT_TOL = 1e-6


@dataclass(frozen=True)
class Settings:
    solver: str = "auto"
    tol: float = DEFAULT_TOL
    """The objective ends within this share of its minimum, and scores within 100 times it."""
    max_iter: int | None = None
    """None takes the solver's own limit."""
    learning_rate: float | None = None
    seed: int = 0
    report: Callable[[int, float, float], None] | None = None
    """Called with each iteration's number, objective and gradient norm."""
    slack: float = 0.0
    """A share of the objective too small to matter, where only the objective is promised."""


@dataclass(frozen=True)
class Proposal:
    step: Array
    decrement: float
    """How fast the objective falls along the step: -gradient . step when it is smooth."""
    gap: float = 0.0
    """The method's own bound on how far the objective can still fall, if it has one."""
    score_error: float | None = None
    """Its bound on what is left in any score after the step. If given, it decides."""

    @classmethod
    def along(cls, point: Point, step: Array) -> "Proposal":
        return cls(step, -float(np.vdot(point.gradient, step)))


@dataclass(frozen=True)
class Step:
    """A step that was taken."""

    old: Point
    new: Point
    decrement: float
    score_change: float
    overshot: bool
    """Whether the line search had to cut it by more than half."""

    @property
    def secant(self) -> tuple[Array, Array]:
        """The change of the coefficients, and of the gradient."""
        return self.new.coef - self.old.coef, self.new.gradient - self.old.gradient


class Method(ABC):
    searches: bool = True
    """Whether a line search may shorten or lengthen the step."""

    second_order: ClassVar[bool] = True
    """Whether the step estimates the whole way to the optimum. If not, a Newton step checks it."""

    def __init__(self, objective: Objective, settings: Settings) -> None:
        self.objective = objective
        self.settings = settings

    @abstractmethod
    def propose(self, point: Point) -> Proposal: ...

    def retargeted(self, objective: Objective) -> "Method":
        """Return the method for another penalty on the same likelihood, keeping what it can."""
        return type(self)(objective, self.settings)

    def observe(self, step: Step) -> None:  # noqa: B027
        """Learn from the step that was taken."""

    def recover(self) -> bool:
        """After a useless step, fall back on something safer; False if nothing is left."""
        return False

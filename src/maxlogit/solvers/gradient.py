"""Gradient descent."""

import numpy as np

from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Method, Proposal, Settings, Step
from maxlogit.solvers.metrics.kinds import Diagonal


class GradientDescent(Method):
    """w <- w - eta * gradient, on the summed loss.

    Given a `learning_rate`, that is eta and this is the textbook method. Otherwise the gradient
    is taken in standardised columns, and a line search starts from the step of Barzilai and
    Borwein (1988), IMA J. Numer. Anal. 8(1).
    """

    second_order = False

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self.searches = settings.learning_rate is None
        self._rate = settings.learning_rate or 1.0
        self._scaling: Diagonal | None = None
        self._steps = 0

    def propose(self, point: Point) -> Proposal:
        if not self.searches:
            return Proposal.along(point, -self._rate * point.gradient)
        if self._scaling is None or self._steps.bit_count() == 1:
            curvature = self.objective.likelihood.curvature(point.scores)
            self._scaling = Diagonal(self.objective, point, curvature)
        return Proposal.along(point, -self._rate * self._scaling.solve(point.gradient))

    def observe(self, step: Step) -> None:
        self._steps += 1
        if self._scaling is not None:
            turn = step.new.gradient - step.old.gradient
            bend = np.vdot(step.new.coef - step.old.coef, turn)
            size = np.vdot(turn, self._scaling.solve(turn))
            self._rate = float(bend / size) if bend > 0 and size > 0 else 1.0

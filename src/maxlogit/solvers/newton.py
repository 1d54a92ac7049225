"""Newton's method, with the step found by factorisation or by conjugate gradients."""

from collections.abc import Callable

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Method, Proposal, Settings, Step
from maxlogit.solvers.metrics.kinds import Metric
from maxlogit.solvers.metrics.ladder import Ladder


class Newton(Method):
    """step = -H^-1 gradient, with the exact Hessian."""

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self._ladder = Ladder(objective, settings.seed, exact=True)

    def propose(self, point: Point) -> Proposal:
        step = self._ladder.build(point).solve(-point.gradient)
        decrement = -float(np.vdot(point.gradient, step))
        return Proposal(self.objective.balance(step), decrement, decrement)

    def observe(self, step: Step) -> None:
        self._ladder.observe(step)


class NewtonCG(Method):
    """Newton's step from Hessian products alone, solved more exactly as the optimum nears."""

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self._ladder = Ladder(objective, settings.seed, tol=settings.tol)
        self._metric: Metric | None = None
        self._passes = 0
        self.precision = 0.5

    def propose(self, point: Point) -> Proposal:
        objective = self.objective
        curvature = objective.likelihood.curvature(point.scores)
        if self._metric is None or self._ladder.is_due(point.value):
            self._metric = self._ladder.build(point, curvature)
        self._passes = 0

        def product(step: Array) -> Array:
            self._passes += 1
            return objective.masked(curvature.product(step) + objective.penalty.ridge * step)

        step = conjugate_gradients(product, self._metric.solve, -point.gradient, self.precision)
        decrement = -float(np.vdot(point.gradient, step))
        self.precision = min(0.5, max(0.05, (abs(decrement) / max(point.value, 1e-300)) ** 0.15))
        gap = self._metric.gap(point.gradient, decrement)
        return Proposal(objective.balance(step), decrement, gap)

    def observe(self, step: Step) -> None:
        self._ladder.observe(step, self._passes)

    def recover(self) -> bool:
        self._metric = None
        return self._ladder.retry()


def conjugate_gradients(
    product: Callable[[Array], Array],
    precondition: Callable[[Array], Array],
    target: Array,
    precision: float,
    most_steps: int = 250,
) -> Array:
    """Solve product(x) = target, until a step gains under `precision` times the average step.

    Source of that rule: Nash and Sofer (1990), Oper. Res. Lett. 9(4).
    """
    solution, residual = np.zeros_like(target), target.copy()
    direction = precondition(residual)
    size, gained = np.vdot(residual, direction), 0.0
    for count in range(1, most_steps + 1):
        image = product(direction)
        bend = np.vdot(direction, image)
        if not (bend > 0 and size > 0):
            return direction if count == 1 else solution
        length = size / bend
        solution += length * direction
        residual -= length * image
        gained += length * size
        if count * length * size < precision * gained:
            break
        scaled = precondition(residual)
        size, previous = np.vdot(residual, scaled), size
        direction *= size / previous
        direction += scaled
    return solution

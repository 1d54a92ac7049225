"""Newton's method, with the step found by factorisation or by conjugate gradients."""

from collections.abc import Callable

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.ladder import Ladder
from maxlogit.solvers.method import Method, Proposal, Settings


class Newton(Method):
    """step = -H^-1 gradient, with the exact Hessian."""

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self._ladder = Ladder(objective, settings.seed, exact=True)

    def propose(self, point: Point) -> Proposal:
        step = self._ladder.build(point).solve(-point.gradient)
        decrement = -float(np.vdot(point.gradient, step))
        return Proposal(self.objective.balance(step), decrement, decrement)


class NewtonCG(Method):
    """Newton's step from Hessian products alone, solved more exactly as the optimum nears."""

    def __init__(self, objective: Objective, settings: Settings) -> None:
        super().__init__(objective, settings)
        self._ladder = Ladder(objective, settings.seed)
        self._spent = 0.0
        self.precision = 0.5

    def propose(self, point: Point) -> Proposal:
        objective = self.objective
        if self._spent > 2 * self._ladder.next_cost:
            self._ladder.climb()
            self._spent = 0.0
        curvature = objective.likelihood.curvature(point.scores)
        metric = self._ladder.build(point, curvature)

        def product(step: Array) -> Array:
            self._spent += objective.likelihood.pass_cost
            return objective.masked(curvature.product(step) + objective.penalty.ridge * step)

        step = conjugate_gradients(product, metric.solve, -point.gradient, self.precision)
        decrement = -float(np.vdot(point.gradient, step))
        self.precision = min(0.5, max(0.02, (abs(decrement) / max(point.value, 1e-300)) ** 0.25))
        return Proposal(objective.balance(step), decrement, metric.gap(point.gradient, decrement))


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

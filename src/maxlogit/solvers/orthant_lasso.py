"""The proximal Newton step by conjugate gradients with the signs held, then cut at zero.

It needs only Hessian products, so it suits big sparse data. Nearly dependent columns defeat it.
Source: Keskar, Nocedal, Oztoprak and Waechter (2016), Optim. Methods Softw. 31(3).
"""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Step
from maxlogit.solvers.metrics import Diagonal
from maxlogit.solvers.newton import conjugate_gradients


class OrthantLasso:
    def __init__(self, objective: Objective, seed: int) -> None:
        self._metric: Diagonal | None = None
        self._steps, self._overshot = 0, False

    def step(self, objective: Objective, point: Point) -> Array:
        penalty, coef = objective.penalty, point.coef
        likelihood = objective.likelihood
        curvature = likelihood.curvature(
            likelihood.guarded(point.scores) if self._overshot else point.scores
        )
        self._steps += 1
        if self._metric is None or self._overshot or self._steps < 4 or self._steps % 3 == 0:
            self._metric = Diagonal(objective, point, curvature)
        metric = self._metric
        descent = -penalty.steepest(coef, point.gradient)
        loose = descent != 0
        loose[-1] = objective.movable[-1]

        def product(step: Array) -> Array:
            return (curvature.product(step) + penalty.ridge * step) * loose

        step = conjugate_gradients(product, lambda r: metric.solve(r, loose), descent, 0.5, 50)
        new = penalty.clip(coef + step)
        if penalty.lasso is not None:
            side = np.where(coef == 0, descent, coef)
            new *= (new * side > 0) | (penalty.lasso == 0)
        return metric.recentred(step, new - coef)

    def observe(self, objective: Objective, step: Step) -> None:
        self._overshot = step.overshot

    def recover(self) -> bool:
        return False

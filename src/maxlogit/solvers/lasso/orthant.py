"""The proximal Newton step by conjugate gradients with the signs held, then cut at zero.

It needs only Hessian products, so it suits wide sparse data. Nearly dependent columns slow it.
Source: Keskar, Nocedal, Oztoprak and Waechter (2016), Optim. Methods Softw. 31(3).
"""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.method import Settings, Step
from maxlogit.solvers.metrics.kinds import Diagonal
from maxlogit.solvers.newton import conjugate_gradients

_MOST_CORRECTIONS = 2
_LEAST_ENTERING, _ENTERING_SHARE = 100, 0.2


class OrthantLasso:
    doubt = 20.0

    def __init__(self, objective: Objective, settings: Settings) -> None:
        self._metric: Diagonal | None = None
        self._steps, self._overshot = 0, False
        self._precision = 0.5
        self._damping = 0.03
        """A share of the diagonal, added so that steps do not run far past zero."""

    def step(self, objective: Objective, point: Point) -> Array:
        penalty, coef, likelihood = objective.penalty, point.coef, objective.likelihood
        curvature = likelihood.curvature(
            likelihood.guarded(point.scores) if self._overshot else point.scores
        )
        self._steps += 1
        if self._metric is None or self._overshot or self._steps < 4 or self._steps % 3 == 0:
            self._metric = Diagonal(objective, point, curvature)
        metric = self._metric
        descent = -penalty.steepest(coef, point.gradient)
        loose, side = _loose(objective, coef, descent, metric), np.where(coef == 0, descent, coef)
        stiffness = penalty.ridge + np.vstack([self._damping * metric.squares, 0 * coef[-1]])

        def product(step: Array) -> Array:
            return (curvature.product(step) + stiffness * step) * loose

        step, residual = np.zeros_like(coef), descent * loose
        for corrections in range(_MOST_CORRECTIONS + 1):
            step += conjugate_gradients(
                product, lambda r: metric.solve(r, loose), residual, self._precision, 100
            )
            new = penalty.clip(coef + step)
            if penalty.lasso is not None:
                new *= (new * side > 0) | (penalty.lasso == 0)
            cut = new - (coef + step)
            lost = np.vdot(cut[:-1] ** 2, metric.squares) / max(np.vdot(descent, step), 1e-300)
            step = metric.recentred(step, new - coef)
            if not corrections:
                self._damping *= 3 if lost > 1 else 1 / 4 if lost < 0.3 else 1
            if lost < 0.1 or corrections == _MOST_CORRECTIONS:
                break
            # Much was cut, so the others must make up for it.
            loose[cut != 0] = False
            residual = descent * loose - product(step)
        return step

    def observe(self, objective: Objective, step: Step) -> None:
        self._overshot = step.overshot
        # The steps must be surer if the fit is slow, as flat directions then hide what is left.
        late = self._steps > 6 and step.decrement < 1e-4 * step.new.value
        self._precision = 0.1 if late else 0.5

    def recover(self) -> bool:
        self._damping, self._metric = max(30 * self._damping, 0.01), None
        return self._damping < 10


def _loose(objective: Objective, coef: Array, descent: Array, metric: Diagonal) -> Array:
    """Mark what may move. Of the zeros, only those that promise most: all at once would clash."""
    loose = descent != 0
    loose[-1] = objective.movable[-1]
    urge = np.where(coef[:-1] == 0, descent[:-1] ** 2, 0.0) / metric.squares
    waiting = urge[urge > 0]
    room = max(_LEAST_ENTERING, int(np.count_nonzero(coef)), int(_ENTERING_SHARE * len(waiting)))
    if len(waiting) > room and objective.penalty.lasso is not None:
        loose[:-1] &= (urge == 0) | (urge >= np.partition(waiting, -room)[-room])
    return loose

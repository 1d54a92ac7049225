"""Quasi-Newton steps on the working copy, with no history and the barest line search."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from maxlogit.arrays import Array
from maxlogit.objective.links import Labels, Link
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers.small.plan import Plan
from maxlogit.solvers.small.steppers import UnreliableError

_MOST_STEPS, _MOST_CUTS = 150, 20
# Single precision cannot place the scores more closely, and below the second may be just noise.
_SINGLE_PRECISION_ERROR, _NOISY_CHANGE = 5e-7, 1e-4
_SINGLE_PRECISION_TANGENT = 3e-3
# A Newton step that moves no score further than this is sure to lower the objective.
_SAFE_CHANGE = 1.0
_MOST_STRETCH = 1.8


class Trip(NamedTuple):
    step: Array
    length: float
    """A bound on how far it moves any score."""
    left: float
    """An estimate of how far any score will then be from the optimum's."""


class Walk:
    def __init__(self, objective: Objective, plan: Plan, dtype: type[np.floating]) -> None:
        family = objective.likelihood.family
        self.dtype, self._cost = dtype, plan.measuring_cost
        self._labels = Labels(family.target, family.weight, family.n_scores, dtype)
        self._columns = plan.columns(objective, dtype)
        self._stepper = plan.stepper(objective, self._columns)
        self._place_of_largest = blas.isamax if dtype is np.float32 else blas.idamax
        self._drift = self._age = math.inf
        self._aim_at(objective)

    def retarget(self, objective: Objective) -> None:
        self._stepper.retarget(objective)
        self._aim_at(objective)

    def _aim_at(self, objective: Objective) -> None:
        self._penalty, self._free = objective.penalty, objective.free
        self._ridge = objective.penalty.ridge.T.astype(self.dtype)
        self._changes: list[float] = []

    def run(self, point: Point, wanted: float, near: float) -> Trip:
        """Step until the scores are within `wanted`; from afar, only until they are `near`."""
        columns, stepper, ridge, dtype = self._columns, self._stepper, self._ridge, self.dtype
        gradient = point.gradient.T.copy()
        gradient[:, :-1] -= gradient[:, -1:] * columns.centre
        # Beside a lasso the gradient does not shrink, and its small changes need all the digits.
        gradient = gradient.astype(dtype if self._penalty.lasso is None else np.float64)
        scores = point.scores.T.astype(dtype, order="C")
        coef, link, value = point.coef.T.copy(), None, point.value
        near = max(near, _SINGLE_PRECISION_ERROR) if dtype is np.float32 else near
        tangent_reach = _SINGLE_PRECISION_TANGENT if dtype is np.float32 else math.sqrt(wanted)
        length, stretch = 0.0, 1.0
        for _ in range(_MOST_STEPS):
            if (
                self._age >= 0.7 * self._cost
                and self._drift > min(0.15, 0.015 * self._cost) * self._cost
            ):
                link = link or self._labels.at(scores)
                stepper.measure(link)
                self._drift = self._age = 0.0
            step = stepper.step(gradient, coef)
            if stretch > 1:
                step *= self._stretches(coef, step, stretch)
            change = columns.scores(step.astype(dtype, copy=False))
            size = abs(change.item(self._place_of_largest(change.ravel())))
            left, length = self._way_left(size), length + size
            # A short way is taken on the tangent, which needs no precision in the scores.
            on_tangent, bent = length < tangent_reach, length**2 / 2
            if on_tangent:
                done, left = left < max(wanted, bent), left + bent
            else:
                done = left < wanted or min(left, size / 3) < near or self._is_noise()
            if done:
                move = np.ascontiguousarray((coef + step).T) - point.coef
                move[-1] -= columns.centre.dot(move[:-1])
                return Trip(move, length, left + length * stepper.rounding)
            if on_tangent:
                link = link or self._labels.at(scores)
                new = gradient + columns.totals(link.curve(change)) + ridge * step
                coef += step
            else:
                link, value = self._advance(scores, change, coef, step, value, size)
                new = columns.totals(link.residual) + ridge * coef
            new = new.astype(gradient.dtype, copy=False)
            if self._free is not None:
                new *= self._free.T
            if self._cost > 1 and (
                not stepper.exact or (self._drift > 0.01 and size > _NOISY_CHANGE)
            ):
                stepper.learn(step, new - gradient)
            far = stepper.exact and size > _SAFE_CHANGE
            stretch = self._next_stretch(stretch, coef, step, gradient, new) if far else 1.0
            gradient = new
        raise UnreliableError

    def _advance(
        self, scores: Array, change: Array, coef: Array, step: Array, value: float, size: float
    ) -> tuple[Link, float]:
        """Move the scores and coefficients in place, cutting the step if it is too long."""
        for _ in range(_MOST_CUTS):
            scores += change
            coef += step
            link = self._labels.at(scores)
            if size <= _SAFE_CHANGE:
                return link, value
            if (new := link.loss() + self._penalty.value(coef.T)) <= value * (1 + 1e-5):
                return link, new
            scores -= change
            coef -= step
            change /= 3
            step /= 3
        raise UnreliableError

    def _next_stretch(self, last: float, coef: Array, step: Array, old: Array, new: Array) -> float:
        """Far out, Newton's steps fall short: lengthen the next by what was left of the slope."""
        lasso = self._penalty.lasso
        kinks = 0.0 if lasso is None else np.vdot(lasso.T * np.sign(coef), step)
        remaining = float((np.vdot(new, step) + kinks) / (np.vdot(old, step) + kinks))
        return min(_MOST_STRETCH, last * (1 + 1.5 * remaining)) if remaining > 0.1 else 1.0

    def _stretches(self, coef: Array, step: Array, stretch: float) -> Array | float:
        if self._penalty.lasso is None:
            return stretch
        return np.where(coef * (coef + stretch * step) < 0, 1.0, stretch)

    def _way_left(self, size: float) -> float:
        """Note a step's largest change of a score, and estimate what will be left after it."""
        if not size < math.inf:
            raise UnreliableError
        self._drift += size
        self._age += 1
        self._changes = changes = [*self._changes[-2:], size + 1e-300]
        share = math.inf
        if len(changes) == 3:
            ratio = min(0.9, max(changes[2] / changes[1], changes[1] / changes[0]))
            share = 2 * ratio / (1 - ratio)
        if self._stepper.exact and self._drift < 1:
            # No row's curvature has changed by a larger share than its score has moved.
            share = min(share, self._drift)
        return size and size * (share + self._stepper.rounding)

    def _is_noise(self) -> bool:
        *earlier, last = self._changes
        noise = max(3 * self._stepper.rounding, _NOISY_CHANGE * (self.dtype is np.float32))
        return noise > last > min(earlier, default=1.0) / 2

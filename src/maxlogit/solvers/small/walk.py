"""Quasi-Newton steps on the working copy, with no history and the barest line search."""

import math
from dataclasses import dataclass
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


@dataclass(slots=True)
class _Place:
    coef: Array
    scores: Array
    gradient: Array
    link: Link | None


class Walk:
    def __init__(self, objective: Objective, plan: Plan, dtype: type[np.floating]) -> None:
        family = objective.likelihood.family
        self.dtype, self._cost = dtype, plan.measuring_cost
        self._labels = Labels(family.target, family.weight, family.n_scores, dtype)
        self._columns = plan.columns(objective, dtype)
        self._stepper = plan.stepper(objective, self._columns)
        self._place_of_largest = blas.isamax if dtype is np.float32 else blas.idamax
        self._stale_drift = min(0.15, 0.015 * self._cost) * self._cost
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
        columns, stepper, single = self._columns, self._stepper, self.dtype is np.float32
        here, length, stretch = self._start_at(point), 0.0, 1.0
        near = max(near, _SINGLE_PRECISION_ERROR) if single else near
        tangent_reach = _SINGLE_PRECISION_TANGENT if single else math.sqrt(wanted)
        for _ in range(_MOST_STEPS):
            if self._age >= 0.7 * self._cost and self._drift > self._stale_drift:
                stepper.measure(self._link(here))
                self._drift = self._age = 0.0
            step = stepper.step(here.gradient, here.coef)
            if stretch > 1:
                step *= self._stretches(here.coef, step, stretch)
            change = columns.scores(step.astype(self.dtype, copy=False))
            size = abs(change.item(self._place_of_largest(change.ravel())))
            left, length = self._way_left(size), length + size
            # A short way is taken on the tangent, which needs no precision in the scores.
            if on_tangent := length < tangent_reach:
                done, left = left < max(wanted, length**2 / 2), left + length**2 / 2
            else:
                done = left < wanted or min(left, size / 3) < near or self._is_noise()
            if done:
                move = np.ascontiguousarray((here.coef + step).T) - point.coef
                move[-1] -= columns.centre.dot(move[:-1])
                return Trip(move, length, left + length * stepper.rounding())
            if on_tangent:
                new, stretch = self._along_tangent(here, step, change), 1.0
            elif size <= _SAFE_CHANGE:
                new, stretch = self._advanced(here, step, change), 1.0
            else:
                new, remaining = self._searched(here, step, change)
                # Far out, Newton's steps fall short: lengthen the next by the slope that was left.
                short = stepper.exact and remaining > 0.1
                stretch = min(_MOST_STRETCH, stretch * (1 + 1.5 * remaining)) if short else 1.0
            audible = self._drift > 0.01 and size > _NOISY_CHANGE
            if self._cost > 1 and (audible or not stepper.exact):
                stepper.learn(step, new.gradient - here.gradient)
            here = new
        raise UnreliableError

    def _start_at(self, point: Point) -> _Place:
        gradient = point.gradient.T.copy()
        gradient[:, :-1] -= gradient[:, -1:] * self._columns.centre
        # Beside a lasso the gradient does not shrink, and its small changes need all the digits.
        gradient = gradient.astype(self.dtype if self._penalty.lasso is None else np.float64)
        return _Place(point.coef.T, point.scores.T.astype(self.dtype, order="C"), gradient, None)

    def _link(self, place: _Place) -> Link:
        place.link = place.link or self._labels.at(place.scores)
        return place.link

    def _masked(self, gradient: Array, like: Array) -> Array:
        gradient = gradient.astype(like.dtype, copy=False)
        return gradient if self._free is None else gradient * self._free.T

    def _along_tangent(self, here: _Place, step: Array, change: Array) -> _Place:
        turn = self._columns.totals(self._link(here).curve(change)) + self._ridge * step
        gradient = self._masked(here.gradient + turn, here.gradient)
        return _Place(here.coef + step, here.scores, gradient, here.link)

    def _advanced(self, here: _Place, step: Array, change: Array) -> _Place:
        coef, scores = here.coef + step, here.scores + change
        link = self._labels.at(scores)
        gradient = self._columns.totals(link.residual) + self._ridge * coef
        return _Place(coef, scores, self._masked(gradient, here.gradient), link)

    def _searched(self, here: _Place, step: Array, change: Array) -> tuple[_Place, float]:
        """Cut the step, in place, until it lowers the objective. Give the share of slope left."""
        lasso = self._penalty.lasso
        for _ in range(_MOST_CUTS):
            new = self._advanced(here, step, change)
            kinks = 0.0 if lasso is None else np.vdot(lasso.T * np.sign(new.coef), step)
            slope = np.vdot(new.gradient, step) + kinks
            # A convex function that is still falling has fallen, and its values are not needed.
            if slope <= 0 or self._value(new) <= self._value(here) * (1 + 1e-5):
                return new, float(slope / (np.vdot(here.gradient, step) + kinks))
            change /= 3
            step /= 3
        raise UnreliableError

    def _value(self, place: _Place) -> float:
        return self._link(place).loss() + self._penalty.value(place.coef.T)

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
        if size > _SAFE_CHANGE:
            return math.inf
        share = math.inf
        if len(changes) == 3:
            ratio = min(0.9, max(changes[2] / changes[1], changes[1] / changes[0]))
            share = 2 * ratio / (1 - ratio)
        if self._stepper.exact and self._drift < 1:
            # No row's curvature has changed by a larger share than its score has moved.
            share = min(share, self._drift)
        return size and size * (share + self._stepper.rounding())

    def _is_noise(self) -> bool:
        *earlier, last = self._changes
        if last > _SAFE_CHANGE:
            return False
        noise = max(3 * self._stepper.rounding(), _NOISY_CHANGE * (self.dtype is np.float32))
        return noise > last > min(earlier, default=1.0) / 2

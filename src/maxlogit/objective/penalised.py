"""What a solver minimises: a likelihood, a penalty, and which coefficients may move."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from maxlogit.arrays import Array
from maxlogit.objective.likelihood import Likelihood


@dataclass(frozen=True)
class Penalty:
    """sum_j ridge_j / 2 * w_j^2 + lasso_j * |w_j|, with lower_j <= w_j <= upper_j.

    Each is a column of p + 1 numbers, shared by the classes; the last is the intercept's.
    Another kind of penalty is a subclass, with its entry in `solvers.lasso.proximal.WAYS`.
    """

    ridge: Array
    lasso: Array | None = None
    lower: Array | None = None
    upper: Array | None = None

    @classmethod
    def elastic_net(
        cls, n_columns: int, C: float, l1_ratio: float = 0.0, factor: Array | float = 1.0
    ) -> "Penalty":
        """Return scikit-learn's penalty, divided by C so that the likelihood stands as it is."""
        strength = np.zeros((n_columns + 1, 1))
        strength[:-1, 0] = factor / C
        lasso = strength * l1_ratio if l1_ratio > 0 and strength.any() else None
        return cls(strength * (1 - l1_ratio), lasso)

    @property
    def smooth(self) -> bool:
        return self.lasso is None and self.lower is None and self.upper is None

    @cached_property
    def unpenalised(self) -> Array:
        """Which rows of the coefficients no penalty covers."""
        return (self.ridge if self.lasso is None else self.ridge + self.lasso)[:, 0] == 0

    def value(self, coef: Array) -> float:
        value = np.vdot(self.ridge * coef, coef) / 2
        return float(value if self.lasso is None else value + self.lasso.T.dot(np.abs(coef)).sum())

    def clip(self, coef: Array) -> Array:
        """Return the nearest coefficients within the bounds."""
        if self.lower is None and self.upper is None:
            return coef
        return np.clip(coef, self.lower, self.upper)

    def scaled(self, factor: float) -> "Penalty":
        lasso = None if self.lasso is None or not factor else self.lasso * factor
        return replace(self, ridge=self.ridge * factor, lasso=lasso)

    def on_rows(self, rows: Array) -> "Penalty":
        parts = (self.lasso, self.lower, self.upper)
        return Penalty(self.ridge[rows], *(None if part is None else part[rows] for part in parts))

    def decrement(self, coef: Array, gradient: Array, step: Array) -> float:
        """Return the fall along `step` of the smooth part's tangent plus the lasso term."""
        if self.lasso is None:
            return -float(np.vdot(gradient, step))
        # Written so that nothing cancels: |new| - |coef| = sign * step - (|coef| - sign * coef).
        sign = np.sign(coef + step)
        crossing = self.lasso * (np.abs(coef) - sign * coef)
        return float(crossing.sum() - np.vdot(gradient + self.lasso * sign, step))

    def slope(self, coef: Array, gradient: Array, step: Array) -> float:
        """Return the objective's derivative along `step`, on arriving at `coef`."""
        if self.lasso is not None:
            gradient = gradient + self.lasso * np.where(coef == 0, -np.sign(step), np.sign(coef))
        return float(np.vdot(gradient, step))

    def steepest(self, coef: Array, gradient: Array) -> Array:
        """Return the shortest subgradient, which is zero at the optimum and only there."""
        if self.lasso is not None:
            shrunk = gradient - np.clip(gradient, -self.lasso, self.lasso)
            gradient = np.where(coef == 0, shrunk, gradient + self.lasso * np.sign(coef))
        if self.lower is not None:
            gradient = np.where(coef <= self.lower, np.minimum(gradient, 0), gradient)
        if self.upper is not None:
            gradient = np.where(coef >= self.upper, np.maximum(gradient, 0), gradient)
        return gradient


@dataclass(frozen=True)
class Point:
    """The objective at some coefficients. The gradient leaves out the lasso term."""

    coef: Array
    value: float
    gradient: Array
    loss: float
    scores: Array = field(repr=False)


@dataclass(frozen=True)
class Objective:
    """`free` marks the coefficients that may move; the others keep their starting values.

    That one mask serves a missing intercept, a base class, observed pairs, dependent columns
    and profile likelihoods. None frees them all.
    """

    likelihood: Likelihood
    penalty: Penalty
    free: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.likelihood.shape

    def evaluate(self, coef: Array) -> Point:
        return self.point(coef, *self.likelihood.evaluate(coef))

    def point(self, coef: Array, loss: float, gradient: Array, scores: Array) -> Point:
        """Add the penalty to the likelihood's own value and gradient, which it takes over."""
        gradient += self.penalty.ridge * coef
        return Point(
            coef, float(loss + self.penalty.value(coef)), self.masked(gradient), loss, scores
        )

    def repenalised(self, point: Point, earlier: "Objective") -> Point:
        """Return the point of an objective that differs only in penalty, without a pass."""
        gradient = point.gradient - earlier.penalty.ridge * point.coef
        return self.point(point.coef, point.loss, gradient, point.scores)

    def on_columns(self, columns: Array) -> "Objective":
        """Return the objective with every other column's coefficients at zero."""
        old, rows = self.likelihood, np.append(columns, self.shape[0] - 1)
        likelihood = Likelihood(old.design.columns(columns), old.family, old.offset)
        free = None if self.free is None else self.free[rows]
        return Objective(likelihood, self.penalty.on_rows(rows), free)

    def coordinate_terms(self, coef: Array) -> Array:
        """Return for each coefficient its value, lasso weight, and least and greatest move."""
        penalty, terms = self.penalty, np.empty((*coef.shape, 4))
        terms[..., 0] = coef
        terms[..., 1] = 0.0 if penalty.lasso is None else penalty.lasso
        terms[..., 2] = -np.inf if penalty.lower is None else penalty.lower - coef
        terms[..., 3] = np.inf if penalty.upper is None else penalty.upper - coef
        if self.free is not None:
            terms[~self.free, 2:] = 0.0
        return terms

    def masked(self, values: Array) -> Array:
        """Zero, in place, the entries of coefficients that may not move."""
        if self.free is not None:
            values *= self.free
        return values

    def holding(self, fixed: Array) -> "Objective":
        """Return the objective with the coefficients marked in `fixed` held as well."""
        return replace(self, free=self.movable & ~fixed)

    @cached_property
    def movable(self) -> Array:
        """`free` as a full array."""
        return np.ones(self.shape, bool) if self.free is None else self.free

    @cached_property
    def has_intercept(self) -> bool:
        """Whether every class that can move can move its intercept, so columns can be centred."""
        return self.free is None or bool((self.free[-1] | ~self.free.any(axis=0)).all())

    @cached_property
    def shiftable(self) -> Array:
        """Which rows can be shifted for all classes at once, leaving the likelihood as it is.

        At the optimum such rows sum to zero over the classes, or may be made to.
        """
        if self.shape[1] == 1:
            return np.zeros(self.shape[0], bool)
        lasso = self.penalty.lasso
        return self.unconfined if lasso is None else self.unconfined & (lasso[:, 0] == 0)

    @cached_property
    def unconfined(self) -> Array:
        """Which rows are free and unbounded in every class."""
        rows: Array = np.logical_and.reduce(self.movable, axis=1)
        for bound in (self.penalty.lower, self.penalty.upper):
            if bound is not None:
                rows &= np.isinf(bound[:, 0])
        return rows

    def balance(self, coef: Array) -> Array:
        """Shift, in place, each shiftable row to sum to zero."""
        n_scores = self.shape[1]
        if n_scores > 1:
            coef -= (coef @ np.full(n_scores, 1 / n_scores) * self.shiftable)[:, None]
        return coef

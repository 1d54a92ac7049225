"""Running the solver asked for: from a good start, on one penalty or along a path."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.objective.penalised import Objective, Point
from maxlogit.objective.summed import Summed
from maxlogit.solvers import dual_ascent, row_space, starts
from maxlogit.solvers.descent import Solution, descend
from maxlogit.solvers.history import History
from maxlogit.solvers.lasso import screening
from maxlogit.solvers.lasso.proximal import ProximalNewton, carries_ridges
from maxlogit.solvers.method import Method, Settings
from maxlogit.solvers.registry import AUTO, choose
from maxlogit.solvers.small.method import SmallNewton
from maxlogit.solvers.small.plan import plan_for
from maxlogit.solvers.stopping import Accuracy

# A sample's own error is about its coefficients per row, so more accuracy would be wasted.
_SAMPLE_GAP = 0.3
# On a cluster each step on the sample is a round, and the last one or two are not worth theirs.
_REMOTE_SLACK, _MOST_REMOTE_GAP = 200, 0.05
_SAMPLE_ITERATIONS = 25
# A user who allows fewer iterations is counting them, and gets no uncounted ones.
_COUNTED_ITERATIONS = 50

Kept = TypeVar("Kept")


class NotFiniteError(ValueError):
    """The data hold NaN, infinity or values whose squares overflow. Callers say where."""


def minimise(
    objective: Objective,
    settings: Settings,
    start: Array | Point | None = None,
    is_separated: Callable[[Point], bool] | None = None,
) -> Solution:
    """Minimise the objective. Coefficients that are not free stay at `start`, or at zero."""
    with pool.threads(), np.errstate(all="ignore"):
        return next(_Series([objective], settings, is_separated).solutions(start))


def minimise_path(
    objectives: Sequence[Objective], settings: Settings, keep: Callable[[Solution], Kept]
) -> list[Kept]:
    """Minimise objectives that differ only in their penalties, each from the last one's optimum."""
    with pool.threads(), np.errstate(all="ignore"):
        return [keep(solution) for solution in _Series(objectives, settings).solutions(None)]


class _Series:
    """Fits of one likelihood under one or more penalties."""

    def __init__(
        self,
        objectives: Sequence[Objective],
        settings: Settings,
        is_separated: Callable[[Point], bool] | None = None,
    ) -> None:
        self._objectives, self._settings = objectives, settings
        self._solver, self._method = choose(objectives[0], settings)
        self._accuracy = Accuracy.of(objectives[0], settings.tol)
        self._max_iter = self._solver.max_iter if settings.max_iter is None else settings.max_iter
        self._takes_shortcuts = not self._solver.from_zero and self._max_iter >= _COUNTED_ITERATIONS
        alone = len(objectives) == 1
        self._screens = screening.applies(objectives[0], alone)
        self._shrinks = self._takes_shortcuts and row_space.suits(objectives[0])
        self._is_separated = None if self._screens else is_separated
        # A single fit keeps one history over all its working sets.
        whole = not (self._screens or self._shrinks)
        self._history = History(settings, with_coefs=whole) if alone else None

    def settle_for(self, accuracy: Accuracy, max_iter: int) -> None:
        self._accuracy, self._max_iter = accuracy, max_iter

    def solutions(self, start: Array | Point | None) -> Iterator[Solution]:
        objectives, accuracy = self._objectives, self._accuracy
        if self._screens:
            point = self._first_point(objectives[0], start, shortcut=False)
            return screening.screened(objectives, point, accuracy, self._in_turn)
        if self._shrinks and start is None:
            return row_space.shrunk(objectives, accuracy, self._in_turn)
        return self._in_turn(objectives, start, accuracy)

    def _first_point(
        self, objective: Objective, start: Array | Point | None, shortcut: bool
    ) -> Point:
        if start is None and self._solver.from_zero:
            start = np.zeros(objective.shape)
        if start is None:
            start = _best_start(objective, self._settings, shortcut)
        point = start if isinstance(start, Point) else objective.evaluate(start)
        # The first pass doubles as the check of X, which would otherwise cost a pass of its own.
        if not math.isfinite(point.value + np.vdot(point.gradient, point.gradient)):
            raise NotFiniteError("The data hold NaN, infinity or values beyond 1e150. Remove them.")
        return point

    def _method_for(self, objective: Objective, accuracy: Accuracy) -> Method:
        settings, kind = self._settings, self._method
        if accuracy.wanted_score == np.inf:
            settings = replace(settings, slack=accuracy.gap)

        def general(objective: Objective) -> Method:
            # An explicit Hessian carries over to the next penalty; a factorised one cannot.
            carried = self._history is None and kind is AUTO.smooth and carries_ridges(objective)
            return (ProximalNewton if carried else kind)(objective, settings)

        # Whoever watches the iterations, or names a method, gets that method's own.
        bare = self._takes_shortcuts and settings.report is None
        if bare and kind in (AUTO.smooth, AUTO.nonsmooth) and (plan := plan_for(objective)):
            return SmallNewton(objective, settings, accuracy, plan, general)
        return general(objective)

    def _in_turn(
        self, objectives: Sequence[Objective], start: Array | Point | None, accuracy: Accuracy
    ) -> Iterator[Solution]:
        point = self._first_point(objectives[0], start, self._takes_shortcuts)
        method = self._method_for(objectives[0], accuracy)
        for objective in objectives:
            if objective is not method.objective:
                point = objective.repenalised(point, method.objective)
                method = method.retargeted(objective)
            solution = self._solve(method, point, accuracy)
            point = solution.point
            yield solution

    def _solve(self, method: Method, point: Point, accuracy: Accuracy) -> Solution:
        objective, settings, max_iter = method.objective, self._settings, self._max_iter
        history = self._history or History(settings, with_coefs=False)
        if self._takes_shortcuts and dual_ascent.suits(objective):
            history.record(objective, point)  # The whole ascent counts as one iteration.
            wanted = min(accuracy.gap / 4, accuracy.wanted_score**2 / 1e4)
            coef, gap = dual_ascent.ascend(objective, settings, wanted)
            point = min(objective.evaluate(coef), point, key=lambda candidate: candidate.value)
            if gap <= wanted and accuracy.wanted_score == np.inf:
                history.record(objective, point)
                return Solution(point.coef, "converged", gap, point, history)
        solution = descend(method, point, accuracy, max_iter, history, self._is_separated)
        cut_short = not solution.converged or history.n_iter >= max_iter
        if self._solver.finisher is None or not cut_short or settings.max_iter is not None:
            return solution
        finisher, limit = self._solver.finisher(objective, settings), max_iter + AUTO.max_iter
        return descend(finisher, solution.point, accuracy, limit, history, self._is_separated)


def _best_start(objective: Objective, settings: Settings, shortcut: bool) -> Point:
    """Return the base rates or, with `shortcut`, the fit of a sample if that saves time."""
    base, base_loss = starts.base_rates(objective)
    sample = starts.sampled(objective, settings.seed) if shortcut else None
    if sample is None:
        return starts.base_point(objective, base, base_loss)
    gap = _SAMPLE_GAP * base.size / sample.likelihood.n_rows
    if isinstance(sample.likelihood, Summed):
        gap = max(gap, min(_REMOTE_SLACK * gap, _MOST_REMOTE_GAP))
    series = _Series([sample], Settings(seed=settings.seed, tol=max(gap, 1e-3)))
    series.settle_for(Accuracy(gap, np.inf, np.inf), _SAMPLE_ITERATIONS)
    point = objective.evaluate(next(series.solutions(None)).coef)
    if point.value <= base_loss < np.inf:
        return point
    # Outliers that a sample missed can make its fit worse than none.
    plain = objective.evaluate(base)
    return point if point.value < plain.value else plain

"""Running the solver asked for: from a good start, on one penalty or along a path."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.objective.penalised import Objective, Point
from maxlogit.objective.summed import Summed
from maxlogit.solvers import dual_ascent, row_space, screening, starts
from maxlogit.solvers.descent import Solution, descend
from maxlogit.solvers.history import History
from maxlogit.solvers.method import Method, Settings
from maxlogit.solvers.proximal import ProximalNewton, carries_hessian
from maxlogit.solvers.quasi_newton import RefreshedNewton
from maxlogit.solvers.registry import AUTO, choose
from maxlogit.solvers.stopping import Accuracy

# A sample's own error is about its coefficients per row, so more accuracy would be wasted.
_SAMPLE_GAP = 0.3
# On a cluster each step on the sample is a round, and the last one or two are not worth theirs.
_REMOTE_SLACK, _MOST_REMOTE_GAP = 200, 0.05
_SAMPLE_ITERATIONS = 25
# Enough for a working set that is known to be incomplete.
_ROUGH = Accuracy(3e-3, np.inf, np.inf)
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
        self._screens = screening.applies(objectives[0])
        self._is_separated = None if self._screens else is_separated
        # A single fit keeps one history over all its working sets.
        alone = len(objectives) == 1
        self._history = History(settings, with_coefs=not self._screens) if alone else None

    def settle_for(self, accuracy: Accuracy, max_iter: int) -> None:
        self._accuracy, self._max_iter = accuracy, max_iter

    def solutions(self, start: Array | Point | None) -> Iterator[Solution]:
        first = self._objectives[0]
        if start is None:
            start = np.zeros(first.shape) if self._solver.from_zero else self._best_start(first)
        point = start if isinstance(start, Point) else first.evaluate(start)
        # The first pass doubles as the check of X, which would otherwise cost a pass of its own.
        if not np.isfinite(point.value + np.vdot(point.gradient, point.gradient)):
            raise NotFiniteError("The data hold NaN, infinity or values beyond 1e150. Remove them.")
        if self._screens:
            return screening.screened(self._objectives, point, self._in_turn)
        return self._in_turn(self._objectives, point, False)

    def _best_start(self, objective: Objective) -> Point:
        base, base_loss = starts.base_rates(objective)
        shortcut = self._takes_shortcuts and not self._screens
        rough = _rough_fit(objective, self._settings, base) if shortcut else None
        if rough is None:
            return objective.evaluate(base)
        point = objective.evaluate(rough)
        if point.value <= base_loss < np.inf:
            return point
        # Outliers that a sample missed can make its fit worse than none.
        plain = objective.evaluate(base)
        return point if point.value < plain.value else plain

    def _in_turn(
        self, objectives: Sequence[Objective], start: Array | Point, rough: bool
    ) -> Iterator[Solution]:
        first, kind = objectives[0], self._method
        # An explicit Hessian carries over from one penalty to the next; a factorised one cannot.
        if self._history is None and kind is RefreshedNewton and carries_hessian(first):
            kind = ProximalNewton
        point = start if isinstance(start, Point) else first.evaluate(start)
        method = kind(first, self._settings)
        for objective in objectives:
            if objective is not method.objective:
                point = objective.repenalised(point, method.objective)
                method = method.retargeted(objective)
            solution = self._solve(method, point, _ROUGH if rough else self._accuracy)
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


def _rough_fit(objective: Objective, settings: Settings, base: Array) -> Array | None:
    """Fit a cheaper stand-in for the problem, if it has one."""
    if (sample := starts.sampled(objective, settings.seed)) is not None:
        gap = _SAMPLE_GAP * base.size / sample.likelihood.n_rows
        if isinstance(sample.likelihood, Summed):
            gap = max(gap, min(_REMOTE_SLACK * gap, _MOST_REMOTE_GAP))
        quietly = Settings(seed=settings.seed, tol=max(gap, 1e-3))
        series = _Series([sample], quietly)
        series.settle_for(Accuracy(gap, np.inf, np.inf), _SAMPLE_ITERATIONS)
        return next(series.solutions(None)).coef
    if row_space.suits(objective):
        closely = Settings(seed=settings.seed, tol=settings.tol / 100)
        return row_space.fit(objective, lambda smaller: minimise(smaller, closely).coef)
    if (
        settings.solver == "auto"
        and settings.report is None
        and starts.is_small_and_plain(objective)
    ):
        return starts.single_precision_fit(objective, base)
    return None

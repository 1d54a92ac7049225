"""The table of solvers, and `minimise`, which runs the one asked for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.objective.penalised import Objective, Point
from maxlogit.solvers import dual_ascent, row_space, screening, starts
from maxlogit.solvers.descent import Solution, descend
from maxlogit.solvers.gradient import GradientDescent
from maxlogit.solvers.history import History
from maxlogit.solvers.ladder import MOST_MATRIX_ENTRIES
from maxlogit.solvers.method import Method, Settings
from maxlogit.solvers.newton import Newton, NewtonCG
from maxlogit.solvers.proximal import ProximalNewton, carries_hessian
from maxlogit.solvers.quasi_newton import BFGS, LBFGS, RefreshedNewton
from maxlogit.solvers.scaling import GIS, IIS
from maxlogit.solvers.stopping import Accuracy


@dataclass(frozen=True)
class Solver:
    smooth: type[Method]
    """The method for a ridge or no penalty."""
    nonsmooth: type[Method] | None = None
    """The method for a lasso penalty or bounds, if there is one."""
    start: Literal["zero", "base rates", "best"] = "base rates"
    """The best start comes from a sample or from dual ascent, where either applies."""
    max_iter: int = 2000
    most_coefficients: float = np.inf
    finisher: type[Method] | None = None
    """What completes a fit that the solver's own limit cut short. The user's limit is final."""


_AUTO = Solver(RefreshedNewton, ProximalNewton, start="best")
_NEWTON = Solver(
    Newton, ProximalNewton, start="best", max_iter=200, most_coefficients=MOST_MATRIX_ENTRIES**0.5
)
SOLVERS = {
    "auto": _AUTO,
    "gd": Solver(GradientDescent, start="zero", max_iter=20_000),
    "newton": _NEWTON,
    "newton-cg": Solver(NewtonCG, ProximalNewton, start="best", max_iter=500),
    "bfgs": Solver(BFGS, ProximalNewton, start="best"),
    "lbfgs": Solver(LBFGS, ProximalNewton, start="best"),
    "gis": Solver(GIS, start="zero", max_iter=1000, finisher=RefreshedNewton),
    "iis": Solver(IIS, start="zero", max_iter=1000, finisher=RefreshedNewton),
    # scikit-learn's other names.
    "newton-cholesky": _NEWTON,
    "liblinear": _AUTO,
    "sag": _AUTO,
    "saga": _AUTO,
}

# A sample's own error is about its coefficients per row, so more accuracy would be wasted.
_SAMPLE_GAP = 0.3
_SAMPLE_ITERATIONS = 25
# Enough for a working set that is known to be incomplete.
_ROUGH = Accuracy(3e-3, np.inf, np.inf)

Kept = TypeVar("Kept")


def minimise(
    objective: Objective,
    settings: Settings,
    start: Array | Point | None = None,
    is_separated: Callable[[Point], bool] | None = None,
) -> Solution:
    """Minimise the objective. Coefficients that are not free stay at `start`, or at zero."""
    with pool.threads(), np.errstate(all="ignore"):
        return next(_minimise_each([objective], settings, start, is_separated))


def minimise_path(
    objectives: Sequence[Objective], settings: Settings, keep: Callable[[Solution], Kept]
) -> list[Kept]:
    """Minimise objectives that differ only in their penalties, each from the last one's optimum."""
    with pool.threads(), np.errstate(all="ignore"):
        return [keep(solution) for solution in _minimise_each(objectives, settings, None, None)]


def _minimise_each(
    objectives: Sequence[Objective],
    settings: Settings,
    start: Array | Point | None,
    is_separated: Callable[[Point], bool] | None,
) -> Iterator[Solution]:
    first = objectives[0]
    solver, _ = choose(first, settings)
    accuracy, screens = Accuracy.of(first, settings.tol), screening.applies(first)
    max_iter = solver.max_iter if settings.max_iter is None else settings.max_iter
    history = History(settings, with_coefs=not screens)
    point = _first_point(
        first, settings, replace(solver, start="base rates") if screens else solver, start
    )

    def run(some: Sequence[Objective], start: Array | Point, rough: bool) -> Iterator[Solution]:
        point = start if isinstance(start, Point) else some[0].evaluate(start)
        method = _method(some[0], settings, along_path=len(objectives) > 1)
        for objective in some:
            if objective is not method.objective:
                point = objective.repenalised(point, method.objective)
                method = method.retargeted(objective)
            record = history if len(objectives) == 1 else History(settings, with_coefs=False)
            solution = None
            if solver.start == "best" and max_iter >= 50 and dual_ascent.suits(objective):
                point, solution = _ascend(objective, settings, accuracy, point, record)
            wanted = _ROUGH if rough else accuracy
            check = None if screens else is_separated
            solution = solution or descend(method, point, wanted, max_iter, record, check)
            cut_short = not solution.converged or record.n_iter >= max_iter
            if solver.finisher and cut_short and settings.max_iter is None:
                finisher, limit = solver.finisher(objective, settings), max_iter + _AUTO.max_iter
                solution = descend(finisher, solution.point, wanted, limit, record, check)
            point = solution.point
            yield solution

    return screening.screened(objectives, point, run) if screens else run(objectives, point, False)


def _method(objective: Objective, settings: Settings, along_path: bool) -> Method:
    method = choose(objective, settings)[1]
    # An explicit Hessian carries over from one penalty to the next, which a factorised one cannot.
    if along_path and method is RefreshedNewton and carries_hessian(objective):
        method = ProximalNewton
    return method(objective, settings)


def _ascend(
    objective: Objective, settings: Settings, accuracy: Accuracy, point: Point, history: History
) -> tuple[Point, Solution | None]:
    """Improve a point by dual ascent, which counts as one iteration and may end the fit."""
    history.record(objective, point)
    wanted = min(accuracy.gap / 4, accuracy.wanted_score**2 / 1e4)
    coef, gap = dual_ascent.ascend(objective, settings, wanted)
    point = min(objective.evaluate(coef), point, key=lambda candidate: candidate.value)
    if gap > wanted or accuracy.wanted_score < np.inf:
        return point, None
    history.record(objective, point)
    return point, Solution(point.coef, "converged", gap, point, history)


def choose(objective: Objective, settings: Settings) -> tuple[Solver, type[Method]]:
    name = settings.solver
    if name not in SOLVERS:
        raise ValueError(f"solver={name!r} is unknown. Choose one of {', '.join(SOLVERS)}.")
    solver = SOLVERS[name]
    method = solver.smooth if objective.penalty.smooth else solver.nonsmooth
    if method is None:
        raise ValueError(f"solver={name!r} cannot fit an L1 penalty or bounds. Use solver='auto'.")
    if settings.learning_rate is not None and name != "gd":
        raise ValueError(f"learning_rate applies only to solver='gd', not to solver={name!r}.")
    if (size := objective.shape[0] * objective.shape[1]) > solver.most_coefficients:
        raise ValueError(
            f"solver={name!r} holds the whole Hessian, and takes at most "
            f"{solver.most_coefficients:,.0f} coefficients; this model has {size:,}. "
            "Use solver='auto' or 'newton-cg'."
        )
    return solver, method


class NotFiniteError(ValueError):
    """The data hold NaN, infinity or values whose squares overflow. Callers say where."""


def _first_point(
    objective: Objective, settings: Settings, solver: Solver, start: Array | Point | None
) -> Point:
    if isinstance(start, Point):
        point = start
    elif start is not None:
        point = objective.evaluate(start)
    elif solver.start == "zero":
        point = objective.evaluate(np.zeros(objective.shape))
    else:
        point = _informed_start(objective, settings, solver.start == "best")
    # The first pass doubles as the check of X, which would otherwise cost a pass of its own.
    if not np.isfinite(point.value + np.vdot(point.gradient, point.gradient)):
        raise NotFiniteError("The data hold NaN, infinity or values beyond 1e150. Remove them.")
    return point


def _informed_start(objective: Objective, settings: Settings, may_sample: bool) -> Point:
    coef, base_loss = starts.base_rates(objective)
    sample = starts.sampled(objective, settings.seed) if may_sample else None
    if sample is not None:
        rough = _fit_sample(sample, settings)
    elif may_sample and (settings.max_iter or 50) >= 50 and row_space.suits(objective):
        inner = replace(settings, solver="auto", report=None, tol=settings.tol / 100)
        rough = row_space.fit(objective, lambda smaller: minimise(smaller, inner).coef)
    elif (
        may_sample and settings.solver == "auto" and starts.is_small_and_plain(objective, settings)
    ):
        rough = starts.single_precision_fit(objective, coef)
    else:
        return objective.evaluate(coef)
    del sample
    point = objective.evaluate(rough)
    if point.value <= base_loss < np.inf:
        return point
    # Outliers that the sample missed can make its fit worse than none.
    plain = objective.evaluate(coef)
    return point if point.value < plain.value else plain


def _fit_sample(sample: Objective, settings: Settings) -> Array:
    gap = _SAMPLE_GAP * sample.shape[0] * sample.shape[1] / sample.likelihood.n_rows
    quietly = replace(settings, solver="auto", report=None, tol=max(gap, 1e-3))
    method, point = _method(sample, quietly, False), _first_point(sample, quietly, _AUTO, None)
    accuracy = Accuracy(gap, np.inf, np.inf)
    return descend(method, point, accuracy, _SAMPLE_ITERATIONS, History(quietly)).coef

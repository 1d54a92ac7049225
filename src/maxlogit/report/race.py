"""The textbook solvers, run on one objective from one start."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.errors import listing
from maxlogit.kernels import pool
from maxlogit.models.fitting import LinearFit
from maxlogit.models.options import build_objective, check_choice, check_number
from maxlogit.models.training import read_training
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.descent import descend
from maxlogit.solvers.history import History
from maxlogit.solvers.method import DEFAULT_TOL, Settings
from maxlogit.solvers.registry import choose
from maxlogit.solvers.stopping import Accuracy

if TYPE_CHECKING:
    from pandas import DataFrame

TITLES = {
    "gd": "Gradient descent",
    "newton": "Newton",
    "bfgs": "BFGS",
    "lbfgs": "L-BFGS",
    "gis": "GIS",
    "iis": "IIS",
    "newton-cg": "Newton-CG",
}
TEXTBOOK_SOLVERS = ("gd", "newton", "bfgs", "lbfgs", "gis", "iis")
_NEED_NONNEGATIVE = {"gis", "iis"}
_MOST_FILLED_VALUES = 50_000_000
_ENDINGS = {"max_iter": "iteration limit"}


@dataclass(frozen=True)
class Run:
    solver: str
    loss: Array
    """The penalised, summed loss at the start and after each iteration."""
    time: Array
    """Seconds since the start, for the same entries."""
    ending: str

    @property
    def title(self) -> str:
        return TITLES[self.solver]


@dataclass(frozen=True)
class Race:
    runs: list[Run]
    minimum: float
    model: LinearFit
    """The default solver's fit of the same objective."""
    notes: list[str]
    """Sentences on shifted columns, and on solvers that could not take part."""
    X: Any
    y: Any

    def gap(self, loss: Array) -> Array:
        """Return the distance above the minimum, relative to it (or to one, if it is less)."""
        return (loss - self.minimum) / max(self.minimum, 1.0)

    def results(self) -> dict[str, dict[str, Any]]:
        return {
            run.solver: {
                "iterations": len(run.loss) - 1,
                "seconds": run.time[-1],
                "loss": run.loss[-1],
                "gap": self.gap(run.loss)[-1],
                "ending": run.ending,
            }
            for run in self.runs
        }

    def table(self) -> "DataFrame":
        """Return each solver's iterations, seconds, final loss, gap and ending."""
        from pandas import DataFrame

        return DataFrame.from_dict(self.results(), orient="index").rename_axis("solver")

    def report(self, path: str | os.PathLike[str], *, notes: Sequence[str] = ()) -> None:
        """Write the table and the plots as one self-contained HTML page."""
        from maxlogit.report.race_page import write_race

        write_race(self, path, notes)


def race_solvers(
    X: Any,
    y: Any,
    *,
    solvers: Sequence[str] = TEXTBOOK_SOLVERS,
    C: float = 1.0,
    learning_rate: float | None = None,
    max_iter: int = 1000,
    seconds: float = 5.0,
    missing: str = "error",
    sample_weight: Any = None,
    progress: Callable[[str], None] | None = None,
) -> Race:
    """Run each solver on one ridge logistic regression, from zero weights.

    A solver ends when it converges, after `max_iter` iterations, or with the first iteration that
    ends past `seconds`. `learning_rate` fixes the step of "gd". `progress` is called with each
    solver's name as it starts.
    """
    solvers = _checked(solvers, learning_rate, max_iter, seconds)
    model = LinearFit(C=C, missing=missing).fit(X, y, sample_weight)
    training = read_training(model, X, y, sample_weight, None, np.inf > C)
    objective = build_objective(model, training.likelihood, training.encoding, C, 0.0)
    shifted, notes = None, list[str]()
    if _NEED_NONNEGATIVE.intersection(solvers):
        shifted, notes = _nonnegative(objective, training.encoding.coefficient_names)
    if "gd" in solvers and learning_rate is None:
        notes.append(
            "Gradient descent works on standardised columns and searches for each step. "
            "Give a learning rate for the textbook's fixed step."
        )
    if {"bfgs", "lbfgs"}.intersection(solvers):
        notes.append("BFGS and L-BFGS start from an estimate of the curvature, not the identity.")
    runs = []
    with pool.threads(), np.errstate(all="ignore"):
        minimum = objective.evaluate(np.vstack([model.coef_.T, model.intercept_])).value
        for solver in solvers:
            problem = shifted if solver in _NEED_NONNEGATIVE else objective
            if problem is None:
                continue
            settings = Settings(solver, learning_rate=learning_rate if solver == "gd" else None)
            try:
                choose(problem, settings)
            except ValueError as error:
                notes.append(f"{TITLES[solver]} did not take part: {error}")
                continue
            if progress is not None:
                progress(solver)
            _run(problem, settings, 2, seconds / 5)  # so that no solver is charged for compiling
            runs.append(_run(problem, settings, max_iter, seconds))
    if not runs:
        raise ValueError(" ".join(notes))
    minimum = min(minimum, *(run.loss.min() for run in runs))
    return Race(runs, float(minimum), model, notes, X, y)


def _checked(
    solvers: Sequence[str], learning_rate: float | None, max_iter: int, seconds: float
) -> list[str]:
    names = list(dict.fromkeys([solvers] if isinstance(solvers, str) else solvers))
    for name in names or [""]:
        check_choice("A solver", name, tuple(TITLES))
    check_number("max_iter", max_iter, 1)
    check_number("seconds", seconds, 0, above=True)
    if learning_rate is not None:
        check_number("learning_rate", learning_rate, 0, above=True)
        if "gd" not in names:
            raise ValueError("learning_rate applies only to 'gd', which is not among the solvers.")
    return names


class _OutOfTime(Exception):
    pass


def _run(objective: Objective, settings: Settings, max_iter: int, seconds: float) -> Run:
    deadline = perf_counter() + seconds

    def watch(iteration: int, loss: float, gradient_norm: float) -> None:
        if iteration and perf_counter() > deadline:
            raise _OutOfTime

    history, ending = History(replace(settings, report=watch)), "time limit"
    start = objective.evaluate(np.zeros(objective.shape))
    method = choose(objective, settings)[1](objective, settings)
    with suppress(_OutOfTime):
        stop = descend(method, start, Accuracy.of(objective, DEFAULT_TOL), max_iter, history).stop
        ending = _ENDINGS.get(stop, stop)
    record = history.to_dict()
    return Run(settings.solver, record["objective"], record["time"], ending)


def _nonnegative(
    objective: Objective, names: Callable[[], list[str]]
) -> tuple[Objective | None, list[str]]:
    """Shift each column with negative values to start at zero.

    w . x + b = w . (x - m) + (b + w . m), and the intercept is unpenalised. So the shifted problem
    has the same slopes, the same predictions, the same loss at zero and the same minimum.
    """
    likelihood = objective.likelihood
    design, n = likelihood.design, likelihood.n_rows
    values: Any = design.to_dense() if isinstance(design, Dense) else design.to_sparse()
    least = values.min(axis=0)
    least = np.minimum(least.toarray() if sparse.issparse(least) else least, 0)
    negative = np.flatnonzero(least)
    if not len(negative):
        return objective, []
    if isinstance(design, Dense):
        design = Dense(values - least)
    elif n * len(negative) <= _MOST_FILLED_VALUES:
        shifts = sparse.csr_array(np.ones((n, 1))) @ sparse.csr_array(least[None, :])
        design = Sparse((values - shifts).sorted_indices())
    else:
        return None, [
            "GIS and IIS did not take part: they need nonnegative features, and shifting the "
            f"{len(negative):,} sparse columns with negative values would fill in every zero."
        ]
    all_names = names()
    columns = listing((repr(all_names[j]) for j in negative), len(negative), 5)
    note = (
        f"GIS and IIS need nonnegative features, so they got {columns} shifted to start at "
        "zero. The intercept absorbs the shift: the slopes, predictions and minimum are the same."
    )
    return replace(objective, likelihood=Likelihood(design, likelihood.family)), [note]

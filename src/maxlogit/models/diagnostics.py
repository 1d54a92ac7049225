"""Telling the user how a fit went."""

import math
import sys
from collections.abc import Callable, Sequence
from time import perf_counter

from maxlogit.errors import DependentColumnsWarning, SeparationWarning, listing, warn
from maxlogit.solvers.checked import Outcome
from maxlogit.solvers.descent import Solution
from maxlogit.solvers.separation import Separation

_SECONDS_BETWEEN_LINES = 0.5


def progress_printer(verbose: int) -> Callable[[int, float, float], None] | None:
    """Return what prints progress to standard error: twice a second, or every iteration at 2."""
    started, printed = perf_counter(), -math.inf

    def report(iteration: int, objective: float, gradient_norm: float) -> None:
        nonlocal printed
        now = perf_counter()
        if verbose > 1 or now - printed > _SECONDS_BETWEEN_LINES:
            printed = now
            print(
                f"iteration {iteration:<5} objective {objective:<16.10g} "
                f"gradient {gradient_norm:<10.3g} {now - started:.2f} s",
                file=sys.stderr,
            )

    return report if verbose else None


def warn_about(
    outcome: Outcome,
    names: Callable[[], Sequence[str]],
    remedy: str = "Use a finite C, or maxlogit.logit(..., firth=True).",
) -> None:
    """Warn of dependent columns, separation or stopping short. `names` is called only then."""
    if outcome.dependent:
        warn(describe_dependence(outcome, names()), DependentColumnsWarning)
    if outcome.separation is not None:
        warn(f"{describe_separation(outcome.separation, names())} {remedy}", SeparationWarning)
    else:
        warn_if_short(outcome.solution)


def warn_if_short(solution: Solution) -> None:
    if solution.converged:
        return
    from sklearn.exceptions import ConvergenceWarning

    count = solution.history.n_iter
    if solution.stop == "diverged":
        message = (
            f"The fit diverged after {count} iterations. Lower learning_rate, or leave it out."
        )
    else:
        remedy = (
            "Raise max_iter, or use solver='auto'."
            if solution.stop == "max_iter"
            else "Rounding stops further progress: rescale or remove nearly dependent columns."
        )
        message = (
            f"The fit did not converge in {count} iterations: the objective is about a relative "
            f"{solution.gap:.1e} above its minimum. {remedy}"
        )
    warn(message, ConvergenceWarning)


def describe_separation(separation: Separation, names: Sequence[str]) -> str:
    def quoted(columns: Sequence[int]) -> str:
        return listing((repr(names[j]) for j in columns), len(columns))

    subject = quoted(separation.columns)
    if len(separation.columns) == 1:
        subject = f"{subject} predicts"
    else:
        subject = f"{subject}{'' if separation.minimal else ' (perhaps fewer)'} together predict"
    text = f"Separation: {subject} some rows perfectly, so the best weights are infinite."
    if separation.alternatives:
        text += f" So does each of {quoted(separation.alternatives)}."
    return text


def describe_dependence(outcome: Outcome, names: Sequence[str]) -> str:
    def describe(column: int, parts: list[int]) -> str:
        labels = ("the intercept" if j == len(names) else repr(names[j]) for j in parts)
        made_of = f"made of {listing(labels, len(parts), 5)}" if parts else "carries nothing"
        return f"{names[column]!r} ({made_of})"

    dependent = outcome.dependent
    held = not outcome.objective.movable[next(iter(dependent))].any()
    columns = listing(map(describe, dependent, dependent.values()), len(dependent))
    return (
        f"Dependent columns: {columns}. "
        f"Their weights {'are held at zero' if held else 'are not unique'}; predictions are "
        "unaffected. Drop them, or use a finite C."
    )

"""The report's sections on tuning and convergence."""

from typing import Any

import numpy as np

from maxlogit.report import text
from maxlogit.report.blocks import FULL, Block, Facts, Plot, Section
from maxlogit.report.plots import fitting as plots


def tuning_section(model: Any) -> Section:
    if not hasattr(model, "scores_"):
        return Section("Tuning", [])
    curve = Plot(
        "Cross-validation curve",
        lambda ax: plots.cross_validation(model, ax=ax),
        "The band is one standard error. These scores chose C, so the best of them flatters it.",
        FULL,
        2.8,
    )
    blocks: list[Block] = [curve]
    if getattr(model, "coefs_paths_", None) is not None:
        caption = "The mean of the folds' coefficients. The largest at the chosen C are named."
        blocks.append(Plot("Coefficient path", lambda ax: plots.path(model, ax=ax), caption, FULL))
    rule = " by the one-standard-error rule" * (getattr(model, "rule", None) == "1se")
    lead = (
        f"C = {model.C_:.3g} (dashed) was chosen from {len(model.Cs_)} values{rule}, "
        f"on {len(model.scores_)} folds."
    )
    return Section("Tuning", blocks, lead)


def convergence_section(model: Any) -> Section:
    history = getattr(model, "history_", None)
    if not history or not len(history["objective"]):
        return Section("Convergence", [])
    facts = [
        ("Converged", "yes" if model.converged_ else "no"),
        ("Iterations", f"{np.max(model.n_iter_):,}"),
        ("Objective", text.number(history["objective"][-1], 8)),
        ("Solver time", f"{text.number(history['time'][-1], 2)} s"),
    ]
    return Section("Convergence", [Facts(facts), *convergence_plot(model)])


def convergence_plot(model: Any) -> list[Block]:
    if len(plots.history_of(model).get("objective", ())) < 2:
        return []
    draw, caption = lambda ax: plots.convergence(model, ax=ax), "It is zero at the optimum."
    return [Plot("Gradient by iteration", draw, caption, FULL, 2.2)]

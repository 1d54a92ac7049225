"""A solver race as a page."""

import math
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from maxlogit.report import text
from maxlogit.report.blocks import FULL, Notes, Plot, Section, Table
from maxlogit.report.page import write_page
from maxlogit.report.plots import fitting as plots
from maxlogit.report.plots.boundary import decision_boundary, has_two_numbers


def write_race(race: Any, path: str | os.PathLike[str], notes: Sequence[str]) -> None:
    model = race.model
    rows = [
        [
            run.title,
            row.ending,
            f"{row.iterations:,}",
            text.number(row.seconds),
            text.number(row.loss, 8),
            text.number(row.gap, 2),
        ]
        for run, row in zip(race.runs, race.table().itertuples(), strict=True)
    ]
    headings = ["Solver", "Ending", "Iterations", "Seconds", "Loss", "Above the minimum"]
    result = Section(
        "Result",
        [
            Table("Where each solver ended", headings, rows, text_columns=2),
            Notes([*notes, *race.notes]),
        ],
        "Every solver starts from zero weights and minimises the same loss: the summed "
        f"cross-entropy plus any penalty. Its minimum is {text.number(race.minimum, 8)}.",
    )
    curves = [
        Plot(f"{height} by {against}", partial(_draw_curves, race, against, gap), height=3.5)
        for height, gap in (("Loss", False), ("Distance from the minimum", True))
        for against in ("iteration", "time")
    ]
    sections = [result, Section("Progress", curves)]
    if has_two_numbers(model):
        boundary = Plot(
            "The fitted model",
            lambda ax: decision_boundary(model, race.X, race.y, ax=ax),
            "Every solver that converges finds this boundary.",
            FULL,
            5.0,
        )
        sections.append(Section("Decision boundary", [boundary]))
    penalty = "no penalty" if math.isinf(model.C) else f"ridge with C = {model.C:g}"
    subtitle = (
        f"{len(race.y):,} rows, {model.coef_.shape[1]:,} features, "
        f"{len(model.classes_):,} classes, {penalty}"
    )
    write_page(path, "Solver race", subtitle, sections)


def _draw_curves(race: Any, against: str, gap: bool, ax: Axes) -> None:
    plots.race(race, against=against, gap=gap, ax=ax)

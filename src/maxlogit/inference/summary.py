"""A fit's summary, as text for a terminal and as a table for a notebook."""

import math
import unicodedata
from html import escape
from itertools import groupby

import numpy as np

from maxlogit.inference import notes, tables
from maxlogit.inference.estimates import Status
from maxlogit.inference.fitted import Fitted

_IN_PLACE_OF_COEF = {Status.ALIASED: "aliased", Status.NOT_ESTIMABLE: "not estimable"}


class Summary(str):
    """The text, with its parts as attributes."""

    heading: str
    facts: dict[str, str]
    header: list[str]
    sections: dict[str, list[list[str]]]
    """The table's rows under each class's heading, which is empty for a binary model."""
    statistics: dict[str, str]
    notes: list[str]

    def __repr__(self) -> str:
        return str.__str__(self)

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str = "td") -> str:
            first, *rest = map(escape, cells)
            others = "".join(f'<{tag} style="text-align:right">{cell}</{tag}>' for cell in rest)
            return f'<tr><th style="text-align:left">{first}</th>{others}</tr>'

        rows = [row(self.header, "th")]
        for heading, section in self.sections.items():
            rows += [row([heading])] * bool(heading) + [*map(row, section)]
        facts = "".join(f"<br>{key}: {escape(value)}" for key, value in self.facts.items())
        closing = "".join(
            f"<p>{escape(line)}</p>" for line in [_joined(self.statistics), *self.notes]
        )
        # Notebooks would otherwise read the text between two dollar signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{escape(self.heading)}</b>{facts}</p>"
            f"<table>{''.join(rows)}</table>{closing}</div>"
        )


def summarise(fit: Fitted, method: str, level: float) -> Summary:
    sections = _sections(fit, method, level)
    header = ["", "coef", "se", "t" if fit.estimates.df else "z", "p", "odds ratio"]
    header += [f"{100 * level:g}% low", "high"]
    facts = notes.facts(fit)
    if method == "profile":
        facts["Intervals"] = "profile likelihood, with likelihood-ratio p-values"
    statistics = {name: f"{value:z.3f}" for name, value in notes.statistics(fit).items()}
    title, cautions = notes.title(fit), notes.cautions(fit)
    rows = [header, *(row for section in sections.values() for row in section)]
    widths = [max(_width(row[i]) for row in rows) for i in range(len(header))]
    lines = [
        title,
        *(f"{key:<11} {value}" for key, value in facts.items()),
        "",
        _aligned(header, widths),
    ]
    for heading, section in sections.items():
        lines += [heading] * bool(heading) + [_aligned(row, widths) for row in section]
    summary = Summary("\n".join(map(_printable, [*lines, "", _joined(statistics), *cautions])))
    summary.heading, summary.facts, summary.header = title, facts, header
    summary.sections = sections
    summary.statistics, summary.notes = statistics, cautions
    return summary


def _sections(fit: Fitted, method: str, level: float) -> dict[str, list[list[str]]]:
    columns = tables.coefficients(fit, method, level)
    ratios = tables.exponentiated(columns)

    def cells(term: str, number: int | None) -> list[str]:
        if number is None:
            return [term, "", "", "", "", "1", "", ""]
        coef, se, z, p = (columns[key][number] for key in ("coef", "se", "z", "p"))
        shown = _IN_PLACE_OF_COEF.get(Status(fit.estimates.shown_status[number]), _number(coef))
        z_text = "" if math.isnan(z) else f"{z:.2f}"
        p_text = "<0.0001" if p < 1e-4 else "" if math.isnan(p) else f"{p:.4f}"
        # A ratio near 1, as for an income in dollars, needs more digits to say anything.
        digits = 4 + int(np.clip(-np.log10(max(abs(coef), se) + 1e-300) - 1, 0, 8)) if se > 0 else 4
        return [
            term,
            shown,
            _number(se),
            z_text,
            p_text,
            *(_number(x, digits) for x in ratios[number]),
        ]

    return {
        f"{label} against {fit.base}" if fit.multinomial else "": [
            cells(*line[1:]) for line in group
        ]
        for label, group in groupby(tables.lines(fit), lambda line: line[0])
    }


def _number(value: float, digits: int = 4) -> str:
    if math.isnan(value):
        return ""
    if 10 ** (digits - 1) <= abs(value) < 10 ** (digits + 3):
        return f"{value:.{digits > 4:d}f}"
    return f"{value:#.{digits}g}" if value else "0"


def _joined(statistics: dict[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in statistics.items())


def _printable(text: str) -> str:
    """Spell out control characters, so that a label cannot drive the terminal."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c)[0] == "C" else c for c in text)


def _width(text: str) -> int:
    if text.isascii() and text.isprintable():
        return len(text)
    shown = (c for c in _printable(text) if not unicodedata.combining(c))
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in shown)


def _aligned(cells: list[str], widths: list[int]) -> str:
    first = cells[0] + " " * (widths[0] - _width(cells[0]))
    return "  ".join([first, *map(str.rjust, cells[1:], widths[1:])]).rstrip()

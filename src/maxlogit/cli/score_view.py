"""A model's scores and a race's results, as `evaluate` and `compare` print them."""

import math
from collections.abc import Iterator
from typing import Any

from maxlogit.cli import terminal

_MEASURES = {
    "accuracy": "Accuracy",
    "unknown_word_accuracy": "On unknown words",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro F1",
    "log_loss": "Log loss",
    "auc": "AUC",
    "ks": "KS",
    "average_precision": "Average precision",
    "brier": "Brier score",
}
_RATES = ("precision", "recall", "f1")
_MOST_CONFUSED_CLASSES = 10


def score_lines(record: dict[str, Any]) -> Iterator[str]:
    facts = [_size(record)]
    if "event" in record:
        facts.append(("Event", f"{record['event']}, predicted above {record['threshold']:.4g}"))
    facts += [(title, f"{record[name]:.4f}") for name, title in _MEASURES.items() if name in record]
    yield from terminal.facts(facts)
    if "by_class" not in record:
        return
    rows = [["", "precision", "recall", "F1", "rows"]]
    for label, own in record["by_class"].items():
        rates = ("" if math.isnan(own[name]) else f"{own[name]:.4f}" for name in _RATES)
        rows.append([str(label), *rates, _count(own["support"])])
    yield from ["", *terminal.table(rows)]
    if len(labels := [str(label) for label in record["classes"]]) <= _MOST_CONFUSED_CLASSES:
        counts = zip(labels, record["confusion"], strict=True)
        rows = [[label, *map(_count, row)] for label, row in counts]
        yield from ["", *terminal.table([["actual \\ predicted", *labels], *rows])]


def _size(record: dict[str, Any]) -> tuple[str, str]:
    n_rows = record["n_rows"]
    if "n_sentences" in record:
        unknown = f"{record['n_unknown_words']:,} unknown"
        return "Words", f"{n_rows:,} in {record['n_sentences']:,} sentences; {unknown}"
    text = f"{n_rows:,} scored"
    text += f", holding {record['n_choices']:,} choices" if "n_choices" in record else ""
    return "Rows", text + f"; {record['n_left_out']:,} left out" * bool(record["n_left_out"])


def _count(weight: float) -> str:
    return f"{weight:,.2f}".removesuffix(".00")


def race_lines(race: Any, as_json: bool) -> list[str]:
    results, C = race.results(), race.model.C
    if as_json:
        traces = {run.solver: {"losses": run.loss, "times": run.time} for run in race.runs}
        by_solver = {name: result | traces[name] for name, result in results.items()}
        record = {"C": C, "minimum": race.minimum, "solvers": by_solver, "notes": race.notes}
        return terminal.json_lines(record)
    rows = [["", "ending", "iterations", "seconds", "loss", "gap"]]
    for run in race.runs:
        figures = "{iterations:,} {seconds:.4f} {loss:.8g} {gap:.1e}".format(**results[run.solver])
        rows.append([run.title, run.ending, *figures.split()])
    minimum = f"The minimum, with C = {C:g}, is {race.minimum:.8g}."
    return [*terminal.table(rows, n_left=2), "", minimum, *race.notes]

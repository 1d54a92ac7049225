"""A model, as `fit` and `show` print it."""

import math
from collections.abc import Iterator
from typing import Any

from maxlogit.cli import terminal
from maxlogit.errors import listing
from maxlogit.workflow.bundle import Bundle
from maxlogit.workflow.description import Weights, coefficients, describe, weights_of

_MOST_SHOWN = 100  # an estimator with more weights shows only its largest
_TOP, _TOP_PER_CLASS = 20, 5


def model_lines(
    bundle: Bundle, as_json: bool, top: int | None = None, profile: bool = False
) -> list[str]:
    if top and bundle.model.kind == "logit":
        raise ValueError("--top does not apply to a table of odds ratios, which is shown whole.")
    record = describe(bundle)
    if as_json:
        return terminal.json_lines(record | coefficients(bundle, top, profile))
    if bundle.model.kind == "logit":
        return list(_inference(bundle.model, record, profile))
    return [*_opening(record, _estimator_facts(record)), *_weights(bundle, record, top)]


def _opening(record: dict[str, Any], facts: dict[str, str]) -> Iterator[str]:
    rows = [("Model", record["model"]), ("Why", record["reason"]), *facts.items()]
    if record["threshold"] is not None:
        rows.append(("Threshold", f"the event is predicted above {record['threshold']:.4g}"))
    rows += [("" if i else "Notes", note) for i, note in enumerate(record["notes"])]
    yield from terminal.facts([(name, text) for name, text in rows if text])
    yield ""


def _inference(fit: Any, record: dict[str, Any], profile: bool) -> Iterator[str]:
    summary = fit.summary("profile" if profile else "wald")
    facts = dict(summary.facts)
    if fit.formula is not None and fit.inputs.formula.written is None:
        del facts["Formula"]  # it only lists the columns, as the table does
    yield from _opening(record, facts)
    rows = [summary.header]
    for heading, section in summary.sections.items():
        rows += [[], [heading]] * bool(heading) + section
    yield from terminal.table(rows)
    yield ""
    yield ", ".join(f"{name} {value}" for name, value in summary.statistics.items())
    yield from map(terminal.with_flags, summary.notes)


def _estimator_facts(record: dict[str, Any]) -> dict[str, str]:
    facts, classes = {}, [str(label) for label in record["classes"]]
    if record["penalty"] != "none":
        parts = [f"C = {record['C']:.4g}" + " by cross-validation" * record["cross_validated"]]
        parts += [f"L1 ratio {record['l1_ratio']:g}"] * (record["penalty"] == "elastic net")
        facts["Penalty"] = ", ".join(parts + ["on standardised columns"] * record["standardized"])
    if "event" in record:
        subject = f"{record['target']} = " if record["target"] else ""
        reason = record.get("event_reason") or "the last class"
        facts["Event"] = f"{subject}{classes[1]} ({reason}), not {classes[0]}"
    else:
        facts["Classes"] = f"{len(classes):,}: {listing(classes, len(classes), 8)}"
    if "n_sentences" in record:
        facts["Words"] = f"{record['n_rows']:,} in {record['n_sentences']:,} sentences"
    elif record["n_rows"] is not None:
        facts["Rows"] = f"{record['n_rows']:,} used"
    if isinstance(weighting := record["class_weight"], dict):
        weighting = ", ".join(f"{label} = {weight:g}" for label, weight in weighting.items())
    facts["Class weights"] = weighting
    for name in ("weights", "frequency", "offset"):
        facts[name.capitalize()] = record.get(name, "")
    return facts


def _weights(bundle: Bundle, record: dict[str, Any], top: int | None) -> Iterator[str]:
    groups, size = weights_of(bundle), record["n_coefficients"]
    whole = top == 0 or (top is None and size <= _MOST_SHOWN)
    if len(groups) > 1 and not whole:
        yield from _most_in_favour(groups, top or _TOP_PER_CLASS)
    else:
        yield from _weight_table(groups, None if whole else top or _TOP, "event" in record)
    yield ""
    count = f"{size:,} weights"
    if record["n_nonzero"] < size:
        count += f", of which {record['n_nonzero']:,} are not zero"
    yield count + ("." if whole else ". These are the largest; `show --top 0` lists them all.")
    if record["loglik"] is not None:
        yield f"Log-likelihood {record['loglik']:.3f}"
    if not record["converged"]:
        yield "The fit did not reach a finite optimum."


def _weight_table(groups: list[Weights], top: int | None, has_event: bool) -> list[str]:
    with_odds = has_event and len(groups) == 1
    rows = [["", "coef", *["odds ratio"] * with_odds]]
    for group in groups:
        rows += [[], [str(group.label)]] * (len(groups) > 1)
        for name, value in group.items(top):
            odds = [f"{math.exp(value) if value < 700 else math.inf:#.4g}"] * with_odds
            rows.append([name, f"{value:#.4g}" if value else "0", *odds])
    return terminal.table(rows)


def _most_in_favour(groups: list[Weights], count: int) -> list[str]:
    def features(group: Weights) -> str:
        return ", ".join(f"{name} {value:+.3g}" for name, value in group.largest(count, True))

    return terminal.facts([(str(group.label), features(group)) for group in groups])

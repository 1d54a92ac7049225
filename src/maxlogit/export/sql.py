"""A table model as one SELECT statement."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from maxlogit.export.dialects import DIALECTS, Dialect, identifier, literal
from maxlogit.export.scorecard import Category, Number, Scorecard, read_scorecard
from maxlogit.export.sql_terms import Term, category_term, double, number_term
from maxlogit.files.tables.schema import Schema
from maxlogit.models.options import check_choice

# Databases limit an expression's depth to 1,000 and a function's arguments to 100.
_FAN_OUT = 40
# CASE tries levels one by one, so a column with more is looked up by a join.
_MOST_CASES = 64
_MOST_JOINS = 60  # SQLite joins 64 tables at most


def to_sql(
    model: Any,
    dialect: str = "duckdb",
    *,
    table: str | Sequence[str] = "data",
    keep: str | Sequence[str] = (),
    schema: Schema | None = None,
) -> str:
    """Return a query that predicts each row of a table, with encoding, imputation and threshold.

    Its columns are those of `keep`, then `prediction`, then `probability_CLASS` for each class.
    They are NULL in a row that the library would refuse.

    Parameters
    ----------
    dialect : "duckdb", "sqlite" or "postgresql"
    table : str, or its parts such as ("sales", "leads")
        The table or view to read. Names are quoted, never taken as SQL.
    keep : names of columns
        Passed through to the result, such as a key.
    schema : Schema
        The table reader's, for a model that the command line fitted on a file.
    """
    check_choice("dialect", dialect, tuple(DIALECTS))
    card, rules = read_scorecard(model, schema), DIALECTS[dialect]
    kept = [keep] if isinstance(keep, str) else list(keep)
    _check_columns(card, kept, rules)
    terms = _terms(card, rules)
    lookups = {j: term.lookup for j, term in enumerate(terms) if term.lookup}

    carried = {f"kept{j}": f"t.{identifier(name)}" for j, name in enumerate(kept)}
    if lookups:  # a join may shuffle the rows
        carried["position"] = "row_number() OVER ()"
    source = ".".join(map(identifier, [table] if isinstance(table, str) else table)) + " AS t"
    readings = {f"x{j}": term.reading for j, term in enumerate(terms)}
    scores = {
        f"score{k}": _sum([double(intercept, rules), *(term.parts[k] for term in terms)])
        for k, intercept in enumerate(card.intercept)
    }
    steps, outputs = (_binary if card.is_binary else _multinomial)(card, rules)

    headings = ", ".join(f"column{k + 1}" for k in range(len(scores) + 1))
    clauses = [f"maxlogit_levels{j}({headings}) AS ({values}\n)" for j, values in lookups.items()]
    passed = carried
    for name, columns in {"inputs": readings, "scores": scores, **steps}.items():
        select = _select({**passed, **columns}, source)
        clauses.append(f"maxlogit_{name} AS (\n{select} {rules.fence}".rstrip() + "\n)")
        source, passed = f"maxlogit_{name}", {alias: alias for alias in carried}
        if name == "inputs":
            source += "".join(
                f"\n  LEFT JOIN maxlogit_levels{j} AS l{j} ON l{j}.column1 = "
                + rules.key.format(f"x{j}")
                for j in lookups
            )
    names = [*kept, "prediction", *(f"probability_{label}" for label in card.classes)]
    values = [*list(carried)[: len(kept)], *outputs]
    final = _select(dict(zip(map(identifier, names), values, strict=True)), source)
    order = f"\n  ORDER BY {source}.position" if lookups else ""
    header = f"-- Written by maxlogit for {rules.title}. NULL marks a row with no prediction.\n"
    return header + "WITH " + ",\n".join(clauses) + f"\n{final}{order}\n"


def _check_columns(card: Scorecard, kept: list[str], rules: Dialect) -> None:
    width = len(kept) + max(len(card.terms), len(card.classes) + 2) + 1
    if width > rules.most_columns:
        raise ValueError(
            f"The query needs {width:,} columns for the model's inputs or classes, and the limit "
            f"for {rules.title} is {rules.most_columns:,}. Export it with to_onnx instead."
        )
    outputs = {"prediction", *(f"probability_{label}" for label in card.classes)}
    for name, count in Counter([*kept, *outputs]).items():
        if count > 1:
            raise ValueError(f"The result would have two columns {name!r}. Take it out of keep.")
    seen: dict[bytes, str] = {}
    for term in card.terms:
        encoded = term.name.encode()
        other = seen.setdefault(encoded.lower() if rules.ignores_case else encoded[:63], term.name)
        if other != term.name:
            raise ValueError(
                f"{rules.title} cannot tell column {other!r} from {term.name!r}. "
                "Rename one and refit."
            )


def _terms(card: Scorecard, rules: Dialect) -> list[Term]:
    sizes = Counter({j: len(t.levels) for j, t in enumerate(card.terms) if isinstance(t, Category)})
    joined = {j for j, size in sizes.most_common(_MOST_JOINS) if size > _MOST_CASES}
    terms = []
    for j, term in enumerate(card.terms):
        # Without `t.`, SQLite would read the name of an absent column as a string.
        source, alias = f"t.{identifier(term.name)}", f"x{j}"
        if isinstance(term, Number):
            terms.append(number_term(term, source, alias, rules))
        else:
            lookup = f"l{j}" if j in joined else None
            terms.append(category_term(term, source, alias, rules, lookup))
    return terms


def _binary(card: Scorecard, rules: Dialect) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Return the steps after the scores, and the prediction and probabilities."""
    other, event = map(literal, card.classes)
    cut = double(card.cut, rules)
    steps = {"checked": {"score": _if_finite("score0")}}
    prediction = f"CASE WHEN score > {cut} THEN {event} WHEN score <= {cut} THEN {other} END"
    probabilities = [
        f"CASE WHEN {score} < -700 THEN 0 WHEN {score} > 700 THEN 1"
        f" ELSE 1 / (1 + exp({opposite})) END"
        for score, opposite in (("-score", "score"), ("score", "-score"))
    ]
    return steps, [prediction, *probabilities]


def _multinomial(card: Scorecard, rules: Dialect) -> tuple[dict[str, dict[str, str]], list[str]]:
    """The softmax, shifted by the top score. Ties go to the first class."""
    scores = [f"score{k}" for k in range(len(card.classes))]
    odds = [f"odds{k}" for k in range(len(card.classes))]
    top = _nested(scores, lambda group: f"{rules.greatest}({', '.join(group)})")
    whens = " ".join(
        f"WHEN {score} THEN {literal(label)}"
        for score, label in zip(scores, card.classes, strict=True)
    )
    steps = {
        "checked": {score: score for score in scores} | {"top": _if_finite(top, scores)},
        "odds": {
            name: f"CASE WHEN {score} - top < -700 THEN 0 ELSE exp({score} - top) END"
            for name, score in zip(odds, scores, strict=True)
        }
        | {"decision": f"CASE top {whens} END"},
        "totals": {name: name for name in [*odds, "decision"]} | {"total": _sum(odds, " + ")},
    }
    return steps, ["decision", *(f"{name} / total" for name in odds)]


def _if_finite(value: str, checked: list[str] | None = None) -> str:
    size = _sum([f"abs({score})" for score in checked or [value]], " + ")
    return f"CASE WHEN {size} < 1e300 THEN {value} END"


def _sum(parts: list[str], plus: str = "\n      + ") -> str:
    return _nested(parts, lambda group: f"({plus.join(group)})")


def _nested(parts: list[str], combine: Callable[[list[str]], str]) -> str:
    """Combine parts in a shallow tree."""
    while len(parts) > 1:
        groups = (parts[first : first + _FAN_OUT] for first in range(0, len(parts), _FAN_OUT))
        parts = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return parts[0]


def _select(columns: dict[str, str], source: str) -> str:
    lines = (name if value == name else f"{value} AS {name}" for name, value in columns.items())
    return "  SELECT\n    " + ",\n    ".join(lines) + f"\n  FROM {source}"

"""One input column in SQL: how it is read, and what it adds to each score."""

from dataclasses import dataclass

import numpy as np

from maxlogit.arrays import Array
from maxlogit.export import spellings
from maxlogit.export.dialects import Dialect, literal
from maxlogit.export.scorecard import Category, Number
from maxlogit.files.tables.numbers import MISSING

_TRUTHS = dict.fromkeys(("yes", "y", "t", "true"), "true")
_TRUTHS |= dict.fromkeys(("no", "n", "f", "false"), "false")


@dataclass(frozen=True)
class Term:
    reading: str
    """The column's cleaned value."""
    parts: list[str]
    """What it adds to each score; NULL where the library refuses the row."""
    lookup: str | None = None
    """A `VALUES` list to join on its first column, if `parts` refer to one."""


def double(value: float, dialect: Dialect) -> str:
    """Write every digit, with an exponent: DuckDB takes a plain 0.1 for a decimal."""
    text = repr(float(value))
    return dialect.double.format(text if "e" in text else f"{text}e0")


def number_term(number: Number, source: str, alias: str, dialect: Dialect) -> Term:
    parts = [f"{double(weight, dialect)} * {alias}" for weight in number.weight]
    if number.missing is not None:
        parts = [
            f"CASE WHEN {alias} IS NULL THEN {double(missing, dialect)} ELSE {part} END"
            for missing, part in zip(number.missing, parts, strict=True)
        ]
    return Term(dialect.readers[number.holds].format(source), parts)


def category_term(
    category: Category, source: str, alias: str, dialect: Dialect, joined_as: str | None
) -> Term:
    reading, rows, unseen = _matching(category, source, alias, dialect)
    keys = [literal(key) for key in rows]
    weights: Array = category.weights[list(rows.values())]
    parts = []
    for k, column in enumerate(weights.T):
        missing = "NULL" if category.missing is None else double(category.missing[k], dialect)
        other = f"CASE WHEN {alias} IS NULL THEN {missing} ELSE {unseen} END"
        if missing == unseen:
            other = unseen
        if joined_as:
            parts.append(f"coalesce({joined_as}.column{k + 2}, {other})")
        else:
            whens = "".join(
                f"WHEN {key} THEN {double(weight, dialect)} "
                for key, weight in zip(keys, column, strict=True)
            )
            parts.append(f"CASE {alias} {whens}ELSE {other} END" if whens else other)
    if not joined_as:
        return Term(reading, parts)
    lines = (
        f"  ({key}, {', '.join(double(weight, dialect) for weight in row)})"
        for key, row in zip(keys, weights.tolist(), strict=True)
    )
    return Term(reading, parts, dialect.lookup.format("VALUES\n" + ",\n".join(lines)))


def _matching(
    category: Category, source: str, alias: str, dialect: Dialect
) -> tuple[str, dict[object, int], str]:
    """Return the column's reading, the row of weights for each value, and what others add."""
    unseen = "NULL" if category.strict else double(0, dialect)
    levels = category.levels
    if not category.is_text:
        if not np.isfinite(np.array(levels, float)).all():
            raise ValueError(f"Column {category.name!r} has an infinite level. Recode it as text.")
        whole = [int(level) if level == int(level) else level for level in levels]
        if max(map(abs, whole)) > 2**53:  # a double would merge neighbouring levels
            return f"CAST({source} AS BIGINT)", _rows(whole), unseen
        holds = "boolean" if isinstance(levels[0], bool) else "number"
        return dialect.readers[holds].format(source), _rows(whole), unseen
    text = _as_text(levels, source, dialect)
    if category.read_as is None:
        return text, _rows(levels), unseen

    gaps = ", ".join(map(literal, sorted(MISSING)))
    if_present = f"CASE WHEN trim({text}) NOT IN ({gaps}) THEN"
    rows: dict[object, int] = {}
    distinct = not category.read_as.exact
    for row, level in enumerate(levels):
        for spelling in spellings.usual_spellings(level):
            distinct &= rows.setdefault(spellings.folded(spelling), row) == row
    if not distinct:  # folding would merge levels, so only a label written as in training is sure
        return f"{if_present} trim({text}) END", _rows(levels), "NULL"
    if not category.strict:
        unseen = f"CASE WHEN NOT {dialect.has_odd_characters.format(alias)} THEN {unseen} END"
    return f"{if_present} {spellings.FOLD_SQL.format(text)} END", rows, unseen


def _as_text(levels: list[str], source: str, dialect: Dialect) -> str:
    """Read a column as text. One of yes and no may have been loaded as booleans, as DuckDB does."""
    text = dialect.text.format(source)
    truths = [_TRUTHS.get(level.lower()) for level in levels] if len(levels) == 2 else []
    if dialect.is_boolean is None or set(truths) != {"true", "false"}:
        return text
    whens = " ".join(
        f"WHEN '{truth}' THEN {literal(level)}" for truth, level in zip(truths, levels, strict=True)
    )
    is_boolean = dialect.is_boolean.format(source)
    return f"CASE WHEN {is_boolean} THEN CASE {text} {whens} END ELSE {text} END"


def _rows(keys: list[object]) -> dict[object, int]:
    return {key: row for row, key in enumerate(keys)}

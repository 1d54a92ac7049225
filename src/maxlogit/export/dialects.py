"""What differs between databases. `{0}` stands for a column."""

from dataclasses import dataclass

from maxlogit.export.spellings import PLAIN


@dataclass(frozen=True)
class Dialect:
    title: str
    readers: dict[str, str]
    """By what a column holds: its value as a double, NULL if missing, infinite if unusable."""
    text: str
    """A column as text that compares byte by byte."""
    has_odd_characters: str
    most_columns: int
    is_boolean: str | None = None
    double: str = "{}"
    """A literal in scientific notation, as a double."""
    greatest: str = "greatest"
    fence: str = ""
    """Stops the planner from copying a step's expressions into every place that uses them."""
    key: str = "{}"
    """A value to join on."""
    lookup: str = "{}"
    """A `VALUES` list to join to."""
    ignores_case: bool = True
    """Whether quoted names that differ only in case are the same column."""


_DUCKDB_NUMBER = "nullif(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))"

# SQLite lets any column hold text, and casts text that is no number to zero.
_SQLITE_NUMBER = (
    "CASE WHEN CAST({0} AS REAL) = {0} THEN CAST({0} AS REAL) WHEN {0} <> '' THEN 9e999 END"
)

# PostgreSQL ends the whole query if one product overflows or underflows.
_POSTGRESQL_NUMBER = (
    "CASE WHEN abs({0}::float8) < 1e-200 THEN 0 WHEN abs({0}::float8) < 1e200 THEN {0}::float8"
    " WHEN {0}::float8 <> 'NaN' THEN 'Infinity' END"
)

DIALECTS = {
    "duckdb": Dialect(
        "DuckDB",
        {"number": _DUCKDB_NUMBER, "boolean": _DUCKDB_NUMBER, "time": "epoch({0}) / 86400"},
        text="CAST({0} AS VARCHAR)",
        has_odd_characters=f"regexp_matches({{0}}, '[^{PLAIN}]')",
        most_columns=20_000,
        is_boolean="typeof({0}) = 'BOOLEAN'",
    ),
    "sqlite": Dialect(
        "SQLite",
        {
            "number": _SQLITE_NUMBER,
            "boolean": "CASE lower({0}) WHEN 'true' THEN 1 WHEN 'false' THEN 0"
            f" ELSE {_SQLITE_NUMBER} END",
            "time": "CASE WHEN {0} GLOB '????-??-??*'"
            " THEN coalesce(julianday({0}) - 2440587.5, 9e999) WHEN {0} <> '' THEN 9e999 END",
        },
        text="CAST({0} AS TEXT) COLLATE BINARY",
        has_odd_characters=f"{{0}} GLOB '*[^{PLAIN}]*'",
        most_columns=2000,
        greatest="max",
        fence="LIMIT -1 OFFSET 0",
        # SQLite indexes the levels only for a key without type affinity, and only if it can
        # estimate their number, which for a bare list overflows at 32,768.
        key="+{}",
        lookup="SELECT * FROM ({}) GROUP BY 1",
    ),
    "postgresql": Dialect(
        "PostgreSQL",
        {
            "number": _POSTGRESQL_NUMBER,
            "boolean": "{0}::integer::float8",
            "time": "extract(epoch FROM {0})::float8 / 86400",
        },
        text='{0}::text COLLATE "C"',
        has_odd_characters=f"{{0}} ~ '[^{PLAIN}]'",
        most_columns=1664,
        is_boolean="pg_typeof({0}) = 'boolean'::regtype",
        double="{}::float8",
        fence="OFFSET 0",
        ignores_case=False,
    ),
}


def identifier(name: str) -> str:
    if not name:
        raise ValueError("SQL cannot refer to a column or table without a name. Give it one.")
    return _quoted(name, '"')


def literal(value: object) -> str:
    """Return a class or a level as a SQL constant."""
    if isinstance(value, bool):
        return str(value).upper()
    return repr(value) if isinstance(value, int | float) else _quoted(str(value), "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}. Remove it and refit.")
    return mark + text.replace(mark, mark * 2) + mark

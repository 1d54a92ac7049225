"""How a table was read for training, so that later files are read the same way."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from maxlogit.files.tables.numbers import POWERS_OF_TEN

Kind = Literal["number", "integer", "date", "boolean", "category", "text"]


@dataclass
class Column:
    """A column's type. Only a target is "integer"; dates are days since 1970-01-01."""

    name: str
    kind: Kind
    levels: list[str] = field(default_factory=list)  # of a category, one spelling each
    exact: bool = False  # labels that differ in case or spacing are different levels
    numbered: bool = False  # the levels are whole numbers, so 007 is 7 and a word is an error
    unit: str = ""  # written after each number, as in "12 kg"
    decimal: str | None = None  # the training file's mark, for like files that do not show theirs
    date_order: str | None = None  # likewise "dmy" or "mdy"
    scale: str = ""  # a sign such as % or 万 that most numbers had
    span: list[float] | None = None  # about their least and greatest size, zero apart

    def __post_init__(self) -> None:
        texts = [self.name, self.unit, *self.levels]
        if (
            self.kind not in get_args(Kind)
            or not all(isinstance(text, str) for text in texts)
            or self.decimal not in (None, ".", ",")
            or self.date_order not in (None, "dmy", "mdy")
            or self.scale not in ("", *POWERS_OF_TEN)
            or not (self.span is None or (len(self.span) == 2 and 0 < self.span[0] <= self.span[1]))
        ):
            raise TypeError(f"bad description of column {self.name!r}")


@dataclass
class Schema:
    """The columns in use (the target among them), and what is known of the others."""

    columns: list[Column]
    target: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # name: reason
    identifiers: list[str] = field(default_factory=list)  # those left out that name a row
    positions: list[str] | None = None  # every column's name, if the file had no header
    separator: str | None = None

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns if column.name != self.target]

    def to_state(self) -> dict[str, Any]:
        """Return plain JSON values, for the model file."""
        return vars(self) | {"columns": [vars(column).copy() for column in self.columns]}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Schema":
        try:
            fields = dict(state)
            return cls([Column(**column) for column in fields.pop("columns")], **fields)
        except (KeyError, TypeError) as error:
            raise ValueError(f"The model's table schema is damaged: {error}") from None

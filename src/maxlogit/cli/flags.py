"""The arguments and options that several commands share, and their way into the library."""

from dataclasses import fields
from typing import Annotated, Any, TypeVar

import typer

from maxlogit.workflow.options import Options

Kind = TypeVar("Kind", bound=Options)

COLUMNS, READING = "Columns", "Reading the file (found from the file if not given)"


def option(help: str, *names: str, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False, **more)


def column(help: str, panel: str | None = None) -> Any:
    return option(help, panel=panel, metavar="COL")


def gather(kind: type[Kind], context: typer.Context) -> Kind:
    """Collect the command's options that are fields of `kind`."""
    given = {f.name: context.params.get(f.name) for f in fields(kind)}
    return kind(**{name: value for name, value in given.items() if value is not None})


Model = Annotated[str, typer.Argument(metavar="MODEL", help="A saved model.")]
Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A file of data, or - for standard input.")
]
Json = Annotated[bool, option("Print one JSON object.", "--json")]
Threshold = Annotated[
    float | None, option("Predict the event above this probability.", metavar="P")
]

Target = Annotated[str | None, column("The column to predict, by name or position.", COLUMNS)]
Drop = Annotated[list[str] | None, column("Leave out columns, as in a,b.", COLUMNS)]
Keep = Annotated[list[str] | None, column("Use columns that look like identifiers.", COLUMNS)]
Categorical = Annotated[list[str] | None, column("Read columns as categories.", COLUMNS)]
Weights = Annotated[str | None, column("Each row's weight.", COLUMNS)]
ExactLabels = Annotated[
    bool, option("Keep apart labels that differ in case.", "--exact-labels", panel=COLUMNS)
]
Labels = Annotated[str | None, column("The labels, if the model does not know where.", COLUMNS)]
Text = Annotated[str | None, column("The text, if not where it was in training.", COLUMNS)]
Offset = Annotated[str | None, column("The offset, if not where it was in training.", COLUMNS)]


def _reading(help: str, metavar: str) -> Any:
    return option(help, panel=READING, metavar=metavar)


Encoding = Annotated[str | None, _reading("Such as gb18030, if not UTF-8.", "NAME")]
Format = Annotated[
    str | None, _reading("csv, xlsx, parquet, jsonl, libsvm, events, conllu or tokens.", "NAME")
]
Separator = Annotated[str | None, _reading("One character, tab or space.", "CHAR")]
Header = Annotated[
    bool | None,
    option("Whether names stand above the data.", "--header/--no-header", panel=READING),
]
Sheet = Annotated[str | None, _reading("A workbook's sheet.", "NAME")]
Decimal = Annotated[str | None, _reading("The decimal mark: . or ,", "CHAR")]
DateOrder = Annotated[str | None, _reading("dmy or mdy.", "ORDER")]

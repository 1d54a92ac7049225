"""`maxlogit export`."""

import sys
from typing import Annotated, Literal

from maxlogit.cli import flags, terminal
from maxlogit.cli.flags import column, option


def export(
    model: flags.Model,
    to: Annotated[Literal["sql", "onnx"], option("The format.", case_sensitive=False)],
    output: Annotated[
        str | None, option("Write to this file.", "--output", "-o", metavar="FILE")
    ] = None,
    dialect: Annotated[
        str | None,
        option("duckdb (the default), sqlite or postgresql.", panel="SQL", metavar="NAME"),
    ] = None,
    table: Annotated[
        str | None, option("The table to read; else data.", panel="SQL", metavar="[SCHEMA.]NAME")
    ] = None,
    keep: Annotated[list[str] | None, column("Copy columns to the result.", "SQL")] = None,
) -> None:
    """Turn a table's model into an SQL query or an ONNX file."""
    with terminal.plain_warnings():
        from maxlogit import to_onnx, to_sql
        from maxlogit.files.output import open_output
        from maxlogit.workflow.bundle import Bundle

        bundle = Bundle.load(model)
        if to == "sql":
            query = to_sql(
                bundle.model,
                dialect or "duckdb",
                table=(table or "data").split("."),
                keep=[name for names in keep or () for name in names.split(",")],
                schema=bundle.table_schema,
            )
        else:
            for name, value in {"dialect": dialect, "table": table, "keep": keep}.items():
                if value:
                    raise ValueError(f"--{name} applies only to --to sql.")
            if output in (None, "-") and sys.stdout.isatty():
                raise ValueError("ONNX is not text. Name a file for it with -o.")
            try:
                graph = to_onnx(bundle.model, schema=bundle.table_schema)
            except ImportError as error:
                raise ValueError(str(error)) from None
        with open_output(output, [model]) as stream:
            if to == "sql":
                text = terminal.escaped_lines(query) if stream.isatty() else query
                stream.write(text.rstrip("\n").encode() + b"\n")
            else:
                stream.write(graph.SerializeToString())
    if output not in (None, "-"):
        terminal.tell(f"Wrote {output}.")

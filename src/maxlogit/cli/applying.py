"""`maxlogit predict`, `evaluate` and `tag`: a saved model applied to a file."""

import sys
from typing import Annotated

import typer

from maxlogit.cli import flags, terminal
from maxlogit.cli.flags import COLUMNS, column, gather, option
from maxlogit.cli.progress import progress
from maxlogit.cli.score_view import score_lines
from maxlogit.workflow.options import ApplyOptions, FileOptions


def predict(
    context: typer.Context,
    model: flags.Model,
    data: flags.Data,
    output: Annotated[
        str | None,
        option("Write a .csv, .tsv, .parquet or .jsonl file.", "--output", "-o", metavar="FILE"),
    ] = None,
    threshold: flags.Threshold = None,
    keep: Annotated[
        list[str] | None, column("Copy columns to the output, in place of identifiers.", COLUMNS)
    ] = None,
    target: flags.Labels = None,
    text: flags.Text = None,
    offset: flags.Offset = None,
    encoding: flags.Encoding = None,
    format: flags.Format = None,
    separator: flags.Separator = None,
    header: flags.Header = None,
    sheet: flags.Sheet = None,
    decimal: flags.Decimal = None,
    date_order: flags.DateOrder = None,
) -> None:
    """Write each row's class and probabilities, in order."""
    with terminal.plain_warnings(), progress(_leaves_room(output)) as stage:
        from maxlogit.files.tables.writing import write_table
        from maxlogit.workflow.bundle import Bundle
        from maxlogit.workflow.inputs import DataFile
        from maxlogit.workflow.prediction import Predictions

        bundle = Bundle.load(model, to_predict=True)
        file = DataFile(data, gather(FileOptions, context))
        stage("Predicting", file.share_read)
        predictions = Predictions(bundle, file, gather(ApplyOptions, context))
        write_table(output, predictions.tables(), inputs=[model, file])
    terminal.tell(*predictions.notes)
    if output not in (None, "-"):
        terminal.tell(f"Wrote {predictions.n_rows:,} row(s) to {output}.")


def evaluate(
    context: typer.Context,
    model: flags.Model,
    data: flags.Data,
    as_json: flags.Json = False,
    threshold: flags.Threshold = None,
    target: flags.Labels = None,
    weights: flags.Weights = None,
    text: flags.Text = None,
    offset: flags.Offset = None,
    encoding: flags.Encoding = None,
    format: flags.Format = None,
    separator: flags.Separator = None,
    header: flags.Header = None,
    sheet: flags.Sheet = None,
    decimal: flags.Decimal = None,
    date_order: flags.DateOrder = None,
) -> None:
    """Score a model on labelled data."""
    with terminal.plain_warnings(), progress() as stage:
        from maxlogit.workflow.bundle import Bundle
        from maxlogit.workflow.evaluation import evaluate_file
        from maxlogit.workflow.inputs import DataFile

        bundle = Bundle.load(model, to_predict=True)
        file = DataFile(data, gather(FileOptions, context))
        stage("Scoring", file.share_read)
        record = evaluate_file(bundle, file, gather(ApplyOptions, context))
    terminal.show(terminal.json_lines(record) if as_json else score_lines(record))
    terminal.tell(*record["notes"])


def tag(
    context: typer.Context,
    model: flags.Model,
    data: Annotated[
        str,
        typer.Argument(
            metavar="[FILE]",
            help="CoNLL-U, or a sentence a line with spaces between tokens; else standard input.",
            show_default=False,
        ),
    ] = "-",
    output: Annotated[
        str | None, option("Write to this file.", "--output", "-o", metavar="FILE")
    ] = None,
    encoding: flags.Encoding = None,
    format: Annotated[
        str | None, option("conllu or tokens.", panel=flags.READING, metavar="NAME")
    ] = None,
) -> None:
    """Tag sentences with a model fitted on a CoNLL-U file."""
    is_typed = data == "-" and sys.stdin.isatty()
    with terminal.plain_warnings(), progress(_leaves_room(output) and not is_typed) as stage:
        from maxlogit.files.output import open_output
        from maxlogit.workflow.bundle import Bundle
        from maxlogit.workflow.inputs import DataFile
        from maxlogit.workflow.tagging import tag_file

        tagger = Bundle.load(model, to_predict=True).model
        if is_typed:
            terminal.tell("Type a sentence on each line, and then Ctrl-D.")
        file = DataFile(data, gather(FileOptions, context))
        stage("Tagging", file.share_read)
        with open_output(output, [model, file]) as stream:
            for text in tag_file(tagger, file):
                stream.write((terminal.escaped_lines(text) if stream.isatty() else text).encode())


def _leaves_room(output: str | None) -> bool:
    """Whether a progress bar would stay clear of the results."""
    return output not in (None, "-") or not sys.stdout.isatty()

"""The commands. Each imports what it calls only when it runs, so that `--help` loads nothing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from maxlogit import __version__
from maxlogit.cli import terminal
from maxlogit.cli.flags import Command, Flag, flags_of, gather
from maxlogit.cli.progress import progress
from maxlogit.cli.startup import start_arrow_without_pandas
from maxlogit.workflow.options import (
    ApplyOptions,
    ColumnOptions,
    FileOptions,
    ModelOptions,
    RaceOptions,
)

if TYPE_CHECKING:
    from maxlogit.workflow.inputs import DataFile

_MODEL, _DATA = click.Argument(["model"]), click.Argument(["data"])
_JSON = Flag(["--json", "as_json"], is_flag=True, help="Print one JSON object.")
_READING = flags_of(FileOptions)


@click.group(
    epilog="Start with: maxlogit fit table.csv --target y",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="maxlogit %(version)s")
def app() -> None:
    """Logistic regression and maximum-entropy models, from a file to a deployed model.

    DATA is a file, or - for standard input. MODEL is a file that fit saved.
    """


def _command(*parameters: click.Parameter) -> Callable[[Callable[..., None]], click.Command]:
    return app.command(cls=Command, params=list(parameters))


def _file(help: str, *names: str) -> Flag:
    return Flag(names, metavar="FILE", help=help)


@contextmanager
def _reading(data: str, given: dict[str, Any], shows_bar: bool = True) -> Iterator["DataFile"]:
    """Open the data, and show the progress of the work on it."""
    with terminal.plain_warnings(), progress(shows_bar) as stage:
        from maxlogit.workflow.inputs import DataFile

        start_arrow_without_pandas()
        yield DataFile(data, gather(FileOptions, given), stage)


def _is_shown(output: str | None) -> bool:
    """Whether results go to a terminal."""
    return output in (None, "-") and sys.stdout.isatty()


@_command(
    _DATA,
    _file("Save the model here.", "--model", "-o"),
    _file("Write an HTML report here.", "--report"),
    _JSON,
    *flags_of(ColumnOptions),
    *flags_of(ModelOptions),
    *_READING,
)
def fit(data: str, model: str | None, report: str | None, as_json: bool, **given: Any) -> None:
    """Fit a model to a table, or to a LIBSVM, event or CoNLL-U file."""
    with _reading(data, given) as file:
        from maxlogit.cli.model_view import model_lines
        from maxlogit.files.output import check_outputs
        from maxlogit.workflow.fitting import fit_file

        check_outputs({"--model": model, "--report": report}, [file])
        options = gather(ModelOptions, given)
        fitted = fit_file(file, gather(ColumnOptions, given), options)
        if model is not None:
            fitted.bundle.save(model)
        if report is not None:
            file.begin("Writing the report")
            fitted.report(report, file.name, options.profile)
        file.begin("Profiling" if options.profile else "Summing up")
        result = model_lines(fitted.bundle, as_json, profile=options.profile)
    terminal.show(result)
    if model is not None:
        terminal.tell(f"Saved the model to {model}.")
    elif not as_json:
        terminal.tell("To save the model, add --model FILE.")
    if report is not None:
        terminal.tell(f"Wrote the report to {report}.")


@_command(
    _MODEL,
    _DATA,
    _file("Write a .csv, .tsv, .xlsx, .parquet or .jsonl file.", "--output", "-o"),
    *flags_of(ApplyOptions, but="weights"),
    *_READING,
)
def predict(model: str, data: str, output: str | None, **given: Any) -> None:
    """Write each row's class and probabilities, in order."""
    with _reading(data, given, not _is_shown(output)) as file:
        from maxlogit.files.tables.writing import write_table
        from maxlogit.workflow.applying.prediction import Predictions
        from maxlogit.workflow.bundle import Bundle

        bundle = Bundle.load(model)
        file.begin("Predicting", file.share_read)
        predictions = Predictions(bundle, file, gather(ApplyOptions, given))
        write_table(output, predictions.tables(), inputs=[model, file])
    terminal.tell(*predictions.notes)
    if output not in (None, "-"):
        terminal.tell(f"Wrote {predictions.n_rows:,} row(s) to {output}.")


@_command(_MODEL, _DATA, _JSON, *flags_of(ApplyOptions, but="keep"), *_READING)
def evaluate(model: str, data: str, as_json: bool, **given: Any) -> None:
    """Score a model on labelled data."""
    with _reading(data, given) as file:
        from maxlogit.cli.score_view import score_lines
        from maxlogit.workflow.applying.evaluation import evaluate_file
        from maxlogit.workflow.bundle import Bundle

        bundle = Bundle.load(model)
        file.begin("Scoring", file.share_read)
        record = evaluate_file(bundle, file, gather(ApplyOptions, given))
    terminal.show(terminal.json_lines(record) if as_json else score_lines(record))
    terminal.tell(*record["notes"])


@_command(
    _MODEL,
    _JSON,
    Flag(["--top"], type=click.IntRange(0), metavar="N", help="Weights a class; 0 for all."),
)
def show(model: str, as_json: bool, top: int | None) -> None:
    """Print a saved model: how it was fitted, and its coefficients."""
    with terminal.plain_warnings():
        from maxlogit.cli.model_view import model_lines
        from maxlogit.workflow.bundle import Bundle

        terminal.show(model_lines(Bundle.load(model), as_json, top))


@_command(
    _MODEL,
    Flag(["--to"], type=click.Choice(["sql", "onnx"], False), required=True, help="The format."),
    _file("Write to this file.", "--output", "-o"),
    Flag(["--dialect"], heading="SQL", metavar="NAME", help="sqlite or postgresql; else duckdb."),
    Flag(["--table"], heading="SQL", metavar="[SCHEMA.]NAME", help="The table to read; else data."),
    Flag(["--keep"], heading="SQL", metavar="COL", multiple=True, help="Copy it to the result."),
)
def export(model: str, to: str, output: str | None, **sql: Any) -> None:
    """Turn a table's model into an SQL query or an ONNX file."""
    with terminal.plain_warnings():
        from maxlogit.files.output import open_output
        from maxlogit.workflow.bundle import Bundle

        if to == "sql":
            query = Bundle.load(model).to_sql(**sql)
            result = (terminal.escaped_lines(query) if _is_shown(output) else query).encode()
        elif given := [name for name, value in sql.items() if value]:
            raise ValueError(f"--{given[0]} applies only to --to sql.")
        elif _is_shown(output):
            raise ValueError("ONNX is not text. Name a file for it with -o.")
        else:
            result = Bundle.load(model).to_onnx()
        with open_output(output, [model]) as stream:
            stream.write(result)
    if output not in (None, "-"):
        terminal.tell(f"Wrote {output}.")


@_command(
    _MODEL,
    click.Argument(["file"], default="-"),
    _file("Write to this file.", "--output", "-o"),
    *flags_of(FileOptions, ("encoding", "format")),
)
def tag(model: str, file: str, output: str | None, **given: Any) -> None:
    """Tag sentences with a model fitted on a CoNLL-U file.

    FILE, or else standard input, is CoNLL-U or a sentence a line with spaces between tokens.
    """
    from maxlogit.files.output import open_output
    from maxlogit.workflow.bundle import Bundle
    from maxlogit.workflow.tagging import tag_file

    tagger = Bundle.load(model).model.with_features(None)
    if is_typed := file == "-" and sys.stdin.isatty():
        terminal.tell("Type a sentence on each line, and then Ctrl-D.")
    with (
        _reading(file, given, not (is_typed or _is_shown(output))) as sentences,
        open_output(output, [model, sentences]) as stream,
    ):
        sentences.begin("Tagging", sentences.share_read)
        for text in tag_file(tagger, sentences):
            stream.write((terminal.escaped_lines(text) if stream.isatty() else text).encode())


@_command(
    _DATA,
    _file("Plot the race in this HTML file.", "--report", "-o"),
    _JSON,
    *flags_of(ColumnOptions, ("target", "drop", "keep", "categorical", "exact_labels", "weights")),
    *flags_of(RaceOptions),
    *_READING,
)
def compare(data: str, report: str | None, as_json: bool, **given: Any) -> None:
    """Race the solvers on your data.

    They are gradient descent, Newton, BFGS, L-BFGS, GIS and IIS.
    """
    with _reading(data, given) as file:
        from maxlogit.cli.score_view import race_lines
        from maxlogit.files.output import check_outputs
        from maxlogit.workflow.fitting.racing import race_file

        check_outputs({"--report": report}, [file])
        race = race_file(file, gather(ColumnOptions, given), gather(RaceOptions, given))
        if report is not None:
            file.begin("Plotting")
            race.report(report)
    terminal.show(race_lines(race, as_json))
    if report is not None:
        terminal.tell(f"Wrote the plots to {report}.")
    elif not as_json:
        terminal.tell("To plot the race, add --report FILE.html.")

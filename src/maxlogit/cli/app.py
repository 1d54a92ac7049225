"""The table of commands."""

from typing import Annotated

import typer

from maxlogit import __version__
from maxlogit.cli import applying, compare, export, fit, flags, show

app = typer.Typer(
    help="Logistic regression and maximum-entropy models, from a file to a deployed model.",
    epilog="Start with: maxlogit fit table.csv --target y",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    fit.fit,
    applying.predict,
    applying.evaluate,
    show.show,
    export.export,
    applying.tag,
    compare.compare,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"maxlogit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, flags.option("Show the version.", "--version", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass

"""`maxlogit compare`."""

from typing import Annotated

import typer

from maxlogit.cli import flags, terminal
from maxlogit.cli.flags import gather, option
from maxlogit.cli.progress import progress
from maxlogit.workflow.options import ColumnOptions, FileOptions

_RACE = "The race"


def compare(
    context: typer.Context,
    data: flags.Data,
    report: Annotated[
        str | None, option("Plot the race in this HTML file.", "--report", "-o", metavar="FILE")
    ] = None,
    as_json: flags.Json = False,
    target: flags.Target = None,
    drop: flags.Drop = None,
    keep: flags.Keep = None,
    categorical: flags.Categorical = None,
    exact_labels: flags.ExactLabels = False,
    weights: flags.Weights = None,
    solvers: Annotated[
        str | None, option("Such as gd,newton; else all six.", panel=_RACE, metavar="NAMES")
    ] = None,
    C: Annotated[
        float,
        option("The ridge penalty, else 1; inf for none.", "--C", "-C", panel=_RACE, metavar="X"),
    ] = 1.0,
    learning_rate: Annotated[
        float | None, option("A fixed step for gd.", panel=_RACE, metavar="X")
    ] = None,
    max_iter: Annotated[
        int, option("Each solver's iterations, else 1000.", panel=_RACE, metavar="N")
    ] = 1000,
    seconds: Annotated[
        float, option("Each solver's time, else 5.", panel=_RACE, metavar="X")
    ] = 5.0,
    encoding: flags.Encoding = None,
    format: flags.Format = None,
    separator: flags.Separator = None,
    header: flags.Header = None,
    sheet: flags.Sheet = None,
    decimal: flags.Decimal = None,
    date_order: flags.DateOrder = None,
) -> None:
    """Race gradient descent, Newton, BFGS, L-BFGS, GIS and IIS on your data."""
    with terminal.plain_warnings(), progress() as stage:
        from maxlogit.workflow.inputs import DataFile
        from maxlogit.workflow.outputs import check_outputs
        from maxlogit.workflow.racing import race_file

        check_outputs({"--report": report}, [data])
        race, notes = race_file(
            DataFile(data, gather(FileOptions, context)),
            gather(ColumnOptions, context),
            solvers.replace(",", " ").split() if solvers else (),
            stage,
            C=C,
            learning_rate=learning_rate,
            max_iter=max_iter,
            seconds=seconds,
        )
        if report is not None:
            stage("Plotting")
            race.report(report, notes=notes)
    results, notes = race.table().to_dict("index"), notes + race.notes
    if as_json:
        traces = {run.solver: {"losses": run.loss, "times": run.time} for run in race.runs}
        by_solver = {name: result | traces[name] for name, result in results.items()}
        record = {"C": C, "minimum": race.minimum, "solvers": by_solver, "notes": notes}
        terminal.show(terminal.json_lines(record))
    else:
        rows = [["", "ending", "iterations", "seconds", "loss", "gap"]]
        for run in race.runs:
            figures = "{iterations:,} {seconds:.4f} {loss:.8g} {gap:.1e}".format(
                **results[run.solver]
            )
            rows.append([run.title, run.ending, *figures.split()])
        minimum = f"The minimum, with C = {C:g}, is {race.minimum:.8g}."
        terminal.show([*terminal.table(rows, n_left=2), "", minimum, *notes])
    if report is not None:
        terminal.tell(f"Wrote the plots to {report}.")
    elif not as_json:
        terminal.tell("To plot the race, add --report FILE.html.")

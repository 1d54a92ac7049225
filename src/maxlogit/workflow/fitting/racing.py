"""The race of solvers, on a file."""

from dataclasses import replace

from maxlogit.report.race import TEXTBOOK_SOLVERS, TITLES, Race, race_solvers
from maxlogit.workflow.fitting import choice, sample
from maxlogit.workflow.fitting.table import read_training_table, resolve_columns
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.options import ColumnOptions, RaceOptions


def race_file(file: DataFile, columns: ColumnOptions, options: RaceOptions) -> Race:
    file.begin("Reading", file.share_read)
    if file.holds_table(named_columns=bool(columns.given())):
        table = read_training_table(file, resolve_columns(file, columns), refuse_gaps=False)
        if table.columns.text is not None:
            raise ValueError(f"{file.name} holds free text. A race needs numbers or categories.")
        rows, gaps = sample.table_sample(table, None), choice.imputation_notes(table.shape())
    elif file.format == "libsvm":
        columns.allow_only((), file.describe("libsvm"))
        rows, gaps = sample.libsvm_sample(file, None), []
    else:
        raise ValueError(f"A race needs a table or a LIBSVM file, and {file.name} is neither.")
    solvers = (options.solvers or "").replace(",", " ").split() or TEXTBOOK_SOLVERS
    started: list[str] = []

    def begin(solver: str) -> None:
        share = len(started) / len(solvers)
        started.append(solver)
        file.begin(TITLES[solver], lambda: share)

    file.begin("Finding the minimum")
    race = race_solvers(
        rows.features,
        rows.outcome.classes[rows.outcome.codes],
        missing="indicator" if gaps else "error",
        sample_weight=rows.weights,
        progress=begin,
        solvers=solvers,
        **replace(options, solvers=None).given(),
    )
    return replace(race, notes=rows.notes + gaps + race.notes)

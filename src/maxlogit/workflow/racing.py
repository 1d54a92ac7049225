"""The race of solvers, on a file."""

from collections.abc import Sequence
from typing import Any

from maxlogit.report.race import TEXTBOOK_SOLVERS, TITLES, Race, race_solvers
from maxlogit.workflow import choice, sample
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.options import ColumnOptions
from maxlogit.workflow.progress import Progress
from maxlogit.workflow.table import read_training_table, resolve_columns


def race_file(
    file: DataFile,
    columns: ColumnOptions,
    solvers: Sequence[str],
    progress: Progress,
    **settings: Any,
) -> tuple[Race, list[str]]:
    """Return the race, and notes on how the file was read. `settings` go to `race_solvers`."""
    progress("Reading", file.share_read)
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
    solvers, started = solvers or TEXTBOOK_SOLVERS, list[str]()

    def begin(solver: str) -> None:
        share = len(started) / len(solvers)
        started.append(solver)
        progress(TITLES[solver], lambda: share)

    progress("Finding the minimum")
    race = race_solvers(
        rows.features,
        rows.outcome.classes[rows.outcome.codes],
        solvers=solvers,
        missing="indicator" if gaps else "error",
        sample_weight=rows.weights,
        progress=begin,
        **settings,
    )
    return race, rows.notes + gaps

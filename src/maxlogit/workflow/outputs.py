"""The files that a fit leaves behind."""

import os
from collections.abc import Mapping, Sequence

from maxlogit.files.output import check_not_input
from maxlogit.store.atomic import check_writable
from maxlogit.workflow.bundle import Fitted
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.progress import Progress


def check_outputs(outputs: Mapping[str, str | None], inputs: Sequence[str]) -> None:
    """Refuse, before any work is done, an output that could not or must not be written."""
    taken: dict[str, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        if path in ("", "-"):
            raise ValueError(f"{option} needs the name of a file.")
        check_not_input(path, inputs)
        check_writable(path)
        if (other := taken.setdefault(os.path.realpath(path), option)) != option:
            raise ValueError(f"{other} and {option} both name {path}. Give each its own file.")


def write_outputs(
    fitted: Fitted, file: DataFile, model: str | None, report: str | None, progress: Progress
) -> None:
    bundle = fitted.bundle
    if model is not None:
        bundle.save(model)
    if report is not None:
        progress("Cross-validating for the report")
        source = f"Fitted on {os.path.basename(file.name)}."
        notes = [
            source,
            f"Why this model: {bundle.facts['reason']}.",
            *bundle.facts.get("notes", ()),
        ]
        bundle.as_loaded().report(report, training=fitted.training, notes=notes)

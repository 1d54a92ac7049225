"""The files that a fit leaves behind."""

import os
from collections.abc import Mapping, Sequence

from maxlogit.files.libsvm import LibsvmSchema
from maxlogit.files.output import check_not_input
from maxlogit.store.atomic import check_writable
from maxlogit.workflow.bundle import Fitted
from maxlogit.workflow.inputs import DataFile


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


def write_report(fitted: Fitted, file: DataFile, path: str, profile: bool) -> None:
    """Write the page, with performance that is cross-validated on the training rows."""
    bundle, facts = fitted.bundle, fitted.bundle.facts
    notes = [f"Fitted on {os.path.basename(file.name)}.", f"Why this model: {facts['reason']}."]
    if isinstance(bundle.schema, LibsvmSchema):
        notes.append(f"The terms count from x0, which is index {bundle.schema.first_index}.")
    bundle.model.report(
        path,
        training=fitted.training,
        notes=notes + facts.get("notes", []),
        intervals=("profile" if profile else "wald") if bundle.model.kind == "logit" else None,
    )

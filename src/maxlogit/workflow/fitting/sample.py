"""Training data as the estimators take it, from any kind of file."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from maxlogit.arrays import Array
from maxlogit.files.events import read_events
from maxlogit.files.libsvm import LibsvmSchema, read_libsvm
from maxlogit.files.tables.names import quoted
from maxlogit.files.tables.schema import Schema
from maxlogit.inference.events import choose_event
from maxlogit.workflow.bundle import Subjects
from maxlogit.workflow.fitting.table import TrainingTable
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.labels import ClassIndex, find_classes


@dataclass(frozen=True)
class Outcome:
    classes: Array
    """Sorted, except that of two the event is last."""
    codes: Array
    event_reason: str | None


@dataclass(frozen=True)
class Sample:
    features: Any
    outcome: Outcome
    schema: Schema | LibsvmSchema | None = None
    weights: Array | None = None
    offset: Array | None = None
    notes: list[str] = field(default_factory=list)
    subjects: Subjects = lambda: None


def with_event(classes: Array, codes: Array, event: str | None, declared: bool = False) -> Outcome:
    """Put the event of two classes last. `declared` says that their order was the file's."""
    if len(classes) > 2:
        if event is not None:
            raise ValueError(f"--event needs two classes, and there are {len(classes):,}.")
        return Outcome(classes, codes, None)
    labels = classes.tolist()
    named = None if event is None else labels[ClassIndex(classes).named_by("--event", event)]
    place, reason = choose_event(labels, named, declared)
    return Outcome(classes, codes, reason) if place else Outcome(classes[::-1], 1 - codes, reason)


def table_classes(table: TrainingTable) -> tuple[Array, Array]:
    target = table.schema.target or ""
    hint = "Check that --target names a column of labels."
    return find_classes(table.frame[target], f"The target {quoted(target)}", hint)


def table_sample(table: TrainingTable, event: str | None) -> Sample:
    columns, type = table.columns, table.frame[table.schema.target].type
    declared = pa.types.is_dictionary(type) and type.ordered
    weights = [table.amounts(name) for name in columns.given(("weights", "frequency")).values()]
    return Sample(
        table.frame.select(table.features),
        with_event(*table_classes(table), event, declared),
        table.schema,
        np.prod(np.array(weights), axis=0) if weights else None,
        table.amounts(columns.offset),
        table.notes,
        cache(table.subjects),
    )


def libsvm_sample(file: DataFile, event: str | None) -> Sample:
    rows = read_libsvm(file)
    hint = "Each line must start with its class."
    labels = find_classes(rows.labels, f"The label in {file.name}", hint)
    return Sample(rows.features, with_event(*labels, event), rows.schema)


def event_sample(file: DataFile, event: str | None) -> Sample:
    events = read_events(file)
    hint = "An event's label comes first. If the file is a table, give --target."
    labels = find_classes(events.labels, f"The first word of the lines in {file.name}", hint)
    return Sample(events.contexts, with_event(*labels, event))

"""Reading new data of any format for a model, a batch at a time."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from maxlogit.files.events import event_batches
from maxlogit.files.libsvm import LibsvmSchema, infer_libsvm_schema, libsvm_batches
from maxlogit.files.tables.grid import open_grid
from maxlogit.files.tables.names import NameIndex
from maxlogit.files.tables.schema import Schema
from maxlogit.workflow.applying.predictor import Predictor, Rows, usable_rows
from maxlogit.workflow.applying.table_rows import TableRows
from maxlogit.workflow.bundle import Bundle
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.labels import ClassIndex
from maxlogit.workflow.options import ApplyOptions

_LINES_PER_BATCH = 20_000

Tell = Callable[[str], None]


def read_rows(
    bundle: Bundle,
    predictor: Predictor,
    file: DataFile,
    options: ApplyOptions,
    labelled: bool,
    tell: Tell,
) -> Iterator[Rows]:
    """Yield every row in order. `labelled` asks for the outcomes too; `tell` gets the notes."""
    if predictor.reads == "text" and not labelled and _holds_bare_texts(bundle, predictor, file):
        options.allow_only(["threshold"], file.describe("tokens"))
        tell("Read each line as one text.")
        return _texts(file)
    by_name = predictor.inputs.named or predictor.reads == "text"
    if file.holds_table(by_name or options.target is not None):
        if isinstance(bundle.schema, LibsvmSchema):
            raise ValueError(f"The model was fitted on a LIBSVM file, but {file.name} is a table.")
        return TableRows(bundle, predictor, file, options, labelled).batches(tell)
    if predictor.reads == "events" and file.format != "conllu":
        options.allow_only(["threshold"], file.describe("events"))
        return _events(predictor, file, labelled, tell)
    if by_name or file.format == "conllu":
        wanted = "a table" if by_name else "a LIBSVM file or a table of numbers"
        wanted = "an event file" if predictor.reads == "events" else wanted
        raise ValueError(f"The model reads {wanted}, but {file.name} holds {file.format} data.")
    options.allow_only(["threshold"], file.describe("libsvm"))
    return _libsvm(bundle, predictor, file, labelled)


def _libsvm(bundle: Bundle, predictor: Predictor, file: DataFile, labelled: bool) -> Iterator[Rows]:
    schema, inputs, index = bundle.schema, predictor.inputs, ClassIndex(predictor.classes)
    if not isinstance(schema, LibsvmSchema):
        first = inputs.first_index
        first = infer_libsvm_schema(file).first_index if first is None else first
        schema = LibsvmSchema(first, inputs.n_inputs)
    for batch in libsvm_batches(file, schema):
        features = batch.features
        if batch.problems:
            features = features[usable_rows(len(batch.rows), batch.problems)]
        outcomes = index.numbers(batch.labels) if labelled else None
        yield Rows(batch.rows, features, batch.problems, outcomes=outcomes)


def _events(predictor: Predictor, file: DataFile, labelled: bool, tell: Tell) -> Iterator[Rows]:
    index = ClassIndex(predictor.classes)
    has_labels = labelled or _starts_with_labels(file, index)
    if not has_labels:
        tell("The lines do not start with labels, so every word is read as a feature.")
    for batch in event_batches(file, labelled=has_labels):
        outcomes = index.numbers(batch.labels) if labelled else None
        yield Rows(np.array(batch.rows), batch.contexts, outcomes=outcomes)


def _starts_with_labels(file: DataFile, index: ClassIndex) -> bool:
    firsts = [line.split(None, 1)[0] for line in file.head().split("\n") if line.strip()]
    known = sum(word == "?" or index.number(word) >= 0 for word in firsts)
    return 2 * known >= len(firsts)


def _holds_bare_texts(bundle: Bundle, predictor: Predictor, file: DataFile) -> bool:
    """Whether the file is a text a line, and not a table with a column of them."""
    if file.options.format is not None or file.suffix not in ("", ".txt"):
        return file.format == "tokens"
    if file.format == "csv" and "\t" in file.head():
        return False
    if file.format not in ("csv", "events"):
        return False
    names = open_grid(file, file.table_options).names
    if isinstance(bundle.schema, Schema) and bundle.schema.positions:
        return bundle.schema.separator == "\t" or len(names) != len(bundle.schema.positions)
    return NameIndex(names, file.name).get(predictor.inputs.input_names()[0]) is None


def _texts(file: DataFile) -> Iterator[Rows]:
    lines, start = file.lines(), 1
    while texts := [line.strip() for line in islice(lines, _LINES_PER_BATCH)]:
        yield Rows(np.arange(start, start + len(texts)), texts)
        start += len(texts)

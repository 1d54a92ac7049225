"""A table's rows for a model, each with the reason if it can have no prediction."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.arrays import Array
from maxlogit.errors import listing
from maxlogit.files.tables.batches import Batch, read_batches
from maxlogit.files.tables.names import quoted
from maxlogit.files.tables.schema import Column
from maxlogit.models.encoding import Column as ModelColumn
from maxlogit.workflow.applying.predictor import Predictor, Rows, usable_rows
from maxlogit.workflow.applying.table_schema import SchemaMaker
from maxlogit.workflow.bundle import Bundle
from maxlogit.workflow.fitting.table import find_columns
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.labels import MISSING, ClassIndex, factorised
from maxlogit.workflow.options import ApplyOptions


class TableRows:
    def __init__(
        self,
        bundle: Bundle,
        predictor: Predictor,
        file: DataFile,
        options: ApplyOptions,
        labelled: bool,
    ) -> None:
        self._predictor, self._file, self._labelled = predictor, file, labelled
        self._trained = bundle.table_schema
        inputs = predictor.inputs
        maker = SchemaMaker(file, self._trained, inputs.input_names() if inputs.named else [])
        self._notes: list[str] = []
        self._lacks_values = False
        self._unseen: dict[str, Counter[Any]] = defaultdict(Counter)
        self._carry = find_columns(options.keep, maker.index) if options.keep else None
        self._offset = self._add_offset(maker, options, bundle.facts.get("offset"))
        self._weights = self._add_weights(maker, options, bundle.facts) if labelled else []
        self._target = None
        if options.target is not None:
            self._target = maker.add(Column(maker.index.find(options.target), "category"))
        self._inputs = self._add_inputs(maker, options)
        if labelled and self._target is None:
            self._add_outcome(maker)
        self._schema = maker.schema(self._target)

    def _add_offset(self, maker: SchemaMaker, options: ApplyOptions, trained: Any) -> str | None:
        if not self._predictor.uses_offset:
            options.refuse(["offset"], "this model, which needs none or reads its own")
            return None
        name = maker.index.find(options.offset) if options.offset else trained
        if name is None:
            raise ValueError("The model was fitted with an offset. Name its column with --offset.")
        return maker.add_as_found(name, numeric=True)

    def _add_weights(
        self, maker: SchemaMaker, options: ApplyOptions, facts: dict[str, Any]
    ) -> list[str]:
        if options.weights is not None:
            return [maker.add_as_found(maker.index.find(options.weights), numeric=True)]
        trained = filter(None, map(facts.get, ("weights", "frequency")))
        names = [maker.add_as_found(name, True) for name in trained if maker.index.get(name)]
        self._notes += [f"Weighted the rows by {quoted(name)}, as in training." for name in names]
        return names

    def _add_inputs(self, maker: SchemaMaker, options: ApplyOptions) -> dict[str, ModelColumn]:
        """Return the model's columns, by the names that they are read under."""
        predictor, inputs = self._predictor, self._predictor.inputs
        columns = inputs.columns or [ModelColumn(name) for name in inputs.input_names()]
        if predictor.reads == "text":
            name = maker.index.find(options.text) if options.text else columns[0].name
            if not (inputs.named or options.text):
                name = maker.only_other("--text", "text")
            return {maker.add(Column(name, "text")): columns[0]}
        options.refuse(["text"], "a model that reads no text")
        if predictor.reads == "events":
            return {maker.add_as_found(name, False): ModelColumn(name) for name in maker.others()}
        names = inputs.input_names() if inputs.named else maker.others()
        if len(names) != len(columns):
            raise ValueError(
                f"The model takes {len(columns):,} columns by position, but {self._file.name} has "
                f"{len(names):,}. If one holds the labels, name it with --target."
            )
        found = {maker.add_input(name, c): c for name, c in zip(names, columns, strict=True)}
        if predictor.group is not None:
            found[maker.add(Column(predictor.group, "category"))] = ModelColumn(predictor.group)
        return found

    def _add_outcome(self, maker: SchemaMaker) -> None:
        response = self._predictor.response
        if self._trained is not None and self._trained.target is not None:
            self._target = maker.add(Column(self._trained.target, "category"))
        elif response is None:
            self._target = maker.add(Column(maker.only_other("--target", "labels"), "category"))
            self._notes.append(f"Took the labels from {quoted(self._target)}.")
        elif response.column is not None:
            self._target = maker.add(Column(response.column, "category"))
        else:
            for name in response.variables:
                maker.add_as_found(name, numeric=False)

    def batches(self, tell: Callable[[str], None]) -> Iterator[Rows]:
        batches = read_batches(
            self._file,
            self._schema,
            self._file.table_options,
            with_target=self._labelled,
            carry=() if self._labelled else self._carry,
        )
        if self._predictor.group is not None:  # a set's rows may lie anywhere
            batches = iter([_joined(list(batches))])
        for batch in batches:
            self._notes += batch.notes
            yield self._rows(batch)
        for name, counts in self._unseen.items():
            levels = listing((quoted(str(level)) for level in counts), len(counts), 5)
            self._notes.append(
                f"In {counts.total():,} row(s), {quoted(name)} has a level that training never "
                f"saw, which adds nothing to the score: {levels}."
            )
        if self._lacks_values and self._trained is not None:
            self._notes.append(
                "To predict rows with missing values, fit with --target and --missing indicator."
            )
        for note in self._notes:
            tell(note)

    def _rows(self, batch: Batch) -> Rows:
        frame, problems = batch.frame, dict[int, str]()
        if self._predictor.reads == "columns":
            for name, column in reversed(self._inputs.items()):
                problems |= self._problems(name, column, frame[name])
            if self._predictor.group is None and not self._predictor.inputs.allows_missing:
                gaps = (why for row, why in problems.items() if row not in batch.problems)
                self._lacks_values |= any(why.endswith(" is missing") for why in gaps)
        if self._offset is not None:
            problems |= _missing(self._offset, frame[self._offset])
        problems |= batch.problems
        rows = Rows(batch.rows, None, problems, carried=batch.carried)
        if self._labelled:
            rows.outcomes, rows.weights = self._outcomes(batch)
        usable = frame.filter(usable_rows(len(frame), problems)) if problems else frame
        rows.features = self._features(usable.select(list(self._inputs)))
        rows.offset = None if self._offset is None else _floats(usable[self._offset])
        return rows

    def _features(self, frame: pa.Table) -> Any:
        if self._predictor.reads == "events":
            return [{k: v for k, v in row.items() if v is not None} for row in frame.to_pylist()]
        return frame.column(0).to_pylist() if self._predictor.reads == "text" else frame

    def _problems(self, name: str, column: ModelColumn, cells: pa.ChunkedArray) -> dict[int, str]:
        problems = {} if self._predictor.inputs.allows_missing else _missing(name, cells)
        if column.levels is None:
            return problems
        if pa.types.is_dictionary(cells.type) and self._knows_all(name, column, cells):
            return problems
        codes, levels = factorised(cells)
        is_new = np.array([*(level not in column.level_codes for level in levels), False])
        for row in np.flatnonzero(is_new[codes]).tolist():
            level = levels[codes[row]]
            shown = f"{level:.15g}" if isinstance(level, float) else str(level)
            if column.strict:
                problems[row] = f"{quoted(shown)} in column {quoted(name)} was not seen in training"
            else:
                self._unseen[name][shown] += 1
        return problems

    def _knows_all(self, name: str, column: ModelColumn, cells: pa.ChunkedArray) -> bool:
        """A reader's dictionary is the training levels and then any new ones."""
        (read_as,) = (typed for typed in self._schema.columns if typed.name == name)
        sizes = {len(chunk.dictionary) for chunk in cells.chunks}
        return sizes <= {len(read_as.levels)} & {len(column.level_codes)}

    def _outcomes(self, batch: Batch) -> tuple[Array, Array | None]:
        frame, response = batch.frame, self._predictor.response
        factors = [_floats(frame[name]) for name in self._weights]
        for name, factor in zip(self._weights, factors, strict=True):
            if (is_bad := ~(factor >= 0)).any():
                raise ValueError(
                    f"{self._file.name}, row {batch.rows[is_bad.argmax()]}: the weight "
                    f"{quoted(name)} must be a number, 0 or more."
                )
        if self._target is not None or response is None:
            outcomes = ClassIndex(self._predictor.classes).numbers(frame[self._target])
        else:
            outcomes, trials = response.read(frame)
            outcomes = np.nan_to_num(outcomes, nan=MISSING)
            outcomes = outcomes.astype(np.int32) if trials is None else outcomes
            factors += [] if trials is None else [trials]
        return outcomes, np.prod(factors, axis=0) if factors else None


def _floats(cells: pa.ChunkedArray) -> Array:
    return cells.cast(pa.float64()).to_numpy()


def _missing(name: str, cells: pa.ChunkedArray) -> dict[int, str]:
    rows = pc.indices_nonzero(cells.is_null()).to_pylist() if cells.null_count else ()
    return dict.fromkeys(rows, f"column {quoted(name)} is missing")


def _joined(batches: list[Batch]) -> Batch:
    starts = np.cumsum([0, *(len(batch.rows) for batch in batches)]).tolist()
    return Batch(
        pa.concat_tables(batch.frame for batch in batches).combine_chunks(),
        batches[0].schema,
        np.concatenate([batch.rows for batch in batches]),
        [note for batch in batches for note in batch.notes],
        {
            start + row: why
            for start, batch in zip(starts, batches, strict=False)
            for row, why in batch.problems.items()
        },
        {
            name: pa.concat_arrays([batch.carried[name].cast(pa.string()) for batch in batches])
            for name in batches[0].carried
        },
    )

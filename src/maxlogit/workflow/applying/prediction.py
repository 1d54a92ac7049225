"""A model's prediction for every row of a file, a batch at a time."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from maxlogit.arrays import Array
from maxlogit.errors import UnseenLevelWarning
from maxlogit.files.tables.grid import distinct_names
from maxlogit.workflow.applying.predictor import Predictor, Rows, predictor_of
from maxlogit.workflow.applying.reading import read_rows
from maxlogit.workflow.bundle import Bundle
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.options import ApplyOptions

_NOT_COMPUTED = "a value is too large, or a term of the formula is undefined or of a new level"


@dataclass(frozen=True)
class Predicted:
    rows: Rows
    probabilities: Array
    """A row for each of `rows`, NaN where there is no prediction."""
    decisions: Array
    """Class numbers, -1 where there is no prediction."""


class Predictions:
    """Iterate once; `n_rows`, `n_unpredicted` and `notes` then tell how it went."""

    def __init__(
        self, bundle: Bundle, file: DataFile, options: ApplyOptions, labelled: bool = False
    ) -> None:
        self.predictor = predictor_of(bundle.model).with_threshold(options.threshold)
        self.n_rows = self.n_unpredicted = 0
        self.notes: list[str] = []
        self._file = file
        self._first_problem: str | None = None
        self._batches = read_rows(
            bundle, self.predictor, file, options, labelled, self.notes.append
        )

    def __iter__(self) -> Iterator[Predicted]:
        for rows in self._batches:
            predicted = _predict(self.predictor, rows)
            self.n_rows += len(rows.numbers)
            if rows.problems and self._first_problem is None:
                first = min(rows.problems)
                self._first_problem = f"row {rows.numbers[first]}: {rows.problems[first]}"
            self.n_unpredicted += len(rows.problems)
            yield predicted
        if self.n_unpredicted:
            self.notes.append(
                f"{self.n_unpredicted:,} of {self.n_rows:,} row(s) have no prediction. "
                f"The first is {self._first_problem}."
            )

    def tables(self) -> Iterator[dict[str, Any]]:
        """Yield the columns to write: those carried over, class, probabilities and a note."""
        classes = self.predictor.classes.tolist()
        labels = pa.array(classes)
        names = ["prediction", *(f"probability_{label}" for label in classes), "note"]
        for predicted in self:
            rows, decisions = predicted.rows, predicted.decisions.astype(np.int32)
            codes = pa.array(decisions, mask=decisions < 0 if rows.problems else None)
            decided = pa.DictionaryArray.from_arrays(codes, labels)
            own = [decided if labels.type == pa.string() else decided.dictionary_decode()]
            own += [*np.ascontiguousarray(predicted.probabilities.T), _reasons(rows)]
            carried = distinct_names([*names, *rows.carried], [])[len(names) :]
            yield dict(zip([*carried, *names], [*rows.carried.values(), *own], strict=True))
        if not self.n_rows:
            self.notes.append(f"{self._file.name} has no rows of data.")


def _predict(predictor: Predictor, rows: Rows) -> Predicted:
    usable, n_classes = rows.usable, len(predictor.classes)
    if usable.any():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UnseenLevelWarning)  # the reader counts them by file
            probabilities, decisions = predictor.predict(rows.features, rows.offset)
        if not rows.problems and not np.isnan(probabilities[:, 0]).any():
            return Predicted(rows, probabilities, decisions)
    predicted = Predicted(rows, np.full((len(usable), n_classes), np.nan), np.full(len(usable), -1))
    if usable.any():
        predicted.probabilities[usable], predicted.decisions[usable] = probabilities, decisions
    undefined = np.flatnonzero(usable & np.isnan(predicted.probabilities[:, 0]))
    predicted.decisions[undefined] = -1
    rows.problems |= dict.fromkeys(undefined.tolist(), _NOT_COMPUTED)
    return predicted


def _reasons(rows: Rows) -> pa.Array:
    codes = np.full(len(rows.numbers), -1, np.int32)
    codes[list(rows.problems)] = np.arange(len(rows.problems))
    reasons = pa.array(rows.problems.values(), pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), reasons)

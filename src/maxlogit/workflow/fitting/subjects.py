"""Finding the rows of one customer or patient, which cross-validation must keep in one fold."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxlogit.arrays import Array
from maxlogit.files.tables.columns import as_text
from maxlogit.files.tables.grid import open_grid
from maxlogit.files.tables.names import quoted
from maxlogit.files.tables.schema import Schema
from maxlogit.files.tables.screening import ROW_NUMBER
from maxlogit.workflow.inputs import DataFile

_MOST_DISTINCT = 0.95  # of the rows; a few namesakes hardly move a score
_FEWEST_SUBJECTS = 10


def find_subjects(file: DataFile, schema: Schema, rows: Array) -> tuple[Array, str] | None:
    """Number the given rows of the file by the finest identifier that repeats, and say so.

    The file is read again, since a fit that needs no folds need not read its identifiers.
    """
    names = [name for name in schema.identifiers if schema.left_out.get(name) != ROW_NUMBER]
    names = [name for name in dict.fromkeys(names) if name not in schema.features]
    if not names:
        return None
    chunks = list(open_grid(file, file.table_options).chunks(names, {}))
    places = np.searchsorted(np.concatenate([chunk.rows for chunk in chunks]), rows)
    found = {}
    for name in names:
        cells = pa.concat_arrays([as_text(chunk.columns[name]) for chunk in chunks]).take(places)
        coded = pc.dictionary_encode(cells)
        n_subjects, numbers = len(coded.dictionary), coded.indices.fill_null(-1).to_numpy().copy()
        if _FEWEST_SUBJECTS <= n_subjects <= _MOST_DISTINCT * (len(cells) - cells.null_count):
            numbers[numbers < 0] = n_subjects + np.arange(cells.null_count)
            found[n_subjects] = numbers, f"Rows with the same {quoted(name)} stay in one fold."
    return found[max(found)] if found else None

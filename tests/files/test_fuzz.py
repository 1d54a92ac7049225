"""Any input gives a result, or a ValueError that names the file."""

import csv
import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from maxlogit.files.events import read_events
from maxlogit.files.formats import FORMATS, detect_format
from maxlogit.files.libsvm import LibsvmSchema, libsvm_batches, read_libsvm
from maxlogit.files.sentences import conllu_sentences, read_conllu
from maxlogit.files.tables.batches import read_batches
from maxlogit.files.tables.grid import TableOptions
from maxlogit.files.tables.schema import Column, Schema
from maxlogit.files.tables.training import Roles, read_table

thorough = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])

WORDS = [
    *'01,;\t"\n\r :#.-x好２²{}[]',
    "NA",
    "1e999",
    "2024-01-31",
    "1/2/24",
    "1,234",
    "true",
    "inf",
]
WORDS += [
    "Total",
    "qid:1",
    "nan",
    "\ufeff",
    "\x1f",
    "\x85",
    "，",
    "12:30",
    "5 kg",
    "9" * 20,
    "sep=,",
]
SCRAPS = st.lists(st.sampled_from(WORDS), max_size=30).map("".join)
SEEDS = {
    "data.csv": 'x,c,d,y\n1.5,u,2024-01-31,0\n2,"v, w",2023-05-06,1\n3,u,2022-01-01,1\n',
    "data.tsv": "x\tc\td\ty\n1,5\tu\t31/1/24\t0\n2\tv\t1/1/24\t1\n",
    "data.jsonl": '{"x": 1.5, "c": "u", "d": null, "y": 0}\n{"x": 2, "c": "v", "d": 0, "y": 1}\n',
    "data.svm": "+1 1:0.5 3:2\n-1 2:1 # note\n",
    "data.conllu": "# one\n1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n\n",
}
KINDS = {"x": "number", "c": "category", "d": "date", "y": "integer"}
SCHEMA = Schema([Column(name, kind) for name, kind in KINDS.items()], "y")


@st.composite
def edited(draw, seed, scraps=SCRAPS):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(seed)))
        new = draw(scraps)
        seed = seed[:start] + new + seed[start + draw(st.sampled_from([0, 1, len(new), 99])) :]
    return seed


def check_table(path, result_or_none):
    table = result_or_none(lambda path: read_table(path, Roles(target="-1")), path)
    if table is not None:
        table.frame.validate(full=True)
        assert len(table.frame) == len(table.rows) > 0
    for batch in result_or_none(lambda path: list(read_batches(path, SCHEMA)), path) or ():
        assert len(batch.frame) == len(batch.rows) > max(batch.problems, default=-1)


@pytest.mark.parametrize("name", ["data.csv", "data.tsv", "data.jsonl"])
@thorough
@given(data=st.data())
def test_text_tables(write, result_or_none, name, data):
    check_table(write(data.draw(SCRAPS | edited(SEEDS[name])), name), result_or_none)


@pytest.fixture(scope="module", params=["data.parquet", "data.xlsx"])
def binary_table(request):
    content, columns = io.BytesIO(), {"x": [1.5, 2], "c": ["u", "v"], "d": [None] * 2, "y": [0, 1]}
    if request.param == "data.parquet":
        pq.write_table(pa.table(columns), content)
    else:
        book = openpyxl.Workbook()
        for row in [list(columns), *zip(*columns.values(), strict=True)]:
            book.active.append(row)
        book.save(content)
    return request.param, content.getvalue()


@thorough
@given(data=st.data())
def test_binary_tables(write, result_or_none, binary_table, data):
    name, seed = binary_table
    check_table(write(data.draw(edited(seed, st.binary(max_size=3))), name), result_or_none)


@thorough
@given(
    st.lists(st.tuples(SCRAPS, st.floats(allow_nan=False, allow_infinity=False)), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_comes_back(write, small_blocks, rows, separator):
    texts = ["a" + text.replace("\r", "").replace("\ufeff", "") + "z" for text, _ in rows]
    numbers, content = [number for _, number in rows], io.StringIO()
    writer = csv.writer(content, delimiter=separator)
    writer.writerows([("text", "x"), *zip(texts, numbers, strict=True)])
    options = TableOptions(separator=separator, decimal=".")
    table = read_table(write(content.getvalue()), Roles(text=["text"], keep=["x"]), options)
    assert table.frame.to_pydict() == {"text": texts, "x": numbers}


@thorough
@given(SCRAPS | edited(SEEDS["data.svm"]) | edited(SEEDS["data.conllu"]))
def test_line_formats(write, result_or_none, text):
    path = write(text, "data")
    assert detect_format(path) in FORMATS
    if (data := result_or_none(read_libsvm, path)) is not None:
        data.features.check_format()
    for batch in libsvm_batches(path, LibsvmSchema(1, 2)):
        batch.features.check_format()
    if (events := result_or_none(read_events, path)) is not None:
        assert len(events.labels) == len(events.contexts)
    if result_or_none(read_conllu, path) is not None:
        assert "".join(line for s in conllu_sentences(path) for line in s.lines) == text

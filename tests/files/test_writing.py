import csv
import gzip
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from maxlogit.files.tables.writing import write_table

BATCHES = [
    {"label": np.array(['a,"b"', "是"]), "p": np.array([0.1, 1 / 3]), "why": [None, None]},
    {
        "label": pa.array([None, "c"]).dictionary_encode(),
        "p": [np.nan, 1e-300],
        "why": ["x\ny", ""],
    },
]
RECORDS = [
    {"label": 'a,"b"', "p": 0.1, "why": None},
    {"label": "是", "p": 1 / 3, "why": None},
    {"label": None, "p": None, "why": "x\ny"},
    {"label": "c", "p": 1e-300, "why": ""},
]


def test_each_format_holds_the_same_records(tmp_path):
    for name in ("out.parquet", "out.jsonl", "out.csv.gz"):
        write_table(tmp_path / name, BATCHES)
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == RECORDS
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())) == RECORDS
    with gzip.open(tmp_path / "out.csv.gz", "rt", encoding="utf-8", newline="") as file:
        as_text = [{key: str(value or "") for key, value in row.items()} for row in RECORDS]
        assert list(csv.DictReader(file)) == as_text


def test_formulas_stay_text_and_numbers_stay_numbers(capsys):
    formulas, others = ["=1+1", "@A1", "-2+3", "+x", " =1"], ["-1", "+1", "-1e-3", "-", "<=50K"]
    write_table(None, [{"=name": formulas + others}])
    guarded = ["'" + text for text in ["=name", *formulas]]
    assert capsys.readouterr().out.splitlines() == guarded + others


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "in.csv").write_text("x\n")
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(ValueError, match="also an input"):
        write_table(tmp_path / "link.csv", BATCHES, inputs=[tmp_path / "in.csv"])


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_interrupted_write_leaves_nothing(tmp_path, name):
    def batches():
        yield BATCHES[0]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(tmp_path / name, batches())
    assert not list(tmp_path.iterdir())


def test_a_workbook_is_refused_and_not_written_as_csv(tmp_path):
    with pytest.raises(ValueError, match="Cannot write ods"):
        write_table(tmp_path / "out.ods", BATCHES)


def test_a_workbook_keeps_text_and_long_numbers_as_text(tmp_path):
    batch = {"=名": ["=1+1", "{=A1}", None], "id": [110101199003071234, 2, 3], "p": [0.25, 1, None]}
    write_table(tmp_path / "out.xlsx", [batch, batch])
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows)
    assert [cell.value for cell in rows[4]] == ["=1+1", "110101199003071234", 0.25]
    assert [cell.value for cell in rows[3]] == [None, "3", None]
    assert not any(cell.data_type == "f" for row in rows for cell in row)

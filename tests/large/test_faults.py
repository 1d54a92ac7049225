"""Bad files give an error that names them, and leave nothing behind."""

import errno
import os
import pickle
import tempfile

import numpy as np
import pytest

import maxlogit as ml
from maxlogit.files.scanning.budget import fits_in_memory, parse_size
from maxlogit.files.scanning.scan import Scan
from maxlogit.files.source import Source
from maxlogit.files.tables.grid import TableOptions
from maxlogit.files.tables.training import Roles


def fit(path, **options):
    return ml.LogisticRegression().fit(ml.scan(path, "y", memory="1M", **options))


@pytest.fixture
def table(make_table):
    return make_table()


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("age", np.nan, "NaN .* in column 'age', row {row}"),
        ("plan", None, "NaN .* in column 'plan', row {row}"),
        ("age", np.inf, "row {row}: .*'age' is not a finite number"),
        ("w", -1.0, "negative in row {row}"),
        ("o", np.nan, "offset is NaN or infinity in row {row}"),
    ],
)
@pytest.mark.parametrize(("suffix", "row"), [("parquet", 2346), ("csv", 2347)])
def test_bad_value_names_file_and_row(tmp_path, table, column, value, message, suffix, row):
    getattr(table, f"to_{suffix}")(tmp_path / f"a.{suffix}", index=False)
    table.loc[2345, "w"] = 1.0
    table.loc[2345, column] = value
    getattr(table, f"to_{suffix}")(tmp_path / f"b.{suffix}", index=False)
    with pytest.raises(ValueError, match=f"b.{suffix}.*{message.format(row=row)}"):
        fit(tmp_path, weight="w", offset="o")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="rate"), "b.parquet differ .* has 'rate'"),
        (lambda t: t.assign(extra=1.0), "b.parquet differ .* has 'extra'"),
        (lambda t: t.assign(plan=1), "'plan' holds numbers in .*b.parquet"),
        (lambda t: t.assign(age="old"), "'age' holds text in .*b.parquet"),
    ],
)
def test_schema_that_differs(tmp_path, table, change, message):
    table.to_parquet(tmp_path / "a.parquet")
    change(table).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(ValueError, match=message):
        fit(tmp_path)


@pytest.mark.parametrize("damage", ["middle", "end"])
def test_corrupt_parquet(tmp_path, table, damage):
    table.to_parquet(tmp_path / "a.parquet")
    table.to_parquet(tmp_path / "b.parquet", row_group_size=500, write_page_checksum=True)
    data = bytearray((tmp_path / "b.parquet").read_bytes())
    if damage == "middle":
        data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    (tmp_path / "b.parquet").write_bytes(data if damage == "middle" else data[:-100])
    with pytest.raises(ValueError, match=r"b\.parquet cannot be read"):
        fit(tmp_path)


def test_corrupt_libsvm(tmp_path):
    (tmp_path / "a.svm").write_text("1 1:1\n0 2:1\n" * 500 + "1 2:x\n")
    with pytest.raises(ValueError, match=r"a\.svm, line 1001"):
        ml.LogisticRegression().fit(ml.scan(tmp_path / "a.svm"))


def test_file_that_changes_between_passes(tmp_path, table):
    table.to_parquet(tmp_path / "a.parquet")
    data = ml.scan(tmp_path / "a.parquet", "y")
    ml.LogisticRegression().fit(data)
    table[:100].to_parquet(tmp_path / "a.parquet")
    with pytest.raises(ValueError, match=r"a\.parquet has changed"):
        ml.LogisticRegression().fit(data)


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()], ids=repr)
def test_full_disk_and_interrupt_leave_nothing(tmp_path, table, monkeypatch, fault):
    table.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    spools = []

    def fail(rows, file, protocol):
        spools.append(file)
        raise fault

    monkeypatch.setattr(pickle, "dump", fail)
    with pytest.raises(type(fault)) as raised:
        fit(tmp_path / "a.csv")
    if isinstance(fault, OSError):
        assert "TMPDIR" in str(raised.value)
        assert "a.csv" in str(raised.value)
    assert spools[0].closed
    assert not os.listdir(tmp_path / "tmp")


def test_misuse(tmp_path, table):
    table.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.svm").write_text("1 1:1\n0 2:1\n")
    model = ml.LogisticRegression()
    with pytest.raises(FileNotFoundError, match="No file matches"):
        ml.scan(tmp_path / "*.csv")
    with pytest.raises(ValueError, match="target="):
        model.fit(ml.scan(tmp_path / "a.parquet"))
    with pytest.raises(ValueError, match="weight="):
        model.fit(ml.scan(tmp_path / "a.parquet", "y"), sample_weight=table.w)
    with pytest.raises(ValueError, match="'plan' must hold numbers"):
        fit(tmp_path / "a.parquet", weight="plan")
    with pytest.raises(ValueError, match="LIBSVM"):
        ml.scan(tmp_path / "a.svm", weight="w")
    with pytest.raises(ValueError, match="in memory"):
        ml.LogisticRegressionCV().fit(ml.scan(tmp_path / "a.svm"), None)
    with pytest.raises(ValueError, match="pass the number"):
        ml.LogisticRegression(threshold="f1").fit(ml.scan(tmp_path / "a.svm"))
    with pytest.raises(ValueError, match="in memory"):
        ml.LogisticRegression(solver="gis").fit(ml.scan(tmp_path / "a.svm"))
    table[table.y == "no"].to_parquet(tmp_path / "a.parquet", index=False)
    with pytest.raises(ValueError, match="only one class"):
        fit(tmp_path / "a.parquet")


def test_progress_is_reported_for_each_pass(tmp_path, table):
    table.to_parquet(tmp_path / "a.parquet")
    done = {}
    sources, roles = [Source(tmp_path / "a.parquet")], Roles(target="y")
    data = Scan(sources, roles, TableOptions(), budget=2**20, progress=done.__setitem__)
    ml.LogisticRegression().fit(data)
    assert done == dict.fromkeys(range(1, data.passes + 1), 1.0)


def test_sizes():
    assert [*map(parse_size, ["1G", "512 mb", "1.5GiB", 2**20])] == [2**30, 2**29, 3 * 2**29, 2**20]
    for size in ("lots", "-1G", "0", "1"):
        with pytest.raises(ValueError, match="amount of memory"):
            parse_size(size)


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.csv.gz"])
def test_whether_a_file_fits(tmp_path, table, name):
    (table.to_parquet if name == "a.parquet" else table.to_csv)(tmp_path / name, index=False)
    assert fits_in_memory([tmp_path / name], 2**22)
    assert not fits_in_memory([tmp_path / name], 2**19)

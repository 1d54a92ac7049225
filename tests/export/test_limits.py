import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import maxlogit as ml

Y = np.arange(10) % 2


def fitted(**columns):
    return ml.LogisticRegression().fit(pd.DataFrame(columns), Y)


@pytest.fixture(params=["to_sql", "to_onnx"])
def export(request):
    return getattr(ml, request.param)


def test_what_is_no_table_model(export):
    with pytest.raises(NotFittedError):
        export(ml.LogisticRegression())
    with pytest.raises(ValueError, match=r"maxlogit\.load"):
        export("model.mxl")


def test_an_offset(export, rng):
    model = ml.LogisticRegression().fit(rng.normal(size=(10, 1)), Y, offset=np.ones(10))
    with pytest.raises(ValueError, match="offset"):
        export(model)


def test_a_column_without_a_name(export):
    with pytest.raises(ValueError, match="without a name"):
        export(fitted(**{"": np.arange(10.0)}))


def test_what_a_database_cannot_hold(rng):
    with pytest.raises(ValueError, match="cannot tell column 'a' from 'A'"):
        ml.to_sql(fitted(a=np.arange(10.0), A=np.ones(10)), "sqlite")
    with pytest.raises(ValueError, match="NUL"):
        ml.to_sql(fitted(**{"a\0": np.arange(10.0)}))
    with pytest.raises(ValueError, match="limit for PostgreSQL is 1,664"):
        ml.to_sql(ml.LogisticRegression().fit(rng.normal(size=(10, 1700)), Y), "postgresql")


def test_bad_options():
    model = fitted(x=np.arange(10.0))
    with pytest.raises(ValueError, match="'duckdb', 'sqlite', 'postgresql'"):
        ml.to_sql(model, "oracle")
    with pytest.raises(ValueError, match="two columns 'prediction'"):
        ml.to_sql(model, keep="prediction")


def test_sqlite_does_not_take_a_word_for_zero():
    X = pd.DataFrame({"x": np.arange(10.0)})
    model = ml.LogisticRegression(missing="indicator").fit(X, Y)
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(
            "CREATE TABLE data (x); INSERT INTO data VALUES ('2.5'), (''), ('2 kg')"
        )
        rows = database.execute(ml.to_sql(model, "sqlite")).fetchall()
    assert [row[2] for row in rows[:2]] == pytest.approx(
        model.predict_proba([[2.5], [np.nan]])[:, 1]
    )
    assert rows[2] == (None, None, None)


def test_onnx_is_written_to_a_path(tmp_path):
    proto = ml.to_onnx(fitted(x=np.arange(10.0)), tmp_path / "model.onnx")
    assert (tmp_path / "model.onnx").read_bytes() == proto.SerializeToString()


def test_sqlite_looks_levels_up_in_an_index():
    X = pd.DataFrame({"shop": np.arange(33_000).astype(str)})
    query = ml.to_sql(ml.LogisticRegression().fit(X, np.arange(33_000) % 2), "sqlite")
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data (shop TEXT)")
        assert "INDEX" in str(database.execute(f"EXPLAIN QUERY PLAN {query}").fetchall())


def test_features_that_are_not_columns(export):
    with pytest.raises(ValueError, match=r"MaxEnt cannot be exported.*computed in Python"):
        export(ml.MaxEnt().fit([["a"], ["b"]], [0, 1]))
    with pytest.raises(ValueError, match=r"log\(x\) is not a plain number"):
        export(ml.logit("y ~ log(x)", {"y": Y, "x": np.arange(1.0, 11)}))

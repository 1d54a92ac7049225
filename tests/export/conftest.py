import os
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import maxlogit as ml
from maxlogit.export.dialects import identifier

_POSTGRESQL_TYPES = {"f": "float8", "i": "bigint", "b": "boolean", "M": "timestamp", "O": "text"}


def _rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def _fetched(cursor):
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def on_duckdb(query, frame, table):
    import duckdb

    with duckdb.connect(config={"threads": 1}) as database:
        database.register("frame", frame)
        database.execute(f"CREATE TABLE {identifier(table)} AS FROM frame")
        return _fetched(database.execute(query))


def on_sqlite(query, frame, table):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql(table, database, index=False)
        return _fetched(database.execute(query))


def on_postgresql(query, frame, table):
    if not (address := os.environ.get("MAXLOGIT_TEST_POSTGRESQL")):
        pytest.skip("needs a PostgreSQL server at MAXLOGIT_TEST_POSTGRESQL; .ci/run starts one")
    import psycopg

    columns = (f"{identifier(c)} {_POSTGRESQL_TYPES[t.kind]}" for c, t in frame.dtypes.items())
    with psycopg.connect(address) as database:
        database.execute(f"CREATE TEMP TABLE {identifier(table)} ({', '.join(columns)})")
        with database.cursor().copy(f"COPY {identifier(table)} FROM STDIN") as copy:
            for row in _rows(frame):
                copy.write_row(row)
        return _fetched(database.execute(query))


DATABASES = {"duckdb": on_duckdb, "sqlite": on_sqlite, "postgresql": on_postgresql}


def run_sql(dialect, model, frame, table="data", **options):
    return DATABASES[dialect](ml.to_sql(model, dialect, table=table, **options), frame, table)


def run_onnx(model, frame, **options):
    import onnx
    import onnxruntime

    proto = ml.to_onnx(model, **options)
    onnx.checker.check_model(proto, full_check=True)
    session = onnxruntime.InferenceSession(proto.SerializeToString())

    def tensor(wanted):
        values = frame if len(wanted.shape) == 2 else frame[wanted.name]
        if len(wanted.shape) == 1 and values.dtype.kind == "M":
            values = (values - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return values.to_numpy(object if wanted.type == "tensor(string)" else np.float64)

    return session.run(None, {wanted.name: tensor(wanted) for wanted in session.get_inputs()})


@pytest.fixture(params=list(DATABASES))
def query(request):
    """Runs a model's SQL on a frame, and returns the whole result."""
    return lambda *args, **options: run_sql(request.param, *args, **options)


@pytest.fixture(params=[*DATABASES, "onnx"], scope="session")
def deployed(request):
    """Runs an exported model on a frame, and returns its predictions and probabilities."""

    def run(model, frame, **options):
        if request.param == "onnx":
            return run_onnx(model, frame, **options)
        result = run_sql(request.param, model, frame, **options)
        return result["prediction"].to_numpy(), result.iloc[:, 1:].to_numpy(np.float64)

    return run

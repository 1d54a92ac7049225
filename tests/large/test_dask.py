"""Dask arrays and frames, on a cluster of worker processes."""

import os
import pickle
import signal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import maxlogit as ml

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

FEATURES = ["age", "region", "income", "rate", "plan"]


@pytest.fixture(scope="module")
def cluster_client():
    with (
        distributed.LocalCluster(
            host="127.0.0.1", dashboard_address=None, n_workers=2, threads_per_worker=1
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster_client):
    with cluster_client.as_current():
        yield cluster_client


@pytest.fixture
def arrays(rng):
    X = rng.normal(size=(4000, 5))
    y = (X[:, :3] + rng.gumbel(size=(4000, 3))).argmax(axis=1)
    return X[np.argsort(y)], np.sort(y)


def test_arrays_with_empty_blocks_and_absent_classes(client, arrays, rng, assert_same_fit):
    (X, y), weight = arrays, rng.random(4000)
    lazy = da.from_array(X, ((0, 1000, 0, 2500, 500), (2, 3)))
    model = ml.LogisticRegression(class_weight="balanced")
    model.fit(lazy, da.from_array(y, 700), sample_weight=weight)
    assert_same_fit(model, X, y, sample_weight=weight)
    for method in (model.predict, model.predict_proba, model.decision_function):
        assert isinstance(method(lazy), da.Array)
        np.testing.assert_allclose(method(lazy).compute(), method(X))
    assert model.score(lazy, y) == pytest.approx(model.score(X, y))


@pytest.mark.parametrize("as_category", [False, True])
def test_frames_with_absent_levels(client, make_table, assert_same_fit, as_category):
    table = make_table().sort_values("region", ignore_index=True)
    lazy = dd.from_pandas(table, npartitions=6)
    lazy, table = (t[t.region != "north"] for t in (lazy, table))
    if as_category:
        lazy = lazy.astype({"region": "category", "y": "category"})
    model = ml.LogisticRegression(C=np.inf).fit(lazy[FEATURES], lazy.y, lazy.w, lazy.o)
    assert_same_fit(model, table[FEATURES], table.y, sample_weight=table.w, offset=table.o)
    predicted = model.predict(lazy, offset=lazy.o).compute()
    assert predicted.tolist() == model.predict(table, table.o).tolist()


@pytest.mark.parametrize("on_cluster", [False, True])
def test_frame_read_from_parquet(request, tmp_path, make_table, assert_same_fit, on_cluster):
    if on_cluster:
        request.getfixturevalue("client")
    table = make_table()
    for part in range(6):
        table[500 * part : 500 * part + 500].to_parquet(tmp_path / f"{part}.parquet", index=False)
    lazy = dd.read_parquet(tmp_path)
    model = ml.LogisticRegression().fit(lazy[FEATURES], lazy.y, table.w, lazy.o.to_dask_array())
    assert_same_fit(model, table[FEATURES], table.y, sample_weight=table.w, offset=table.o)
    scores = model.decision_function(lazy[FEATURES], lazy.o).compute()
    np.testing.assert_allclose(scores, model.decision_function(table, table.o))


def test_rows_stay_aligned_after_a_shuffle(make_table, assert_same_fit):
    table = make_table().assign(key=lambda t: t.index % 50)
    keys = pd.DataFrame({"key": range(50), "size": np.arange(50) % 7})
    lazy = dd.from_pandas(table, 8).merge(dd.from_pandas(keys, 3), on="key", broadcast=False)
    model = ml.LogisticRegression().fit(lazy[["age", "size"]], lazy.y)
    table = table.merge(keys, on="key")
    assert_same_fit(model, table[["age", "size"]], table.y)


def test_standard_errors(client, make_table):
    table = make_table(n_classes=3).assign(ward=lambda t: t.index % 37)
    lazy = dd.from_pandas(table, npartitions=4)
    model = ml.LogisticRegression(C=np.inf).fit(lazy[FEATURES], lazy.y, lazy.w)
    fit = ml.infer(model, lazy, lazy.y, weights="w", cluster=lazy.ward)
    exact = ml.infer(model, table, table.y, weights="w", cluster="ward")
    np.testing.assert_allclose(fit.se, exact.se, 1e-6)


@pytest.fixture
def received(monkeypatch):
    """The pickled answer to every question that the client asks of its workers."""
    answers, get = [], distributed.Client.get

    def recording(self, *args, **options):
        answer = get(self, *args, **options)
        answers.append(pickle.dumps(answer))
        return answer

    monkeypatch.setattr(distributed.Client, "get", recording)
    return answers


@pytest.mark.parametrize("sample_values", [3000, 2**22], ids=["sample", "no sample"])
@pytest.mark.parametrize("options", [{"C": np.inf}, {"l1_ratio": 1, "class_weight": "balanced"}])
def test_no_row_reaches_the_client(
    client, received, monkeypatch, make_table, assert_same_fit, sample_values, options
):
    monkeypatch.setattr("maxlogit.models.blocks.partitions.DaskRows.sample_values", sample_values)
    table = make_table(6000).sort_values("y", ignore_index=True)
    lazy = dd.from_pandas(table, npartitions=4)
    lazy, table = (t[(t.y == "no") | (t.age > 35)] for t in (lazy, table))
    model = ml.LogisticRegression(**options).fit(lazy[FEATURES], lazy.y, lazy.w, lazy.o)
    assert_same_fit(model, table[FEATURES], table.y, sample_weight=table.w, offset=table.o)
    if np.inf == model.C:
        fit, exact = (ml.infer(model, t, t.y, weights="w", offset="o") for t in (lazy, table))
        np.testing.assert_allclose(fit.se, exact.se, 1e-6)
    assert len(received) > 3
    assert max(map(len, received)) < 3000
    everything = b"".join(received)
    values = table[["age", "income", "rate", "o"]].to_numpy().ravel()
    assert not any(value.tobytes() in everything for value in values)


def test_only_the_search_among_columns_fetches_rows(client, received, rng):
    X = rng.normal(size=(20_000, 3))
    lazy = da.from_array(X, (5000, 3))
    with pytest.warns(ml.SeparationWarning, match="'x1' predicts"):
        ml.LogisticRegression(C=np.inf).fit(lazy, X[:, 1] > 0)
    assert max(map(len, received)) < 3000
    with pytest.warns(ml.SeparationWarning, match="'x[01]', 'x[01]' together"):
        ml.LogisticRegression(C=np.inf).fit(lazy, X[:, 0] + X[:, 1] > 0.3)
    assert max(map(len, received)) < X.nbytes / 20


def test_sample_with_empty_blocks_and_dependent_columns(arrays, monkeypatch, assert_same_fit):
    monkeypatch.setattr("maxlogit.models.blocks.partitions.DaskRows.sample_values", 4000)
    X, y = arrays
    X = np.column_stack([X, X[:, 0] - X[:, 3]])
    lazy = da.from_array(X, ((0, 1000, 0, *[75] * 40), 6))
    for data in (lazy, lazy.map_blocks(sparse.csr_matrix)):
        assert_same_fit(ml.LogisticRegression().fit(data, y), X, y)
    with pytest.warns(ml.DependentColumnsWarning, match="'x5' .made of 'x0', 'x3'"):
        ml.LogisticRegression(C=np.inf).fit(lazy, y)


def test_killed_worker_changes_nothing(client, arrays, monkeypatch):
    monkeypatch.setattr("maxlogit.models.blocks.partitions.DaskRows.sample_values", 4000)
    X, y = (da.from_array(part, (500, *part.shape[1:])) for part in arrays)
    undisturbed = ml.LogisticRegression().fit(X, y)
    victim, killed = min(client.run(os.getpid).values()), []

    def kill_after_first_step(iteration, *_):
        if iteration == 1:
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
            killed.append(victim)

    monkeypatch.setattr("maxlogit.models.options.progress_printer", lambda _: kill_after_first_step)
    model = ml.LogisticRegression().fit(X, y)
    assert killed
    assert model.n_iter_ > 1
    np.testing.assert_array_equal(model.coef_, undisturbed.coef_)


def test_without_a_cluster(arrays, assert_same_fit):
    X, y = arrays
    lazy = da.from_array(X, (100, 5))
    assert_same_fit(ml.LogisticRegression().fit(lazy, y), X, y)
    assert_same_fit(ml.LogisticRegression().fit(lazy.map_blocks(sparse.csr_matrix), y), X, y)
    unknown_lengths = lazy[lazy[:, 0] > 0]
    kept = X[:, 0] > 0
    assert_same_fit(ml.LogisticRegression().fit(unknown_lengths, y[kept]), X[kept], y[kept])


def test_declared_order_of_levels_is_kept(make_table):
    table = make_table().astype({"plan": pd.CategoricalDtype(["b", "unused", "a"])})
    lazy = dd.from_pandas(table.sort_values("plan", ascending=False, ignore_index=True), 4)
    model = ml.LogisticRegression().fit(lazy[["plan"]], lazy.y)
    assert model.coef_names_.tolist() == ["plan[b]", "plan[a]"]


def test_errors_say_where(arrays, make_table):
    X, y = arrays
    X[3210, 2] = np.nan
    with pytest.raises(ValueError, match="column 'x2', row 3210"):
        ml.LogisticRegression().fit(da.from_array(X, (500, 5)), y)
    with pytest.raises(ValueError, match="X has 4000 rows and y has 10"):
        ml.LogisticRegression().fit(da.from_array(X, (500, 5)), da.from_array(y[:10]))
    lazy = dd.from_pandas(make_table(), npartitions=3)
    with pytest.raises(ValueError, match=r"Partition \d: X has 1000 rows here"):
        ml.LogisticRegression().fit(lazy[FEATURES], lazy.y[lazy.w > 0])

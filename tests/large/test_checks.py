"""Separation and dependent columns are judged on all the rows, not on the sample."""

import numpy as np
import pandas as pd
import pytest

import maxlogit as ml


@pytest.fixture
def table(rng):
    table = pd.DataFrame(rng.normal(size=(6000, 3)), columns=["a", "b", "c"])
    return table.assign(y=(table.a + rng.logistic(size=len(table)) > 0) * 1)


@pytest.fixture
def fit(tmp_path):
    def fit(table):
        table.to_parquet(tmp_path / "table.parquet")
        return ml.LogisticRegression(C=np.inf).fit(ml.scan(tmp_path, "y", memory="1M"))

    return fit


def test_dependent_column(table, fit, assert_same_fit):
    table = table.assign(d=table.a - 2 * table.c + 7)
    with pytest.warns(ml.DependentColumnsWarning, match="'d' .made of 'a', 'c', the intercept"):
        model = fit(table)
    with pytest.warns(ml.DependentColumnsWarning):
        assert_same_fit(model, table.drop(columns="y"), table.y)


def test_column_that_only_the_sample_finds_empty(table, fit, assert_same_fit):
    table["rare"] = 0.0
    table.loc[[10, 11, 5000], ["rare", "y"]] = [[1, 0], [1, 1], [1, 1]]
    assert_same_fit(fit(table), table.drop(columns="y"), table.y)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rare_dummy_that_separates(table, fit, n_classes):
    table["y"] += (n_classes == 3) * (table.index % 5 == 1)
    table["rare"] = 0.0
    table.loc[[10, 5000], ["rare", "y"]] = 1
    with pytest.warns(ml.SeparationWarning, match="'rare' predicts"):
        model = fit(table)
    assert not model.converged_
    assert np.isfinite(model.coef_).all()


def test_columns_that_separate_together(table, fit):
    table["y"] = (table.a + table.b > 0.3) * 1
    with pytest.warns(ml.SeparationWarning, match="'[ab]', '[ab]' together"):
        model = fit(table)
    assert model.score(table, table.y) == 1


def test_rare_rows_that_separate_by_a_difference(table, fit):
    table["d"] = table.c
    table.loc[[10, 5000], "y"] = 1
    table.loc[[10, 5000], "d"] += 1
    with pytest.warns(ml.SeparationWarning, match="'[cd]', '[cd]' together"):
        fit(table)


def test_one_row_that_prevents_separation(table, fit, assert_same_fit):
    table["y"] = (table.a + table.b > 0.3) * 1
    table.loc[4321, ["a", "b", "y"]] = [0.2, 0.2, 0]
    assert_same_fit(fit(table), table.drop(columns="y"), table.y)

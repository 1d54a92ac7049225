"""`infer` on a scan gives the table that it gives in memory."""

import numpy as np
import pytest

import maxlogit as ml

FEATURES = ["age", "region", "income", "rate", "plan"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "w"},
        {"frequency": "times"},
        {"frequency": "times", "cov": "HC0"},
        {"cov": "HC3"},
        {"cluster": "ward"},
        {"cluster": "region", "weights": "w"},
    ],
    ids=str,
)
@pytest.mark.parametrize(("n_classes", "suffix"), [(2, "csv"), (3, "parquet")])
def test_same_table(tmp_path, make_table, options, n_classes, suffix):
    table = make_table(n_classes=n_classes).assign(times=lambda t: 2 * t.w)
    table["ward"] = table.index % 41
    getattr(table, f"to_{suffix}")(tmp_path / f"a.{suffix}", index=False)
    weight = options.get("weights") or options.get("frequency")
    data = ml.scan(tmp_path, "y", columns=FEATURES, weight=weight, memory="2M")
    model = ml.LogisticRegression(C=np.inf).fit(data)
    fit, exact = ml.infer(model, data, **options), ml.infer(model, table, table.y, **options)
    np.testing.assert_allclose(fit.coef, exact.coef, 1e-7)
    np.testing.assert_allclose(fit.se, exact.se, 1e-6)
    assert str(fit.summary()) == str(exact.summary())


@pytest.mark.parametrize("intercept", [True, False])
def test_offset_and_dependent_column(tmp_path, make_table, intercept):
    table = make_table().assign(months=lambda t: 12 * t.age)
    table.to_parquet(tmp_path / "a.parquet")
    data = ml.scan(tmp_path, "y", offset="o", drop="w", memory="2M")
    with pytest.warns(ml.DependentColumnsWarning):
        model = ml.LogisticRegression(C=np.inf, fit_intercept=intercept).fit(data)
    with pytest.warns(ml.DependentColumnsWarning, match="'months' .made of 'age'"):
        fit = ml.infer(model, data)
    with pytest.warns(ml.DependentColumnsWarning):
        exact = ml.infer(model, table, table.y, offset="o")
    assert str(fit.summary()) == str(exact.summary())
    fit.save(tmp_path / "fit")
    np.testing.assert_allclose(ml.load(tmp_path / "fit").se, exact.se, 1e-6)


def test_refusals(tmp_path, make_table):
    make_table().to_parquet(tmp_path / "a.parquet")
    make_table(seed=1).to_parquet(tmp_path / "b.parquet")
    data = ml.scan(tmp_path / "a.parquet", "y", weight="w")
    model = ml.LogisticRegression(C=np.inf).fit(data)
    with pytest.raises(ValueError, match="weight column is 'w'"):
        ml.infer(model, data)
    with pytest.raises(ValueError, match=r"a\.parquet: frequency is a fraction in row"):
        ml.infer(model, data, frequency="w")
    with pytest.raises(ValueError, match="not the maximum-likelihood fit"):
        ml.infer(model, ml.scan(tmp_path / "b.parquet", "y", weight="w"), weights="w")
    with pytest.raises(ValueError, match="needs the training rows"):
        ml.infer(model, data, weights="w").residuals()
    model.converged_ = False
    with pytest.raises(ValueError, match="finite optimum"):
        ml.infer(model, data, weights="w")

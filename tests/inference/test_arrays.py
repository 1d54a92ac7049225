"""`infer`, fits from sums, and the shared hard cases."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse

import maxlogit as ml


def unpenalised(X, y, sample_weight=None, offset=None, **options):
    return ml.LogisticRegression(C=np.inf, **options).fit(X, y, sample_weight, offset)


@pytest.mark.parametrize("response", ["y", "pick"])
@pytest.mark.parametrize("kind", ["weights", "frequency"])
def test_an_estimator_has_the_statistics_of_its_formula(table, response, kind, tmp_path):
    X, y, weight = table[["x", "g", "flag"]], table[response], table["k"] - 1
    fit = ml.infer(unpenalised(X, y, weight), X, y, **{kind: weight})
    wanted = ml.logit(f"{response} ~ x + g + flag", table, **{kind: weight})
    for name in ("odds_ratios", "drop1", "marginal_effects", "vif"):
        assert_frame_equal(getattr(fit, name)(), getattr(wanted, name)(), rtol=1e-6)
    assert list(fit.leverage().index) == list(wanted.leverage().index)
    fit.save(tmp_path / "m")
    found = ml.load(tmp_path / "m").predict(X, interval=True)
    assert_frame_equal(found, wanted.predict(X, interval=True), rtol=1e-6)


@pytest.mark.parametrize(
    "convert", [np.asarray, np.asfortranarray, sparse.csr_array, np.ndarray.tolist]
)
def test_any_matrix(table, convert):
    X, y = convert(table[["x", "flag"]].to_numpy()), table["y"].to_numpy()
    model = unpenalised(X, y, offset=table["z"], fit_intercept=False)
    fit = ml.infer(model, X, y, offset=table["z"], cluster=table["site"].astype(str))
    wanted = ml.logit("y ~ 0 + x + flag", table, offset="z", cluster="site")
    assert_allclose(fit.table(), wanted.table(), rtol=1e-6)
    assert_allclose(fit.marginal_effects()["se"], wanted.marginal_effects()["se"], rtol=1e-6)
    assert_allclose(fit.predict(X, offset=table["z"]), wanted.predict(), rtol=1e-6)


def test_what_would_give_wrong_statistics_is_refused(table):
    X, y = table[["x", "z"]], table["y"]
    for model, data, message in [
        (ml.LogisticRegression().fit(X, y), X, "penalised"),
        (unpenalised(X, y, class_weight="balanced"), X, "class_weight"),
        (unpenalised(X, y, table["k"]), X, "weights=.*frequency="),
        (unpenalised(X, y), X[::-1], "not the maximum-likelihood fit"),
        (unpenalised(X, y), X.where(X.x < 2), "NaN"),
        (unpenalised(X, y, offset=table["k"]), X, "offset="),
    ]:
        with pytest.raises(ValueError, match=message):
            ml.infer(model, data, y)


@pytest.mark.parametrize("cov", ["model", "HC1", "HC3"])
@pytest.mark.parametrize("firth", [False, True])
def test_raw_powers_of_a_year_lose_no_digits(table, cov, firth):
    table["year"], table["t"] = table["site"] + 2000.0, table["site"] - 12.0
    raw, centred = (
        ml.logit(f"y ~ x + {v} + I({v}**2) + I({v}**3)", table, cov=cov, firth=firth)
        for v in ("year", "t")
    )
    assert_allclose(raw.table().iloc[[1, 4]], centred.table().iloc[[1, 4]], rtol=1e-5)
    assert_allclose(raw.predict(interval=True), centred.predict(interval=True), rtol=1e-5)


def fits_of(case):
    """Yield the case fitted from a formula, and through an estimator if one can."""
    data = pd.DataFrame(case.X).rename(columns=str).assign(outcome=case.y)
    options = {"offset": case.offset, "weights": case.sample_weight, "cov": "model"}
    if case.groups is not None:
        yield ml.conditional_logit("outcome ~ .", data, group=case.groups, **options)
        return
    yield ml.logit("outcome ~ .", data, **options)
    yield ml.infer(
        unpenalised(case.X, case.y, case.sample_weight, case.offset), case.X, case.y, **options
    )


def test_hard_cases(cases):
    n_errors = 0
    for name, case in cases.all_cases():
        wanted = case.expected
        if np.isfinite(case.C) or isinstance(wanted, cases.Refusal | cases.Prediction):
            continue
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fits = list(fits_of(case))
        for fit in fits:
            if isinstance(wanted, cases.Separation):
                assert all(column in fit.summary().notes[0] for column in wanted.columns), name
                continue
            weights = fit.estimates.weights
            assert cases.score_error(case, weights[:-1].T, weights[-1]) < 1e-6, name
            assert bool(caught) == bool(fit.aliased) == isinstance(wanted, cases.Aliased), name
            if getattr(wanted, "std_errors", None):
                assert_allclose(fit.se, wanted.std_errors, rtol=1e-6, err_msg=name)
                n_errors += 1
    assert n_errors > 20

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import maxlogit as ml
from maxlogit.design.sparse import Sparse
from maxlogit.design.table import Table
from maxlogit.inference.api import fit_quietly
from maxlogit.inference.formula import Formula
from maxlogit.inference.reading import Options, read_sample

FACTORS = [
    *("x", "z", "g", "h", "C(k)", "C(site)", "C(g, contr.sum)", "C(k, contr.poly)"),
    *("C(g, contr.treatment(base='b'))", "C(k, Helmert)", "C(g, levels=['c', 'a', 'b'])"),
    *("np.log(z)", "I(x**2)", "{x > 0}", "bs(z, df=4)", "cr(z, df=3)", "poly(x, 2)", "scale(z)"),
    *("bs(z, df=4, include_intercept=True)", "C(x > 0)", "I(x * (g == 'a'))", "cc(z, df=3)"),
]
TERMS = st.lists(st.sampled_from(FACTORS), min_size=1, max_size=3, unique=True).map(":".join)


def assert_same_as_formulaic(formula, data):
    sample = read_sample(formula, data, Options())
    wanted = formulaic.model_matrix(formula, data).rhs
    wanted = wanted.drop(columns="Intercept") if sample.inputs.intercept else wanted
    assert sample.inputs.names == list(wanted.columns)
    assert_allclose(sample.likelihood.design.to_dense(), wanted.to_numpy(float), atol=1e-12)


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(terms=st.lists(TERMS, min_size=1, max_size=3), start=st.sampled_from(["", "0 + "]))
def test_columns_and_names_are_formulaics(table, terms, start):
    assert_same_as_formulaic(f"y ~ {start}{' + '.join(terms)}", table)


@pytest.mark.parametrize(
    "right", ["g * h * x", "(x + g + h)**2 - x:h", "g / x", "g:h - 1", "x %in% g", "1", "-1 + x"]
)
def test_operators(table, right):
    assert_same_as_formulaic(f"y ~ {right}", table)


@pytest.mark.parametrize(("more", "storage"), [("", Table), (" + x:C(site)", Sparse)])
def test_large_tables_do_not_fill_in_their_factors(table, more, storage):
    data = pd.concat([table] * 45, ignore_index=True)
    formula = "y ~ x + g + z + C(site) + g:h" + more
    assert_same_as_formulaic(formula, data)
    design = read_sample(formula, data, Options()).likelihood.design
    assert isinstance(design, storage)
    assert design.n_stored < 8 * len(data)
    large, small = ml.logit(formula, data), ml.logit(formula, table)
    assert_allclose(large.coef, small.coef, rtol=1e-6)
    assert_allclose(large.se * 45**0.5, small.se, rtol=1e-6)


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("I(x - x.mean())", lambda d: d.x - d.x.mean()),
        ("I(x / x.std())", lambda d: d.x / d.x.std()),
        ("I((x > 0) & (z < 3))", lambda d: (d.x > 0) & (d.z < 3)),
        ("I((x > 0) + (z < 3))", lambda d: 1 * (d.x > 0) + (d.z < 3)),
        ("I(g.isin(['a', 'c']).astype(int))", lambda d: d.g != "b"),
        ("I(k in [1, 3])", lambda d: d.k != 2),
        ("np.where(g != 'a', z, -1)", lambda d: d.z.where(d.g != "a", -1)),
        ("np.sin(2 * np.pi * z)", lambda d: np.sin(2 * np.pi * d.z)),
        ("np.clip(x, -1, 1)", lambda d: d.x.clip(-1, 1)),
        ("exp(`x`)", lambda d: np.exp(d.x)),
        ("Q('x')", lambda d: d.x),
    ],
)
def test_expressions_predict_one_row_as_they_fitted_it(table, code, values):
    fit, plain = ml.logit(f"y ~ {code}", table), ml.logit("y ~ v", table.assign(v=values(table)))
    assert_allclose(fit.coef, plain.coef)
    assert_allclose(fit.predict(table[5:6]), plain.predict()[5:6])


def test_odd_column_names(table, tmp_path):
    names = {
        "x": "体重（kg）",
        "z": "µg",
        "g": 'it\'s "$" a:b',
        "h": "in",
        "flag": "a`b\\",
        "y": "好 瓜",
    }
    data = table[list(names)].rename(columns=names)
    wanted = ml.logit("y ~ x + z + g + h + flag", table)
    built = Formula.of_columns("好 瓜", list(data.columns[:-1]))
    for fit in (ml.logit("`好 瓜` ~ .", data), fit_quietly(built, data, Options())):
        fit.save(tmp_path / "m")
        assert_allclose(ml.load(tmp_path / "m").predict(data), wanted.predict())
    fit = ml.logit("`好 瓜` ~ I(`体重（kg）` * 2) + log(µg) + `in`", data)
    assert_allclose(fit.z, ml.logit("y ~ x + log(z) + h", table).z)


def test_a_dot_leaves_out_the_columns_of_options(table):
    fit = ml.logit(
        "y ~ .", table[["y", "x", "k", "z", "site"]], frequency="k", offset="log(z)", cluster="site"
    )
    assert list(fit.coef.index) == ["Intercept", "x"]


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda d: pl.from_pandas(d).lazy(),
        pa.Table.from_pandas,
        lambda d: d.convert_dtypes(),
        lambda d: d.astype({"g": "category", "k": object}),
        lambda d: {name: d[name].to_numpy() for name in d},
    ],
)
def test_any_frame_gives_the_same_fit(table, convert):
    table.loc[3, "x"], table.loc[7, "g"] = np.nan, None
    formula = "pick ~ x * g + C(k) + log(z)"
    wanted, fit = (ml.logit(formula, data, cluster="site") for data in (table, convert(table)))
    pd.testing.assert_frame_equal(fit.table(), wanted.table())
    assert_allclose(fit.predict(convert(table)), wanted.predict(table))


def test_incomplete_rows_are_dropped_and_counted(table):
    table["w"] = 1.0
    table.loc[[1, 2], "x"], table.loc[[2, 3], "g"], table.loc[4, "w"] = np.nan, None, np.nan
    table.loc[5, "z"], table.loc[6, "y"], table.loc[1, "h"] = -1.0, np.nan, "only here"
    fit = ml.logit("y ~ I(x > 0) + g + h + log(z)", table, frequency="w")
    assert fit.left_out.missing == {"y": 1, "w": 1, "x": 2, "g": 2, "log(z)": 1}
    assert "6 dropped for missing values" in fit.summary()
    assert_allclose(fit.coef, ml.logit(fit.formula, table.drop(range(1, 7))).coef)
    assert list(fit.residuals().index[:2]) == [0, 7]
    predicted = fit.predict(table.set_index(table.index + 100))
    assert list(predicted.index[predicted.isna()]) == [101, 102, 103, 105]
    assert fit.predict({"x": 1.0, "g": None, "h": "u", "z": 2.0}).isna().all()
    assert fit.predict(table[:0], interval=True).shape == (0, 4)


def test_rows_of_zero_weight_are_absent(table):
    table["w"] = 1.0 * (table.index >= 5)
    table.loc[:4, ["x", "g", "y"]] = [np.inf, "junk", 7]
    formula = "y ~ scale(x) + g"
    fit = ml.logit(formula, table, weights="w")
    pd.testing.assert_frame_equal(fit.table(), ml.logit(formula, table[5:], cov="HC1").table())
    assert fit.left_out.zero_weight == 5


def test_later_edits_of_the_frame_do_not_reach_the_fit(table):
    data = table[["x", "z", "y"]].astype(float).copy()
    fit = ml.logit("y ~ x + z", data)
    before = fit.marginal_effects()
    data.loc[:, "x"] = 0.0
    pd.testing.assert_frame_equal(fit.marginal_effects(), before)


@pytest.mark.parametrize(
    ("labels", "options", "event"),
    [
        (["control", "case"], {}, "case"),
        (["阴性", "阳性"], {}, "阳性"),
        (["non-smoker", "Smoker"], {}, "Smoker"),
        (["未违约", "违约"], {}, "违约"),
        (["b", "a"], {}, "b"),
        (["Normal", "Cancer"], {}, "Cancer"),
        (["正常", "不良"], {}, "不良"),
        (["normal", "control"], {}, "normal"),
        ([2, 1], {}, 2),
        ([False, True], {}, True),
        (["a", "b"], {"event": "a"}, "a"),
        (["a", "b"], {"base": "b"}, "a"),
        (pd.Categorical(["case", "control"], ["case", "control", "unused"]), {}, "control"),
    ],
)
def test_the_event(table, labels, options, event):
    table["label"] = pd.Series(labels).take(table["y"]).array
    fit = ml.logit("label ~ x", table, **options)
    assert repr(fit.event) == repr(event)
    assert f"label = {event}" in fit.summary()
    sign = 1 if event == labels[1] else -1
    assert_allclose(sign * fit.coef, ml.logit("y ~ x", table).coef)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ xx", {}, "no column 'xx'. Did you mean 'x'"),
        ("x + z", {}, "needs one ~"),
        ("y ~ x +* z", {}, "cannot be read"),
        ("y ~ log(x", {}, "cannot be read"),
        ("y ~ x | g", {}, r"C\(group\)"),
        ("y ~ factor(k)", {}, r"Use C\(x\)"),
        ("y ~ I(x^2)", {}, r"x\*\*2"),
        ("y ~ np.log(z, x)", {}, "takes 1 argument"),
        ("y ~ log(g)", {}, "needs numbers"),
        ("y ~ C(g, contr.treatment('d'))", {}, "not among"),
        ("y ~ C(g, levels=['a', 'b'])", {}, "lacks 'c'"),
        ("y ~ log(flag)", {}, r"log\(flag\) is infinity .* row"),
        ("y ~ y + x", {}, "both sides"),
        ("I(np.round(100 * x * z)) ~ g", {}, "not an identifier"),
        ("y ~ 0", {}, "no coefficient"),
        ("y ~ C(x):C(site)", {}, "limit of 4,000"),
        ("y ~ (x + z + g + h + k)**12", {}, "too many interactions"),
        ("z ~ x", {}, "successes \\+ failures"),
        ("y + x ~ z", {}, "x is no count in row"),
        ("I(z > 0) ~ x", {}, "only one class"),
        ("y ~ x", {"event": "yes"}, "not a class"),
        ("pick ~ x", {"event": "car"}, "needs two classes"),
        ("y + k ~ x", {"event": 1}, "do not apply"),
        ("y ~ x", {"weights": "x"}, "negative in row"),
        ("y ~ x", {"frequency": "z"}, "weights="),
        ("y ~ x", {"weights": [1, 2]}, "has 2 values"),
        ("y ~ x", {"weights": pd.Series(1.0, range(1, 401))}, "another index"),
        ("y ~ x", {"cov": "HC2"}, "unknown"),
        ("y ~ x", {"cov": "HC1", "cluster": "site"}, "would ignore"),
        ("y ~ x + x^2", {}, r"write I\(x\*\*2\)"),
        ("y ~ z**3", {}, r"write I\(z\*\*3\)"),
        ("y ~ weight(kg)", {}, "backticks"),
        ("y ~ x", {"cov": "cluster"}, "needs cluster="),
        ("y ~ x", {"cluster": np.ones(400)}, "two clusters"),
        ("y ~ x", {"firth": "yes"}, "True, False or 'auto'"),
        ("pick ~ x", {"offset": "z"}, "one for each class"),
    ],
)
def test_bad_input_is_explained(table, formula, options, message):
    with pytest.raises(ValueError, match=message):
        ml.logit(formula, table, **options)


def test_bad_new_rows_are_explained(table):
    fit = ml.logit("y ~ x + g", table, offset="z")
    for data, message in [
        (table.assign(g="islands"), "g has levels unseen .* 'islands'"),
        (table.assign(x="many"), "'x' should hold numbers"),
        (table.drop(columns="x"), "no column 'x'"),
        (table.drop(columns="z"), "fitted with offset="),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.predict(data)
    assert_allclose(fit.predict(table.drop(columns="z"), offset=table["z"]), fit.predict())


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        (
            "y ～ x ＊ C（g， contr.treatment（base＝‘b’））",
            "y ~ x * C(g, contr.treatment(base='b'))",
        ),
        ("y ~ C(class) + log(yield)", "y ~ C(g) + log(z)"),
        ("y ~ C(band, contr.treatment(base='(2, 3]'))", "y ~ C(ceil(z), contr.treatment(base=3))"),
        ("y ~ log(`z (0, 5]`) + `（x）`", "y ~ log(z) + x"),
    ],
)
def test_formulas_as_people_type_them(table, typed, plain, tmp_path):
    copies = {"class": "g", "yield": "z", "z (0, 5]": "z", "（x）": "x"}
    table = table.assign(**{new: table[old] for new, old in copies.items()})
    table["band"] = pd.cut(table["z"], [1, 2, 3, 4, 5])
    fit = ml.logit(typed, table)
    assert np.allclose(fit.coef, ml.logit(plain, table).coef)
    fit.save(tmp_path / "fit")
    assert np.allclose(ml.load(tmp_path / "fit").predict(table), fit.predict())


def test_numbers_held_as_text_are_pointed_out(table):
    table["dose"] = np.where(table["site"] == 0, "<1", table["site"].astype(str))
    with pytest.warns(UserWarning, match="'dose' holds numbers as text, because of '<1'"):
        ml.logit("y ~ dose", table)
    ml.logit("y ~ C(dose)", table)


def test_one_row_of_a_frame_is_predicted_under_its_label(table):
    fit = ml.logit("y ~ x + g + C(k)", table)
    pd.testing.assert_series_equal(fit.predict(table.iloc[7]), fit.predict(table.iloc[[7]]))
    with pytest.raises(ValueError, match="interval=True"):
        fit.predict(table, level=0.9)

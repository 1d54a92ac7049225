import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import maxlogit as ml
from maxlogit.inference import again

RIGHT = (
    "x * g + C(k, contr.sum) + poly(z, 2):flag + cr(site, df=3, constraints='center') + scale(z)"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.maxlogit"


def rewrite(path, edit):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["model.json"])
    edit(document["state"])
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"model.json": json.dumps(document)}).items():
            archive.writestr(name, data)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (f"y ~ {RIGHT}", {"cluster": "site", "offset": "z / 9"}),
        ("pick ~ bs(x, df=4) + I(z - z.mean())", {"base": "car", "firth": True}),
        ("y + k ~ standardize(x) + center(z)", {"weights": "z"}),
        ("y ~ x", {"group": "site"}),
    ],
)
def test_a_loaded_fit_shows_and_predicts_the_same(table, path, formula, options):
    fit = (ml.conditional_logit if "group" in options else ml.logit)(formula, table, **options)
    fit.save(path)
    loaded = ml.load(path)
    assert loaded.summary() == fit.summary()
    assert_frame_equal(
        loaded.predict(table[:9], interval=True), fit.predict(table[:9], interval=True)
    )
    assert_allclose(again.refit(loaded, table).coef, fit.coef)
    with pytest.raises(ValueError, match="needs the training rows"):
        loaded.marginal_effects()


def test_a_separated_fit_keeps_its_infinities(table, path):
    with pytest.warns(ml.SeparationWarning):
        fit = ml.logit("y ~ z + I(y * (x > 1))", table)
    fit.save(path)
    assert_frame_equal(ml.load(path).table(), fit.table())


def test_the_file_holds_no_rows(table, path):
    sizes = []
    for rows in (table, table.sample(4000, replace=True, random_state=0)):
        ml.logit(f"y ~ {RIGHT}", rows, weights=rows["z"].to_numpy(), cluster="site").save(path)
        sizes.append(path.stat().st_size)
    assert sizes[1] < sizes[0] + 100


@pytest.mark.parametrize(
    "code",
    [
        "__import__('os').getcwd()",
        "np.load('weights.npy')",
        "open('notes.txt')",
        "eval('z')",
        "I(z.__class__)",
        "I([v for v in z])",
        "I((lambda: z)())",
        "I(z[0])",
        "z.to_csv('out.csv')",
        "scale(z, _state=z)",
        "I(f'{z}')",
    ],
)
@pytest.mark.parametrize("where", ["text", "terms", "both"])
def test_an_edited_formula_is_refused(table, path, code, where):
    ml.logit("y ~ log(z)", table).save(path)

    def edit(state):
        formula = state["inputs"]["formula"]
        if where != "terms":
            formula["text"] = f"y ~ log(z) + {code}"
        if where != "text":
            formula["terms"] = [[{"code": code}]]

    rewrite(path, edit)
    with pytest.raises(ValueError, match="damaged or was edited"):
        ml.load(path)


@pytest.mark.parametrize("offset", ["open('notes.txt')", "np.load('a')"])
def test_an_edited_offset_is_refused(table, path, offset):
    ml.logit("y ~ x", table, offset="log(z)").save(path)
    rewrite(path, lambda state: state["setup"].update(offset=[offset]))
    with pytest.raises(ValueError, match="not one of the allowed"):
        ml.load(path).predict(table)


@pytest.mark.parametrize(
    "edit",
    [
        lambda state: state["setup"].update(classes=[1, 2, 3]),
        lambda state: state["setup"].update(base=5),
        lambda state: state["inputs"]["factors"][1].update(levels=["a"]),
        lambda state: state["estimates"].update(status=[[9]] * 4),
        lambda state: state["totals"].update(loss="small"),
        lambda state: state.pop("left_out"),
    ],
)
def test_damage_is_reported_on_loading(table, path, edit):
    ml.logit("y ~ x + g", table).save(path)
    rewrite(path, edit)
    with pytest.raises(ValueError, match="damaged or was edited"):
        ml.load(path)


@pytest.mark.parametrize(
    "formula", ["y ~ x + C(k) + C(g, contr.treatment('b'))", "pick ~ 0 + g + x + h"]
)
def test_plain_terms_become_a_classifier(table, formula):
    fit = ml.logit(formula, table)
    model = fit.to_classifier()
    assert_allclose(model.predict_proba(table), fit.predict_proba(table))
    assert list(model.predict(table)) == list(fit.predict(table, kind="class"))
    with pytest.raises(ValueError, match="x:g is not a plain number"):
        ml.logit("y ~ x * g", table).to_classifier()


def test_a_threshold_is_kept(table, path):
    fit = ml.logit("y ~ x", table)
    fit.threshold = 0.2
    fit.save(path)
    wanted = list(1 * (fit.predict() > 0.2))
    assert list(ml.load(path).predict(table, kind="class")) == wanted
    assert list(fit.to_classifier().predict(table)) == wanted


def test_observed_outcomes_of_new_rows(table):
    fit = ml.logit("pick ~ x", table, frequency="k")
    outcome, weight = again.observed(fit, {"pick": ["train", "boat", None], "k": [2, 1, 1]})
    assert_allclose([outcome, weight], [[2, np.nan, np.nan], [2, 1, 1]])


def test_plain_columns_need_no_slow_import(path):
    script = f"""
import sys, maxlogit
from maxlogit.inference.api import Formula, Options, fit_quietly
data = {{"x": [1, 2, 3, 4, 5, 6], "g": list("ababab"), "y": [0, 1, 1, 0, 0, 1]}}
fit_quietly(Formula.of_columns("y", ["x", "g"]), data, Options()).save({str(path)!r})
fit = maxlogit.load({str(path)!r})
fit.summary(), fit.predict(data)
print(*(name for name in ("sklearn", "scipy.stats", "formulaic", "numba") if name in sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import maxlogit as ml

FIT = "fit patients.csv --target y"
FORMULA = "y ~ age + dose + ward + stage"
FEATURES = ["age", "dose", "ward", "stage"]


def test_the_watermelon_fit_is_the_textbooks(cli, examples):
    record = cli("fit --target 好瓜 --json", examples / "watermelon_3.0a.csv").json
    expected = {"Intercept": -4.428864510, "密度": 3.158329662, "含糖率": 12.521195792}
    assert record["coefficients"] == pytest.approx(expected, rel=1e-8)
    assert record["loglik"] == pytest.approx(-8.683660584)
    assert (record["classes"], record["n_rows"], record["converged"]) == (["否", "是"], 17, True)
    assert list(record["left_out_columns"]) == ["编号"]


def test_the_first_lines_give_the_model_the_event_and_what_was_left_out(cli, patients):
    patients.loc[:4, "dose"] = np.nan
    patients.to_csv("patients.csv", index=False)
    opening, table = cli(FIT).out.split("\n\n")[:2]
    for words in ("maximum likelihood", "y = case", "5 dropped", "dose: 5", "Left out 'id'"):
        assert words in opening
    assert "odds ratio" in table
    assert "ward[east] (reference)" in table


def test_separated_data_get_firths_fit_unless_no_penalty_is_asked_for(cli, write):
    write("s.csv", "x,y\n1,0\n2.5,0\n3,0\n4,1\n5,1\n6,1\n")
    record = cli("fit s.csv --target y --json").json
    firth = ml.logit("y ~ x", pd.read_csv("s.csv"), firth=True)
    assert record["coefficients"] == pytest.approx(firth.coef.to_dict())
    assert "separated" in record["reason"]
    plain = cli("fit s.csv --target y --C inf --json").json
    assert (plain["converged"], plain["coefficients"]["x"]) == (False, None)


def test_a_very_wide_table_gets_a_cross_validated_ridge_whatever_its_units(cli, rng):
    frame = pd.DataFrame(rng.normal(size=(30, 40))).add_prefix("g")
    frame["y"] = frame.g0 > 0
    frame.to_csv("a.csv", index=False)
    frame.assign(g0=frame.g0 / 1000).to_csv("b.csv", index=False)
    first, second = (cli(f"fit {name}.csv --target y --json").json for name in "ab")
    assert (first["penalty"], first["cross_validated"]) == ("ridge", True)
    assert second["loglik"] == pytest.approx(first["loglik"], rel=1e-4)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--event Control", {"event": "control"}),
        ("--firth", {"firth": True}),
        ("--cov HC3", {"cov": "HC3"}),
        ("--weights w", {"weights": "w"}),
        ("--frequency w", {"frequency": "w"}),
        ("--offset w", {"offset": "w"}),
        ("--cluster w", {"cluster": "w"}),
        ("--solver gd", {}),
        ("--missing indicator", {}),
    ],
)
def test_inference_options_give_what_logit_gives(cli, patients, rng, flags, options):
    if flags.endswith(" w"):
        patients.assign(w=rng.integers(0, 5, len(patients))).to_csv("patients.csv", index=False)
    record = cli(f"{FIT} --json {flags}").json
    fit = ml.logit(FORMULA, pd.read_csv("patients.csv"), **options)
    assert record["coefficients"] == pytest.approx(fit.coef.to_dict(), rel=1e-4, abs=1e-6)
    assert record["standard_errors"] == pytest.approx(fit.se.to_dict(), rel=1e-4)


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("--C 0.1", ml.LogisticRegression(C=0.1)),
        ("--C 0.05 --l1-ratio 1", ml.LogisticRegression(C=0.05, l1_ratio=1)),
        ("--C 0.1 --standardize", ml.LogisticRegression(C=0.1, standardize=True)),
        ("--C 1 --no-intercept", ml.LogisticRegression(fit_intercept=False)),
        ("--C 1 --class-weight case=3", ml.LogisticRegression(class_weight={True: 3})),
        ("--C 1 --class-weight balanced", ml.LogisticRegression(class_weight="balanced")),
        ("--C 1 --threshold f1", ml.LogisticRegression(threshold="f1")),
        ("--cv 3 --rule 1se", ml.LogisticRegressionCV(cv=3, rule="1se")),
    ],
)
def test_a_penalised_model_loads_as_the_estimator_with_the_event_last(cli, patients, flags, model):
    record = cli(f"{FIT} --json --model m {flags}").json
    model.fit(patients[FEATURES], patients.y == "case")
    saved, chances = ml.load("m"), model.predict_proba(patients)
    assert type(saved) is type(model)
    assert record["classes"] == saved.classes_.tolist() == ["control", "case"]
    np.testing.assert_allclose(saved.predict_proba(patients), chances, atol=1e-6)
    assert ((saved.predict(patients) == "case") == model.predict(patients)).all()
    own = np.where(patients.y == "case", chances[:, 1], chances[:, 0])
    assert record["loglik"] == pytest.approx(np.log(own).sum(), rel=1e-6)


def test_columns_can_be_dropped_kept_and_made_categorical(cli, patients):
    record = cli(f"{FIT} --drop age,DOSE --keep id --categorical stage --json -o m").json
    fit = ml.logit("y ~ id + ward + C(stage)", patients)
    assert list(record["coefficients"])[-2:] == ["stage[T.2]", "stage[T.10]"]
    np.testing.assert_allclose(ml.load("m").predict(patients), fit.predict(patients))
    written = cli("predict m patients.csv").table
    np.testing.assert_allclose(written.probability_case, fit.predict(patients))


def test_a_formula_reads_only_its_columns_and_a_dot_skips_identifiers(cli, patients):
    formula = "y ~ log(dose) * ward"
    record = cli("fit patients.csv --json --profile --formula", formula).json
    limits = np.exp(ml.logit(formula, patients).conf_int("profile"))
    assert record["odds_ratios_low"] == pytest.approx(limits.low.to_dict())
    dotted = cli("fit patients.csv --json --formula y~.").json
    assert dotted["coefficients"] == cli(f"{FIT} --json").json["coefficients"]


def test_several_classes_have_coefficients_by_class(cli, patients):
    record = cli("fit patients.csv --target ward --base north --json").json
    fit = ml.logit("ward ~ age + dose + stage + y", patients, base="north")
    assert list(record["coefficients"]) == ["east", "west"]
    assert record["coefficients"]["west"] == pytest.approx(fit.coef["west"].to_dict())


@pytest.mark.parametrize(
    ("flags", "n_missing", "n_rows"),
    [
        ("", 20, 280),
        ("", 200, 300),
        ("--missing indicator", 20, 300),
        ("--C 1", 20, 300),
        ("--cv 2", 20, 300),
        ("--C 1 --missing drop", 20, 280),
    ],
)
def test_incomplete_rows_are_dropped_or_flagged(cli, patients, flags, n_missing, n_rows):
    patients.loc[: n_missing - 1, "dose"] = np.nan
    patients.to_csv("patients.csv", index=False)
    record = cli(f"{FIT} --json -o m {flags}").json
    assert record["n_rows"] == n_rows
    assert ("dose[missing]" in record["coefficients"]) == (n_rows == 300)
    assert cli("predict m patients.csv").table.prediction.count() == n_rows


def test_the_last_declared_level_is_the_event(cli, patients):
    patients["y"] = pd.Categorical(patients.y, ["case", "control"], ordered=True)
    patients.to_parquet("p.parquet")
    for flags in ("", "--C 1"):
        assert cli(f"fit p.parquet --target y --json {flags}").json["event"] == "control"


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--categorical stage --weights w",
        "--cluster w --missing indicator",
        "--C 0.1 --class-weight case=2 --threshold 0.3",
        "--C 0.1 --l1-ratio 1 --missing drop",
    ],
)
def test_a_streamed_fit_is_the_same_model(cli, patients, rng, flags):
    patients.loc[::9, "dose"] = np.nan
    patients.assign(w=rng.integers(1, 9, len(patients))).sort_values("y").to_csv(
        "p.csv", index=False
    )
    loaded = cli(f"fit p.csv --target y --json -o a {flags}").json
    streamed = cli(f"fit p.csv --target y --json -o b --memory 40K {flags}").json
    assert "Streamed" in streamed["notes"][-1]
    for key in ("classes", "n_rows", "threshold"):
        assert streamed[key] == loaded[key]
    for key in {"loglik", "coefficients", "standard_errors"} & set(loaded):
        assert streamed[key] == pytest.approx(loaded[key], rel=1e-3, abs=1e-4)
    pd.testing.assert_frame_equal(*(cli(f"predict {m} p.csv").table for m in "ab"), atol=1e-4)


def test_show_prints_what_fit_printed(cli, patients):
    for flags in ("--threshold 0.3", "--cv 2 --json", "--C 1"):
        fitted = cli(f"{FIT} -o m {flags}").out
        assert cli("show m", *["--json"] * ("json" in flags)).out == fitted
    assert len(cli("show m --json --top 2").json["coefficients"]) == 3


def test_a_fit_that_stops_short_says_so_with_the_flags_name(cli, patients):
    output = cli(f"{FIT} --C 1 --solver gd --max-iter 1 --json")
    assert not output.json["converged"]
    assert output.err.startswith("Warning: The fit did not converge")
    assert "--max-iter" in output.err


@pytest.mark.parametrize("flags", ["", "--C 1", "--missing indicator"])
def test_the_report_has_cross_validated_figures_and_the_notes(cli, patients, flags):
    cli(f"{FIT} --report r.html {flags}")
    page = Path("r.html").read_text(encoding="utf-8")
    assert "Cross-validated" in page
    assert "it numbers the rows" in page


def test_compare_races_the_solvers_to_one_minimum(cli, examples):
    data = examples / "watermelon_3.0a.csv"
    record = cli("compare --target 好瓜 --C 10 --json", data).json
    assert list(record["solvers"]) == ["gd", "newton", "bfgs", "lbfgs", "gis", "iis"]
    assert record["solvers"]["newton"]["loss"] == pytest.approx(record["minimum"])
    assert "Newton" in cli("compare --target 好瓜 --solvers newton,gd --report r.html", data).out
    assert "<svg" in Path("r.html").read_text(encoding="utf-8")


def test_the_report_has_the_intervals_that_were_printed(cli, patients):
    record = cli("fit patients.csv --target y --profile --report r.html --json").json
    wald = cli("fit patients.csv --target y --json").json
    page = Path("r.html").read_text(encoding="utf-8")
    assert f">{record['odds_ratios_high']['ward[T.west]']:#.4g}<" in page
    assert f">{wald['odds_ratios_high']['ward[T.west]']:#.4g}<" not in page


def test_a_formula_names_whole_levels_as_they_are_written(cli, patients):
    record = cli("fit patients.csv --formula y~C(stage)+I(stage**20/1e20) --json -o m").json
    assert "C(stage)[T.10]" in record["coefficients"]
    assert cli("predict m patients.csv").table.prediction.notna().all()


def reported(figure):
    page = Path("r.html").read_text(encoding="utf-8")
    return float(re.search(rf">{figure}<\D*?([\d.]+)<", page)[1])


@pytest.mark.parametrize("flags", ["--target y", "--target ward", "--target y --weights stage"])
def test_the_report_refits_an_imputed_firth_fit_by_firths_method(cli, patients, flags):
    patients[:60].to_csv("patients.csv", index=False)
    losses = []
    for missing in ("drop", "indicator"):  # the same model, since no row is incomplete
        cli(f"fit patients.csv --firth --report r.html --missing {missing} {flags}")
        losses.append(reported("Log loss"))
    assert losses[0] == losses[1]


@pytest.fixture
def visits(cli, rng):
    """Each customer has four like rows, and a label that nothing predicts."""
    customers = pd.DataFrame(rng.normal(size=(60, 20))).add_prefix("x")
    customers = customers.assign(customer_id=[f"C{i}" for i in range(60)], y=[0, 1] * 30)
    visits = pd.concat([customers] * 4, ignore_index=True)
    visits.loc[::50, "x0"] = np.nan
    visits.assign(order_id=np.arange(240) * 7).to_csv("visits.csv", index=False)


@pytest.mark.parametrize(
    "flags",
    [
        "--target y",
        "--target y --missing indicator --drop customer_id",
        "--target y --C 9 --missing drop",
        "--formula y~" + "+".join(f"x{j}" for j in range(20)),
    ],
    ids=["plain", "imputed", "penalised", "formula"],
)
def test_the_reports_folds_keep_a_customers_rows_together(cli, visits, flags):
    cli(f"fit visits.csv --report r.html {flags}")
    assert reported("Log loss") > np.log(2)
    assert "stay in one fold" in Path("r.html").read_text(encoding="utf-8")


def test_the_search_for_C_keeps_a_customers_rows_together(cli, visits):
    assert cli("fit visits.csv --target y --cv 5 --json").json["C"] < 0.01


def test_codes_make_one_model_whether_loaded_streamed_or_scanned(cli, patients):
    codes = patients.stage.map("{:05}".format)
    patients.assign(zip=codes)[["zip", "age", "y"]].to_csv("p.csv", index=False)
    frame = pd.read_csv("p.csv")
    cli("fit p.csv --target y --event control --C 1 -o a")
    cli("fit p.csv --target y --event control --C 1 -o b --memory 10K")
    with pytest.warns(UserWarning, match="as codes"):
        scanned = ml.LogisticRegression().fit(ml.scan("p.csv", target="y"))
    expected = ml.load("a").predict_proba(frame)
    for model, data in [(ml.load("b"), frame), (scanned, frame), (scanned, ml.scan("p.csv"))]:
        np.testing.assert_allclose(model.predict_proba(data), expected, atol=1e-4)

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file

import maxlogit as ml

FIT = "fit patients.csv --target y -o m"
FEATURES = ["age", "dose", "ward", "stage"]


def test_every_row_keeps_its_place_and_says_why_it_has_no_prediction(cli, patients, write):
    cli(FIT)
    rows = ["west,1,50,2,7", "west,1,,2,8", "south,1,50,2,9", "west,1,old,2,10", " WEST ,1,50,2,11"]
    write("new.csv", "\n".join(["Ward,dose,age,stage,id", *rows]))
    output = cli("predict m new.csv")
    table = output.table
    assert table.id.tolist() == [7, 8, 9, 10, 11]
    assert table.prediction.isna().tolist() == [False, True, True, True, False]
    assert table.probability_case[0] == table.probability_case[4]
    for row, words in {1: "'age' is missing", 2: "'south'", 3: "'old'"}.items():
        assert words in table.note[row]
    assert "3 of 5 row(s) have no prediction. The first is row 3" in output.err
    assert "--missing indicator" in output.err


@pytest.mark.parametrize(
    ("flags", "predicted"),
    [("--formula y~log(dose)+C(age//100)", [0, 0, 0, 0, 1]), ("--target y", [1, 1, 1, 0, 1])],
)
def test_a_row_that_cannot_be_computed_does_not_stop_the_rest(cli, patients, flags, predicted):
    patients.assign(dose=patients.dose / 100).to_csv("patients.csv", index=False)
    cli(f"fit patients.csv -o m {flags}")
    new = patients[:5].assign(dose=[0, -1, 1, 1e308, 1], age=[50, 50, 150, 1e308, 50])
    new.to_csv("new.csv", index=False)
    table = cli("predict m new.csv").table
    assert table.prediction.notna().tolist() == table.note.isna().tolist() == predicted


def test_a_new_level_adds_nothing_to_a_penalised_model(cli, patients):
    cli(f"{FIT} --C 1")
    patients[:3].assign(ward="south").to_csv("new.csv", index=False)
    output = cli("predict m new.csv --keep ward")
    assert output.table.ward.tolist() == ["south"] * 3
    assert output.table.prediction.notna().all()
    assert output.err.count("'south'") == 1


def test_a_header_alone_gives_a_header(cli, patients):
    cli(FIT)
    patients[:0].to_csv("new.csv", index=False)
    assert (
        cli("predict m new.csv").out == "id,prediction,probability_control,probability_case,note\n"
    )


def test_the_threshold_is_saved_and_can_be_overruled(cli, patients):
    cli(f"{FIT} --threshold 0.2")
    for flags, threshold in (("", 0.2), ("--threshold 0.7", 0.7)):
        table = cli(f"predict m patients.csv {flags}").table
        assert ((table.prediction == "case") == (table.probability_case > threshold)).all()
    assert ml.load("m").threshold == 0.2


def test_the_measures_are_scikit_learns(cli, patients):
    cli(f"{FIT} --drop stage")
    record = cli("evaluate m patients.csv --json --weights stage").json
    chance, actual = ml.load("m").predict(patients), patients.y == "case"
    for name, measure, given in [
        ("accuracy", metrics.accuracy_score, chance > 0.5),
        ("balanced_accuracy", metrics.balanced_accuracy_score, chance > 0.5),
        ("log_loss", metrics.log_loss, chance),
        ("auc", metrics.roc_auc_score, chance),
        ("average_precision", metrics.average_precision_score, chance),
        ("brier", metrics.brier_score_loss, chance),
        ("confusion", metrics.confusion_matrix, chance > 0.5),
    ]:
        expected = measure(actual, given, sample_weight=patients.stage)
        np.testing.assert_allclose(record[name], expected, err_msg=name)
    false_alarms, hits, _ = metrics.roc_curve(actual, chance, sample_weight=patients.stage)
    assert record["ks"] == pytest.approx(max(hits - false_alarms))


def test_labels_are_matched_loosely_and_unknown_ones_count_as_errors(cli, patients):
    cli(FIT)
    right = cli("predict m patients.csv").table.prediction
    labels = [right[0].upper() + ".", right[1], "other", None]
    patients[:4].assign(y=labels).to_csv("new.csv", index=False)
    record = cli("evaluate m new.csv --json").json
    assert (record["n_rows"], record["n_left_out"]) == (3, 1)
    assert record["accuracy"] == pytest.approx(2 / 3)


def test_an_estimator_from_python_works_in_every_command(cli, patients):
    X = patients[FEATURES].assign(
        ward=patients.ward.replace("east", "?"),
        stage=patients.stage.astype("category"),
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(patients.id % 40, "D"),
        old=patients.age > 55,
    )
    model = ml.LogisticRegression().fit(X, patients.y)
    model.save("m")
    X.assign(y=patients.y).to_csv("new.csv", index=False)
    table = cli("predict m new.csv").table
    np.testing.assert_allclose(table.iloc[:, 1:3], model.predict_proba(X))
    assert cli("evaluate m new.csv --json").json["accuracy"] == model.score(X, patients.y)
    assert cli("show m --json").json["coefficients"]["age"] == model.coef_[0, 0]
    assert "ward[west]" in cli("show m").out
    assert "SELECT" in cli("export m --to sql").out


def test_an_estimator_of_arrays_reads_columns_by_position(cli, rng):
    X, y = rng.normal(size=(60, 3)), rng.integers(3, size=60)
    model = ml.LogisticRegression().fit(X, y)
    model.save("m")
    np.savetxt("a.csv", np.column_stack([y, X]), delimiter=",")
    dump_svmlight_file(X, y, "a.svm")
    assert "--target" in cli.refused("predict m a.csv")
    for data in ("a.csv --target 1", "a.svm"):
        assert (cli(f"predict m {data}").table.prediction == model.predict(X)).all()
        assert cli(f"evaluate m {data} --json").json["accuracy"] == model.score(X, y)


@pytest.mark.parametrize("options", [{}, {"offset": "log(dose)"}, {"offset": "dose"}])
def test_a_formula_fit_from_python_predicts_and_is_scored(cli, patients, options):
    fit = ml.logit("y ~ bs(age, df=4) + C(stage) * ward", patients, **options)
    fit.save("m")
    table = cli("predict m patients.csv").table
    np.testing.assert_allclose(table.probability_case, fit.predict(patients))
    assert cli("evaluate m patients.csv --json").json["log_loss"] == pytest.approx(
        -fit.loglik / 300
    )
    assert "odds ratio" in cli("show m").out


@pytest.mark.parametrize("flags", ["", "--C 1", "--memory 30K"])
def test_dates_are_dates_in_files_frames_and_sql(cli, patients, flags):
    patients["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(patients.id % 40, "D")
    patients.to_csv("patients.csv", index=False)
    cli(f"{FIT} {flags}")
    written, model = cli("predict m patients.csv").table.probability_case, ml.load("m")
    np.testing.assert_allclose(model.predict_proba(patients)[:, 1], written)
    with duckdb.connect() as database:
        result = database.register("data", patients).sql(ml.to_sql(model)).df()
    np.testing.assert_allclose(result.probability_case, written)


def test_an_offset_is_read_again_to_predict(cli, patients):
    cli(f"{FIT} --C 1 --offset dose")
    expected = ml.load("m").predict_proba(patients, offset=patients.dose)[:, 1]
    np.testing.assert_allclose(cli("predict m patients.csv").table.probability_case, expected)


def test_counts_are_scored_as_the_rows_they_stand_for(cli, write):
    write("g.csv", "dose,dead,alive\n1,1,9\n2.5,4,6\n3,5,5\n4,9,1\n")
    fitted = cli("fit g.csv -o m --json --formula dead+alive~dose").json
    record = cli("evaluate m g.csv --json").json
    assert np.sum(record["confusion"], axis=1) == pytest.approx([21, 19])
    assert record["log_loss"] == pytest.approx((fitted["bic"] - 2 * np.log(40)) / 80)


def test_a_conditional_logit_picks_one_row_of_each_set(cli, rng):
    frame = pd.DataFrame({"trip": np.tile(np.arange(50), 3), "price": rng.normal(size=150)})
    utility = -frame.price + rng.gumbel(size=150)
    frame["chosen"] = (utility == utility.groupby(frame.trip).transform("max")) * 1
    frame.to_csv("c.csv", index=False)
    fitted = cli("fit c.csv --target chosen --group trip -o m --json").json
    fit = ml.conditional_logit("chosen ~ price", frame, group="trip")
    assert fitted["coefficients"] == pytest.approx(fit.coef.to_dict())
    assert (cli("predict m c.csv").table.prediction.groupby(frame.trip).sum() == 1).all()
    assert cli("evaluate m c.csv --json").json["log_loss"] == pytest.approx(-fit.loglik / 50)


def test_libsvm_keeps_its_indices_however_large(cli, write):
    write("a.svm", "+1 1:1 900000:2\n-1 2:1\n+1 1:2\n-1 2:3 900000:1\n")
    write("b.svm", "1:1 999999:5\n1 x\n2:1\n")
    record = cli("fit a.svm --C 1 -o m --json").json
    narrow = ml.LogisticRegression().fit([[1, 0, 2], [0, 1, 0], [2, 0, 0], [0, 3, 1]], [1, 0, 1, 0])
    assert record["coefficients"]["900000"] == pytest.approx(narrow.coef_[0, 2])
    assert cli("predict m b.svm").table.prediction.fillna(0).tolist() == [1, 0, -1]
    assert cli("fit a.svm --json --report r.html").json["cross_validated"]


def test_a_streamed_libsvm_file_gives_the_same_model(cli, rng):
    dump_svmlight_file(rng.normal(size=(400, 5)), rng.choice([-1, 1], 400), "a.svm")
    loaded, streamed = (
        cli(f"fit a.svm --C 1 --event -1 --json {flags}").json for flags in ("", "--memory 20K")
    )
    assert "Streamed" in streamed["notes"][-1]
    assert streamed["coefficients"] == pytest.approx(loaded["coefficients"], abs=1e-5)


def test_text_is_classified_from_a_table_or_from_bare_lines(cli, write):
    write("t.csv", "review,mood\n" + "".join(f"很好吃{i},好\n太难吃{i},差\n" for i in range(10)))
    write("new.txt", "很好\n太难了\n")
    assert cli("fit t.csv --text review -o m --json").json["cross_validated"]
    assert cli("predict m new.txt").table.prediction.tolist() == ["好", "差"]
    assert cli("evaluate m t.csv --json").json["accuracy"] == 1
    assert ml.load("m").predict(pd.read_csv("t.csv"))[:2].tolist() == ["好", "差"]
    assert "好" in cli("show m").out


def test_events_are_fitted_and_predicted_with_or_without_labels(cli, write):
    write("a.events", "out sunny warm:2\nin rainy\nout sunny\nin rainy warm:0.5\nbed dark\n")
    write("new.txt", "rainy\nsunny warm:3\n")
    record = cli("fit a.events --C 10 --solver iis -o m --json").json
    assert record["coefficients"]["out"]["sunny"] == ml.load("m").weights()["sunny", "out"]
    assert cli("predict m new.txt").table.prediction.tolist() == ["in", "out"]
    assert cli("evaluate m a.events --json").json["accuracy"] == 1
    assert "sunny" in cli("show m --top 1").out


def test_maxent_from_python_takes_a_tables_rows_as_dicts(cli, patients):
    records = patients[FEATURES].to_dict("records")
    model = ml.MaxEnt().fit(records, patients.y)
    model.save("m")
    record = cli("evaluate m patients.csv --target y --json").json
    assert record["accuracy"] == model.score(records, patients.y)


def test_a_tagger_is_trained_scored_and_run(cli, write):
    line = "{}\t{}\t_\t{}\t{}\t_\t0\t_\t_\t_\n".format
    treebank = (
        "# one\n" + line(1, "dogs", "NOUN", "NNS") + line(2, "bark", "VERB", "VB") + "\n"
    ) * 5
    write("a.conllu", treebank)
    write("blank.conllu", treebank.replace("NNS", "_").replace("VB", "_"))
    write("a.txt", "dogs bark\n\ndogs\n")
    assert cli("fit a.conllu --tag-column xpos -o m --json").json["classes"] == ["NNS", "VB"]
    assert cli("evaluate m a.conllu --json").json["accuracy"] == 1
    assert cli("tag m a.txt").out == "dogs/NNS bark/VB\n\ndogs/NNS\n"
    assert cli("tag m blank.conllu").out == treebank
    assert "maxlogit tag" in cli.refused("predict m a.txt")
    assert "cannot be exported" in cli.refused("export m --to sql")


def test_exports_predict_as_the_command_does(cli, patients):
    onnxruntime = pytest.importorskip("onnxruntime")
    cli(FIT)
    expected = cli("predict m patients.csv").table
    query = cli("export m --to sql --table patients --keep id").out
    with duckdb.connect() as database:
        result = database.register("patients", patients).sql(query).df()
    pd.testing.assert_frame_equal(result, expected.drop(columns="note"), check_dtype=False)
    cli("export m --to onnx -o m.onnx")
    inputs = {n: patients[n].to_numpy(object if n == "ward" else float) for n in FEATURES}
    chances = onnxruntime.InferenceSession(Path("m.onnx").read_bytes()).run(None, inputs)[1]
    np.testing.assert_allclose(chances[:, 1], expected.probability_case)


@pytest.mark.parametrize("flags", ["--formula y~age", "--target y --drop id"])
def test_predictions_keep_an_identifier_that_training_never_read(cli, patients, write, flags):
    cli(f"fit patients.csv -o m {flags}")
    assert cli("predict m patients.csv").table.id.tolist() == patients.id.tolist()
    write("one.json", patients.iloc[4].to_json(indent=2))
    assert cli("predict m one.json").table.id.tolist() == [5]

import os
from pathlib import Path

import pytest

import maxlogit as ml
from maxlogit.store.archive import read_archive, write_archive

FIT = "fit patients.csv --target y"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit", "Missing argument"),
        ("fot", "fit"),
        ("fit absent.csv --target y", "absent.csv: No such file"),
        ("fit patients.csv", "--target"),
        ("fit patients.csv --target wart", "Did you mean 'ward'"),
        ("fit patients.csv --target dose", "not classes"),
        ("fit patients.csv --target id", "300 different values"),
        ("fit patients.csv --target ward --threshold 0.3", "two classes"),
        ("fit patients.csv --target ward --event east", "two classes"),
        ("fit patients.csv --formula y~age --C 1", "--C does not apply"),
        ("fit patients.csv --formula y~open(age)", "open"),
        (f"{FIT} --targte y", "--target"),
        (f"{FIT} --formula y~age", "--target does not apply"),
        (f"{FIT} --event ill", "'case', 'control'"),
        (f"{FIT} --C -1", "above 0"),
        (f"{FIT} --C 1 --cv 3", "--cv does not apply"),
        (f"{FIT} --C 1 --firth", "--firth does not apply"),
        (f"{FIT} --C 1 --cluster ward", "--cluster does not apply"),
        (f"{FIT} --cv 1", "at least 2"),
        (f"{FIT} --l1-ratio 2", "at most 1"),
        (f"{FIT} --solver magic", "--solver magic is unknown"),
        (f"{FIT} --threshold 2", "between 0 and 1"),
        (f"{FIT} --missing guess", "drop, indicator, error"),
        (f"{FIT} --class-weight case", "yes=5"),
        (f"{FIT} --weights ward", "needs numbers"),
        (f"{FIT} --frequency dose", "row 2"),
        (f"{FIT} --weights dose --profile", "--cov model"),
        (f"{FIT} --cutoff 2", "--cutoff does not apply"),
        (f"{FIT} --text ward --keep age", "--keep does not apply"),
        (f"{FIT} --sheet one", "--sheet does not apply"),
        (f"{FIT} --memory lots", "amount of memory"),
        (f"{FIT} --memory 9K --cv 3", "raise --memory"),
        (f"{FIT} --drop age,dose,ward,stage", "no column to predict from"),
        (f"{FIT} -o patients.csv", "also an input"),
        (f"{FIT} --report ./patients.csv", "also an input"),
        (f"{FIT} -o m --report m", "its own file"),
        (f"{FIT} -o m --report nowhere/r.html", "folder does not exist"),
        ("show patients.csv", "not a maxlogit model"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, patients, line, words):
    before = Path("patients.csv").read_bytes()
    assert words in cli.refused(line)
    assert os.listdir() == ["patients.csv"]
    assert Path("patients.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("predict m patients.csv -o m", "also an input"),
        ("predict m patients.csv -o patients.csv", "also an input"),
        ("predict m patients.csv --text ward", "--text does not apply"),
        ("predict m patients.csv --offset age", "--offset does not apply"),
        ("predict m a.svm", "reads a table"),
        ("evaluate m patients.csv --target ward", "none of the model's classes"),
        ("export m --to sql -o m", "also an input"),
        ("export m --to onnx --dialect sqlite", "only to --to sql"),
        ("tag m patients.csv", "not a tagger"),
        ("fit a.svm --target y", "--target does not apply"),
        ("fit a.svm --separator ,", "--separator does not apply"),
        ("fit huge.svm", "limit"),
    ],
)
def test_a_model_is_not_misapplied_or_overwritten(cli, patients, write, line, words):
    write("a.svm", "1 1:2\n0 2:1\n")
    write("huge.svm", f"1 1:2\n0 {2**40}:1\n")
    cli(f"{FIT} -o m")
    before = Path("m").read_bytes()
    assert words in cli.refused(line)
    assert Path("m").read_bytes() == before


def test_another_encoding_is_named_not_guessed(cli, examples):
    text = (examples / "watermelon_3.0a.csv").read_text(encoding="utf-8")
    Path("gbk.csv").write_text(text, encoding="gbk")
    assert "gb18030" in cli.refused("fit gbk.csv --target 好瓜")
    assert cli("fit gbk.csv --target 好瓜 --encoding gb18030 --json").json["n_rows"] == 17


def test_too_many_classes_are_refused_with_the_limit(cli, write):
    write("a.csv", "x,y\n" + "".join(f"{i % 7},c{i // 3}\n" for i in range(90_000)))
    assert "limit is 20,000" in cli.refused("fit a.csv --target y")


def test_missing_error_names_the_row_as_the_file_counts(cli, write):
    write("a.csv", "x,y\n1,0\n2.5,1\n,1\n3,0\n")
    assert "row 4: 'x' is missing" in cli.refused("fit a.csv --target y --missing error")


@pytest.mark.parametrize("entry", [3, {"facts": {"notes": [1]}}, {"facts": []}, {"table": {}}])
def test_an_edited_model_file_is_refused(cli, patients, entry):
    cli(f"{FIT} -o m")
    kind, state = read_archive("m")
    write_archive("m", kind, state | {"workflow": entry})
    assert "damaged" in cli.refused("show m")


@pytest.mark.parametrize("command", ["tag", "evaluate"])
def test_a_tagger_that_needs_its_own_function_is_refused(cli, write, command):
    tagger = ml.Tagger(features=lambda words, i, *_: [words[i]])
    tagger.fit([["a", "b"]], [["X", "Y"]]).save("m")
    write("a.conllu", "1\ta\t_\tX" + "\t_" * 6 + "\n")
    assert "function" in cli.refused(f"{command} m a.conllu")

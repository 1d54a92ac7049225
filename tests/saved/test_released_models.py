"""Every model that a released version saved must open, whole, and predict as it did.

Never rewrite the files here. A new format version adds a folder of its own, written by
`python tests/saved/test_released_models.py FOLDER`. `v1b` holds the later forms of version 1:
columns with their ranges, and weights in single precision.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import maxlogit as ml
from maxlogit.files.model import KINDS
from maxlogit.store.archive import VERSION, read_archive, write_archive

HERE = Path(__file__).parent
MELONS_FILE = HERE.parents[1] / "examples" / "watermelon_3.0.csv"
MELONS = pd.read_csv(MELONS_FILE).drop(columns="编号")
X, Y = MELONS.drop(columns="好瓜"), MELONS["好瓜"]
GAPPY = X.assign(密度=X["密度"].where(X.index != 2))
SETS = MELONS.assign(摊=np.arange(len(MELONS)) % 4)
CONTEXTS = X.to_dict("records")
SENTENCES = [["the", "can", "rusts"], ["we", "can", "fish"], ["the", "fish", "swim"]]
TAGS = [["DET", "NOUN", "VERB"], ["PRON", "AUX", "VERB"], ["DET", "NOUN", "VERB"]]
TEXTS = ["这部电影很好看", "a great film", "剧情太差了", "an awful film"]


def features(melon, label):
    return {f"{melon['纹理']} {label}": 1, "sweet and good": melon["含糖率"] * (label == "是")}


# Each model's fit, and the data that it then predicts.
MODELS = {
    "array": (lambda: ml.LogisticRegression().fit(np.eye(3), [1, 2, 3]), np.eye(3)),
    "table": (
        lambda: ml.LogisticRegression(missing="indicator", threshold=0.4).fit(GAPPY, Y),
        GAPPY,
    ),
    "tuned": (lambda: ml.LogisticRegressionCV(Cs=[1, 5], l1_ratios=[0.5], cv=2).fit(X, Y), X),
    "logit": (lambda: ml.logit("好瓜 ~ 触感 + scale(密度) + log(含糖率)", MELONS), X),
    "firth": (lambda: ml.logit("纹理 ~ bs(密度, df=3)", MELONS, firth=True), X),
    "conditional": (lambda: ml.conditional_logit("好瓜 ~ 密度", SETS, group="摊"), SETS),
    "maxent": (lambda: ml.MaxEnt(pairs="observed").fit(CONTEXTS, Y), CONTEXTS),
    "functions": (lambda: ml.MaxEnt(features=features).fit(CONTEXTS, Y), CONTEXTS),
    "text": (lambda: ml.TextClassifier().fit(TEXTS, list("aabb")), TEXTS),
    "tagger": (lambda: ml.Tagger().fit(SENTENCES, TAGS), SENTENCES),
}
COMMANDS = {"command-odds": ["--drop", "色泽,根蒂,敲声,纹理,脐部"], "command-ridge": ["--C", "1"]}


def command(*arguments):
    line = [sys.executable, "-m", "maxlogit", *map(str, arguments)]
    return subprocess.run(line, check=True, capture_output=True, encoding="utf-8").stdout


def predictions(path):
    if path.stem in COMMANDS:
        rows = command("predict", path, MELONS_FILE).splitlines()[1:]
        return [float(row.split(",")[-2]) for row in rows]
    model = ml.load(path, features if path.stem == "functions" else None)
    if path.stem == "tagger":
        return model.predict(SENTENCES)
    method = model.predict if path.stem == "conditional" else model.predict_proba
    numbers = np.ravel(method(MODELS[path.stem][1]))
    return np.append(numbers, getattr(model, "se", [])).tolist()


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("v*/*.model")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_it_opens_and_predicts_as_it_did(path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.stem]
    if path.stem == "tagger":
        assert predictions(path) == expected
    else:
        assert_allclose(predictions(path), expected, rtol=1e-9)


def test_every_kind_of_the_current_version_is_kept():
    assert {read_archive(path)[0] for path in HERE.glob(f"v{VERSION}/*.model")} == set(KINDS)


def places(value):
    """Yield every container in a state with each of its first few keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(min(len(value), 2)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("name", MODELS)
@given(data=st.data())
def test_an_edited_state_opens_or_gets_a_clear_error(name, data, tmp_path_factory):
    kind, state = read_archive(HERE / "v1" / f"{name}.model")
    container, key = data.draw(st.sampled_from(list(places(state))))
    junk = [None, -1, 2**40, np.nan, "x", [], {}, [[1]], np.ones(3), np.zeros((0, 2), int)]
    container[key] = data.draw(st.sampled_from(junk))
    path = tmp_path_factory.getbasetemp() / "edited.model"
    write_archive(path, kind, state)
    try:
        model = ml.load(path, features if name == "functions" else None)
    except ValueError as error:
        model = str(error)
    assert getattr(model, "kind", None) == kind or "edited.model" in model or "features" in model


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    for name, (fit, _) in MODELS.items():
        fit().save(folder / f"{name}.model")
    for name, options in COMMANDS.items():
        command(
            "fit", MELONS_FILE, "--target", "好瓜", "--model", folder / f"{name}.model", *options
        )
    results = {path.stem: predictions(path) for path in sorted(folder.iterdir())}
    (folder / "expected.json").write_text(json.dumps(results) + "\n")

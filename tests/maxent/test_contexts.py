from collections import Counter
from enum import Enum
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer

import maxlogit as ml
from maxlogit.models.maxent.contexts import row_number
from maxlogit.models.maxent.tables import encode, learn_vocabulary

words = st.sampled_from(["a", "b", "词", "c d", "a=b", "b=a"])
values = st.one_of(words, st.integers(-3, 3), st.booleans(), st.floats(-9, 9))


def read(contexts):
    vocabulary, matrix = learn_vocabulary(contexts, row_number)
    assert matrix.has_canonical_format
    return [as_dict(vocabulary.names, row) for row in matrix.toarray()]


def as_dict(names, row):
    return {name: value for name, value in zip(names, row, strict=True) if value}


@given(st.lists(st.one_of(st.dictionaries(words, values), st.lists(words)), min_size=1))
def test_contexts_mean_what_they_do_to_scikit_learn(contexts):
    vectoriser = DictVectorizer(sparse=False)
    rows = vectoriser.fit_transform([c if isinstance(c, dict) else Counter(c) for c in contexts])
    expected = [as_dict(vectoriser.feature_names_, row) for row in rows]
    assert read(contexts) == [pytest.approx(row) for row in expected]
    vocabulary, matrix = learn_vocabulary(contexts, row_number)
    assert (encode(contexts, row_number, vocabulary) != matrix).nnz == 0
    unusual = [MappingProxyType(c) if isinstance(c, dict) else iter(c) for c in contexts]
    assert read(unusual) == [pytest.approx(row) for row in expected]


def test_nltk_feature_sets():
    context = {
        ("of", "the"): True,
        "previous": None,
        "pair": ("a", 1),
        7: np.True_,
        "t": ["x", "y"],
    }
    names = ["('of', 'the')", "previous=None", "pair=('a', 1)", "7", "t=x", "t=y"]
    assert read([context]) == [dict.fromkeys(names, 1)]


def test_batches_of_different_forms_join_up():
    contexts = [["a"]] * 3000 + [{"a": None}] + [{"a": 2}] * 3000
    assert read(contexts) == [{"a": 1}] * 3000 + [{"a=None": 1}] + [{"a": 2}] * 3000


COLUMNS = {
    "色泽": ["青绿", None, "乌黑", "青绿"],
    "size": [1.5, 2.0, 0.0, 1.0],
    "ripe": [True, False, True, True],
    "topics": [["a", "b"], ["a"], [], ["b"]],
}
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize("make", FRAMES)
def test_a_frame_is_its_rows_with_none_for_missing_text(make):
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
    labels, weight = ["x", "y", "x", "y"], [1, 2, 1, 0]
    expected, frame = ml.MaxEnt().fit(rows, labels, weight), make(COLUMNS)
    model = ml.MaxEnt().fit(frame, make({"y": labels}), weight)
    assert model.weights().equals(expected.weights())
    assert model.predict_proba(frame) == pytest.approx(expected.predict_proba(rows))
    assert model.expectations(frame, labels).equals(expected.expectations(rows, labels))
    assert model.score(frame, make({"y": labels})["y"]) == expected.score(rows, labels)


def test_declared_categories_of_numbers_are_codes_also_when_read_back_as_numbers():
    codes, labels = pd.DataFrame({"zip": [10, 20, 30]}), [0, 1, 0]
    model = ml.MaxEnt(C=100).fit(codes.astype("category"), labels)
    assert model.predict(codes).tolist() == labels
    amounts = ml.MaxEnt().fit(codes, [0, 0, 1])
    assert (amounts.predict_proba(codes.astype("category")) == amounts.predict_proba(codes)).all()


def test_an_enumeration_is_its_text_whatever_stands_beside_it():
    red = Enum("Colour", {"RED": "red"}, type=str).RED
    assert read([{"c": red}]) == read([{"c": red, "others": []}]) == [{"c=red": 1}]


@pytest.mark.parametrize(
    ("contexts", "message"),
    [
        ([["a"], "some text"], "row 1.*TextClassifier"),
        ([{"a": 1}, {"a": np.nan}], "row 1, feature 'a' is NaN"),
        ([{"a": "x"}, {"b": -np.inf, "a": "y"}], "row 1, feature 'b' is infinity"),
        ([[0.5, 1.5], [1.0, 2.0]], "row 0.*LogisticRegression"),
        (np.eye(2, dtype=int), "LogisticRegression"),
        ([[1, 0], [0, 1]], "LogisticRegression"),
        (np.array([["是", "否"], ["否", "是"]]), "'否' in more than one column"),
        (pd.DataFrame({"a": ["x", "y"], "b": [1, np.nan]}), "row 1, feature 'b' is NaN"),
        ([{"a": 1}, {"a": 10**400}], "row 1.*too large"),
        ([{"a": {"b": 1}}, {}], "neither a number nor a name"),
        ([["a"], None], "row 1.*dict or a list"),
        ({"a": 1, "b": 2}, "single example in a list"),
        ([[], {"a": 0}], "absent or zero"),
        ([["a"]], "inconsistent numbers"),
    ],
)
def test_bad_contexts(contexts, message):
    with pytest.raises(ValueError, match=message):
        ml.MaxEnt().fit(contexts, [0, 1])

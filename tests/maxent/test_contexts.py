from collections import Counter
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import DictVectorizer

import maxlogit as ml
from maxlogit.models.maxent.contexts import learn_vocabulary

words = st.sampled_from(["a", "b", "词", "c d"])
values = st.one_of(words, st.integers(-3, 3), st.booleans(), st.floats(-9, 9))


def read(contexts):
    vocabulary, matrix = learn_vocabulary(contexts)
    assert matrix.has_canonical_format
    return [as_dict(vocabulary.names, row) for row in matrix.toarray()]


def as_dict(names, row):
    return {name: value for name, value in zip(names, row, strict=True) if value}


@given(st.lists(st.one_of(st.dictionaries(words, values), st.lists(words)), min_size=1))
def test_contexts_mean_what_they_do_to_scikit_learn(contexts):
    vectoriser = DictVectorizer(sparse=False)
    rows = vectoriser.fit_transform([c if isinstance(c, dict) else Counter(c) for c in contexts])
    expected = [as_dict(vectoriser.feature_names_, row) for row in rows]
    assert read(contexts) == expected
    unusual = [MappingProxyType(c) if isinstance(c, dict) else iter(c) for c in contexts]
    assert read(unusual) == expected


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


def test_a_frame_is_read_by_row():
    frame = pd.DataFrame({"colour": ["red", "blue", "red"], "size": [1.5, 2.0, 0.5]})
    expected = ml.MaxEnt().fit(frame.to_dict("records"), [0, 1, 0]).weights()
    assert ml.MaxEnt().fit(frame, pd.Series([0, 1, 0], [5, 4, 3])).weights().equals(expected)


@pytest.mark.parametrize(
    ("contexts", "message"),
    [
        ([["a"], "some text"], "row 1.*TextClassifier"),
        ([{"a": 1}, {"a": np.nan}], "row 1, feature 'a' is NaN"),
        ([{"a": "x"}, {"b": -np.inf, "a": "y"}], "row 1, feature 'b' is infinity"),
        ([[0.5, 1.5], [1.0, 2.0]], "row 0.*LogisticRegression"),
        (np.eye(2, dtype=int), "LogisticRegression"),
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

import pickle
import re
import unicodedata
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score

import maxlogit as ml
from maxlogit.models.language import tokens
from maxlogit.models.language.ngrams import NGrams

TEXTS = [
    "这部电影很好看",
    "great film!",
    "演得真好",
    "really great",
    "电影太差了",
    "awful film",
    "剧情很差",
    "just awful",
]
LABELS = ["good"] * 4 + ["bad"] * 4


@pytest.fixture(scope="module")
def model():
    return ml.TextClassifier().fit(TEXTS, LABELS)


def test_unspaced_and_misspelt_text(model):
    new = ["好看", "太差", "GREATT", "ａｗｆｕｌ"]
    assert model.predict(new).tolist() == ["good", "bad", "good", "bad"]
    top = model.most_informative(2)
    assert set(top[top["label"] == "bad"]["feature"]) == {"awful", "差"}


def tokenise(text):
    """The plain definition."""
    alone, marks = tokens._UNSPACED, tokens._MARKS
    pattern = rf"[{alone}]|(?:[^\W{alone}]|[{marks}])+|\S"
    return re.findall(pattern, unicodedata.normalize("NFKC", text).casefold())


def test_tokens():
    assert tokenise("iPhone15很好，don't") == ["iphone15", "很", "好", ",", "don", "'", "t"]
    assert tokenise("हिन्दी भाषा 👍") == ["हिन्दी", "भाषा", "👍"]


odd = st.one_of(st.characters(), st.sampled_from("aß 好，！…\u0301\x00\x1c\ud800\n"))


@given(st.lists(st.lists(odd).map("".join), min_size=1))
def test_a_batch_is_cut_as_each_text_would_be(texts):
    found = tokens.tokenise(texts)
    by_text = [found.spell(found.numbers[found.texts == i]) for i in range(len(texts))]
    assert by_text == list(map(tokenise, texts))


def word_grams(text):
    words = tokenise(text)
    return words + list(map(" ".join, pairwise(words)))


def character_grams(text):
    words = [f" {word} " for word in tokenise(text) if len(word) > 1]
    return [w[i : i + n] for w in words for n in range(2, 6) for i in range(len(w) - n + 1)]


texts = st.lists(st.text("ab 好!\0", max_size=12), min_size=1, max_size=6)


@given(texts, texts)
def test_vectors_are_tf_idf(seen, new):
    seen = ["ab", "ab", *seen]
    encoder, vectors = NGrams.learn(seen, None)
    same = [
        TfidfVectorizer(analyzer=grams, min_df=least, sublinear_tf=True).fit(seen)
        for grams, least in [(word_grams, 1), (character_grams, 2)]
    ]
    starts, columns, values = next(encoder.read(new))
    again = sparse.csr_array((values, columns, starts), (len(new), len(encoder.idf)))
    kinds = list(zip(same, (encoder.words, encoder.characters), strict=True))
    assert all(set(one.vocabulary_) == set(grams) for one, grams in kinds)
    assert vectors.has_canonical_format
    for ours, corpus in [(vectors, seen), (again, new)]:
        expected = np.hstack(
            [
                one.transform(corpus)[:, [*map(one.vocabulary_.get, own)]].toarray()
                for one, own in kinds
            ]
        )
        assert ours.toarray() == pytest.approx(expected)


def test_weights_are_repetitions():
    weight = [2, 0, 1, 1, 3, 1, 0, 1]
    weighted = ml.TextClassifier().fit(TEXTS, LABELS, weight)
    repeated = ml.TextClassifier().fit(np.repeat(TEXTS, weight), np.repeat(LABELS, weight))
    assert weighted.predict_proba(TEXTS) == pytest.approx(repeated.predict_proba(TEXTS))


def test_frames_and_missing_texts(model):
    columns = {"review": [*TEXTS, None], "stars": range(9)}
    expected = model.predict_proba([*TEXTS, ""])
    named = ml.TextClassifier(column="review").fit(pd.DataFrame(columns)[:8], LABELS)
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns), pl.DataFrame(columns).to_arrow()):
        assert named.predict_proba(frame) == pytest.approx(expected)
        with pytest.raises(ValueError, match="must name the text"):
            model.predict(frame)
    assert model.predict_proba([]).shape == (0, 2)


def test_a_spreadsheet_may_give_a_text_as_a_number():
    model = ml.TextClassifier().fit(pd.Series(["好", 666, "差", 0.5]), iter([1, 1, 0, 0]))
    expected = model.predict_proba(np.array([["666"], ["666"], ["0.5"]]))
    assert (model.predict_proba([666, 666.0, 0.5]) == expected).all()


def test_batches_change_nothing(model):
    alone = np.vstack([model.predict_proba([text]) for text in [*TEXTS, ""]])
    assert model.predict_proba([*TEXTS, ""] * 3333) == pytest.approx(np.tile(alone, (3333, 1)))


def test_a_threshold_is_tuned_on_the_folds_asked_for_and_can_be_changed(tmp_path):
    model = ml.TextClassifier(threshold="f1", cv=2).fit(TEXTS, LABELS)
    model.threshold_ = 0.999
    model.save(tmp_path / "model")
    for same in (model, ml.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert set(same.predict(TEXTS)) == {"bad"}


def test_the_search_scores_as_logistic_regression_does(tmp_path):
    ml.TextClassifier(C=[10, 0.1], cv=2).fit(TEXTS * 2, LABELS * 2).save(tmp_path / "model")
    model, vectors = ml.load(tmp_path / "model"), NGrams.learn(TEXTS * 2, None)[1]
    same = ml.LogisticRegressionCV(Cs=model.Cs_, cv=2).fit(vectors, LABELS * 2)
    assert model.scores_ == pytest.approx(same.scores_, rel=0.02)
    assert not hasattr(model.set_params(C=1, cv=None).fit(TEXTS, LABELS), "scores_")


def test_explanation_adds_up_to_the_log_odds(model):
    totals = model.explain("great 电影").sum()
    assert totals["good"] - totals["bad"] == pytest.approx(
        model.decision_function(["great 电影"])[0]
    )


@pytest.mark.parametrize("options", [{"C": [1e-3, 10.0], "cv": 2}, {"C": 10.0, "threshold": 0.9}])
def test_options_reach_the_fit_and_the_file(options, tmp_path):
    model = ml.TextClassifier(**options).fit(TEXTS * 3, LABELS * 3)
    model.save(tmp_path / "model")
    loaded = ml.load(tmp_path / "model")
    assert (loaded.C_, loaded.threshold_) == (10.0, options.get("threshold"))
    assert loaded.get_params() == model.get_params()
    assert (loaded.predict_proba(TEXTS) == model.predict_proba(TEXTS)).all()


@pytest.mark.parametrize(
    ("options", "given_texts", "message"),
    [
        ({}, "one text", "single example in a list"),
        ({}, ["a", ["b", "c"]], "row 1"),
        ({}, ["", " "], "Every text is empty"),
        ({}, ["a"], "inconsistent"),
        ({"cv": 3}, ["a", "b"], "cv has no use"),
        ({"C": "auto"}, ["a", "b"], "C is 'auto'"),
    ],
)
def test_bad_input(options, given_texts, message):
    with pytest.raises(ValueError, match=message):
        ml.TextClassifier(**options).fit(given_texts, [0, 1])


def test_spam_accuracy(shared):
    lines = (shared / "data/text/SMSSpamCollection").read_text("utf-8").splitlines()
    labels, messages = zip(*(line.split("\t", 1) for line in lines), strict=True)
    assert cross_val_score(ml.TextClassifier(), messages, labels, cv=2).min() > 0.98

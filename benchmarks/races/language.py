"""From dicts, words and raw text to models and tags. Making the features is on the clock."""

import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

import maxlogit as ml
from benchmarks import datasets
from benchmarks.clock import Clock
from benchmarks.problem import objective
from benchmarks.race import Entrant, Race, absolute_excess

Tag = Callable[[list[list[str]]], list[list[str]]]


@dataclass(frozen=True)
class Split:
    inputs: list[Any]
    labels: list[Any]
    test_inputs: list[Any]
    test_labels: list[Any]


def error_rate(split: Split, predicted: Any) -> float:
    return np.mean(np.hstack(predicted) != np.hstack(split.test_labels))


def load_events(data: Path) -> tuple[list[dict[str, str]], list[str]]:
    """The rows of the `tagger` race, before they are encoded."""
    sentences = datasets.tagged_sentences(data / "ud/en_ewt-ud-train.conllu.gz")
    contexts = [row for pair in sentences for row in datasets.word_features(*pair)]
    return contexts, [tag for _, tags in sentences for tag in tags]


def our_dicts(events: Any, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
    model = ml.MaxEnt()
    with clock:
        model.fit(*events)
    return model.decision_function(events[0]), model.coef_


def their_dicts(events: Any, clock: Clock, tol: float) -> tuple[np.ndarray, np.ndarray]:
    model = make_pipeline(DictVectorizer(), LogisticRegression(solver="newton-cg", tol=tol))
    with clock:
        model.fit(*events)
    return model.decision_function(events[0]), model[-1].coef_


def dicts_objective(events: Any, answer: tuple[np.ndarray, np.ndarray]) -> float:
    return objective(answer[0], np.unique(events[1], return_inverse=True)[1], answer[1], 1.0)


def load_treebank(train: str, test: str, data: Path) -> Split:
    parts = (datasets.tagged_sentences(data / f"ud/{name}.conllu.gz") for name in (train, test))
    return Split(*(list(column) for part in parts for column in zip(*part, strict=True)))


def our_tagger(split: Split) -> Tag:
    return ml.Tagger().fit(split.inputs, split.labels).predict


def crf_features(words: list[str]) -> list[list[str]]:
    """The features of python-crfsuite's tutorials, with more affixes and a wider window."""
    lower = ["", "", *(word.lower() for word in words), "", ""]
    return [
        [
            "bias",
            *(f"w{at}={lower[i + 2 + at]}" for at in range(-2, 3)),
            *(f"s{size}={lower[i + 2][-size:]}" for size in (1, 2, 3, 4)),
            *(f"p{size}={lower[i + 2][:size]}" for size in (1, 2, 3)),
            f"shape={word.istitle()},{word.isupper()},{word.isdigit()},{'-' in word}",
        ]
        for i, word in enumerate(words)
    ]


def crfsuite(split: Split) -> Tag:
    import pycrfsuite

    options = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}
    trainer, tagger = pycrfsuite.Trainer("lbfgs", options, verbose=False), pycrfsuite.Tagger()
    for words, tags in zip(split.inputs, split.labels, strict=True):
        trainer.append(crf_features(words), tags)
    with tempfile.TemporaryDirectory() as folder:
        trainer.train(f"{folder}/model")
        tagger.open(f"{folder}/model")
    return lambda sentences: [tagger.tag(crf_features(words)) for words in sentences]


def perceptron(split: Split) -> Tag:
    from nltk.tag import PerceptronTagger

    random.seed(0)
    tagger, pairs = PerceptronTagger(load=False), zip(split.inputs, split.labels, strict=True)
    tagger.train([list(zip(words, tags, strict=True)) for words, tags in pairs])
    return lambda sentences: [[tag for _, tag in tagger.tag(words)] for words in sentences]


def training(train: Callable[[Split], Any], split: Split, clock: Clock) -> Any:
    with clock:
        predict = train(split)
    return predict(split.test_inputs)


def predicting(train: Callable[[Split], Any], split: Split, clock: Clock) -> Any:
    predict = train(split)  # afresh, so that nothing is remembered from the last timing
    with clock:
        return predict(split.test_inputs)


def one_by_one(train: Callable[[Split], Any], split: Split, clock: Clock) -> Any:
    predict = train(split)
    with clock:
        return [predict([words])[0] for words in split.test_inputs]


def load_banking(data: Path) -> Split:
    paths = (datasets.existing(data / f"text/banking77-{part}.csv") for part in ("train", "test"))
    frames = map(pd.read_csv, paths)
    return Split(*(frame[name].tolist() for frame in frames for name in ("text", "category")))


def our_text(split: Split) -> Any:
    return ml.TextClassifier().fit(split.inputs, split.labels).predict


def their_text(split: Split) -> Any:
    grams = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
    )
    model = make_pipeline(grams, LogisticRegression(C=20, solver="newton-cg"))
    return model.fit(split.inputs, split.labels).predict


def accuracy_race(name: str, load: Any, timed: Any, ours: Any, peers: dict[str, Any]) -> Race:
    """A peer's time counts if its error rate is within three points of the best."""
    entrants = [Entrant(peer, partial(timed, train)) for peer, train in peers.items()]
    return Race(name, 2, load, partial(timed, ours), entrants, error_rate, absolute_excess, 0.03)


ENGLISH = partial(load_treebank, "en_ewt-ud-train", "en_ewt-ud-test")
ENGLISH_DEV = partial(load_treebank, "en_ewt-ud-dev", "en_ewt-ud-test")
CHINESE = partial(load_treebank, "zh_gsdsimp-ud-dev", "zh_gsdsimp-ud-test")
TAGGERS = {"python-crfsuite": crfsuite, "NLTK perceptron": perceptron}
VECTORISER = Entrant("scikit-learn newton-cg", their_dicts, (1e-6, 1e-9))

RACES = [
    Race("dicts", 5, load_events, our_dicts, [VECTORISER], dicts_objective),
    accuracy_race("train-en", ENGLISH, training, our_tagger, TAGGERS),
    accuracy_race("tag-en", ENGLISH, predicting, our_tagger, TAGGERS),
    accuracy_race("tag-one", ENGLISH_DEV, one_by_one, our_tagger, TAGGERS),
    accuracy_race("train-zh", CHINESE, training, our_tagger, TAGGERS),
    accuracy_race("tag-zh", CHINESE, predicting, our_tagger, TAGGERS),
    accuracy_race("raw-text", load_banking, training, our_text, {"scikit-learn": their_text}),
]

import pickle
import subprocess
import sys
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn.model_selection import cross_val_score

import maxlogit as ml
from maxlogit.files.sentences import read_conllu
from maxlogit.models.language.decoding import Decoder
from maxlogit.models.language.templates import DEFAULT_TEMPLATES, TemplateIndex
from maxlogit.models.language.views import VIEWS, views
from maxlogit.store.archive import read_archive

TAGGED = [
    "the/D can/N rusts/V",
    "we/P can/A fish/V",
    "the/D fish/N swims/V",
    "they/P can/A swim/V",
    "猫/N 吃/V 鱼/N",
] * 3
WORDS, TAGS = ([[pair.split("/")[i] for pair in line.split()] for line in TAGGED] for i in (0, 1))


@pytest.fixture(scope="module")
def tagger():
    return ml.Tagger().fit([[], *WORDS], [[], *TAGS], column="xpos")


def word_and_next(words, i):
    return {"word": words[i], "next": words[i + 1] if i + 1 < len(words) else None}


def test_context_settles_ambiguous_words(tagger):
    sentences = [[], ["the", "fish", "can", "swim"], [], ("鱼",), ["we", "fish"], []]
    assert tagger.predict(sentences) == [[], list("DNAV"), [], ["N"], list("PV"), []]
    assert tagger.predict([]) == []
    assert tagger.score(WORDS, TAGS) == 1
    assert (tagger.knows("Fish"), tagger.knows("whale")) == (True, False)


@given(st.integers(0, 10**6))
def test_decoding_finds_the_likeliest_sequence(seed):
    rng = np.random.default_rng(seed)
    edges = np.cumsum([0, *rng.integers(1, 5, 4)])
    scores, history = 3 * rng.normal(size=(edges[-1], 3)), 3 * rng.normal(size=(4, 3))

    def log_probability(first, path):
        local = special.log_softmax(scores[first:][: len(path)] + history[[3, *path[:-1]]], axis=1)
        return local[np.arange(len(path)), path].sum()

    expected = []
    for first, stop in pairwise(edges):
        paths = product(range(3), repeat=stop - first)
        expected += max(paths, key=lambda path, first=first: log_probability(first, list(path)))
    for compiled in (False, True):
        tags = Decoder(history[3], history[:3]).decode(scores.copy(), edges, compiled)
        assert tags.tolist() == expected


@given(st.integers(0, 10**6))
def test_the_kernel_drops_only_paths_that_cannot_win(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(300, 12)) * 10 ** rng.uniform(-1, 1.5)
    history = rng.normal(size=(13, 12)) * 10 ** rng.uniform(-1, 1)
    decoder, edges = Decoder(history[-1], history[:-1]), np.array([0, 7, 300])
    plain, compiled = (decoder.decode(scores.copy(), edges, c) for c in (False, True))
    assert plain.tolist() == compiled.tolist()


tokens = st.sampled_from(["a", "A b", "a_b", "", "x=y", "İ", "1,2", "词", "\t", "word[0]=a"])
corpora = st.lists(st.lists(tokens, max_size=6), min_size=1, max_size=5)


def spelt_out(words, i, lexicon):
    """A word's predicates, by the plain definition."""

    def value(view, at):
        return views(words[at], lexicon)[VIEWS.index(view)] if 0 <= at < len(words) else ""

    return {
        ",".join(f"{view}[{offset}]" for view, offset in template)
        + "="
        + " ".join(value(view, i + offset) for view, offset in template)
        for template in DEFAULT_TEMPLATES
    }


@given(corpora, corpora)
def test_the_index_finds_the_predicates_that_the_templates_spell(seen, new):
    lexicon = {"a": ["N", "V"]}
    before, after = (
        [spelt_out(words, i, lexicon) for words in corpus for i in range(len(words))]
        for corpus in (seen, new)
    )
    names = sorted(set().union(*before))
    index, edges = TemplateIndex(DEFAULT_TEMPLATES, lexicon, names), np.cumsum([0, *map(len, new)])
    rows = index.columns(new, edges, False)
    assert (index.columns(new, edges, True) == rows).all()
    assert [{names[j] for j in row if j >= 0} for row in rows] == [own & {*names} for own in after]


def test_training_uses_the_same_predicates(tagger):
    learnt = set(tagger.weights().index.levels[0])
    spelt = (spelt_out(words, i, tagger._lexicon) for words in WORDS for i in range(len(words)))
    assert learnt == set().union(*spelt, ["first word"], (f"tag[-1]={tag}" for tag in "ADNPV"))


@pytest.mark.parametrize("compiled", [False, True])
def test_batches_and_kernels_do_not_change_the_tags(tagger, compiled, monkeypatch):
    monkeypatch.setattr(ml.Tagger, "_is_worth_compiling", lambda *_: compiled)
    assert tagger.predict([[], *WORDS] * 1500) == [[], *TAGS] * 1500
    assert [tagger.predict([words])[0] for words in [[], *WORDS]] == [[], *TAGS]


def test_own_features_are_maxent_with_the_previous_tag():
    tagger = ml.Tagger(features=word_and_next).fit(WORDS, TAGS)
    contexts = [
        word_and_next(words, i) | ({"tag[-1]": tags[i - 1]} if i else {"first word": 1})
        for words, tags in zip(WORDS, TAGS, strict=True)
        for i in range(len(words))
    ]
    same = ml.MaxEnt().fit(contexts, np.concatenate(TAGS))
    assert tagger.weights().to_dict() == pytest.approx(same.weights().to_dict())
    assert tagger.score(WORDS, TAGS) == 1


def test_saving(tagger, tmp_path):
    path, new = tmp_path / "model", [["The", "whale", "swims"]]
    tagger.save(path)
    assert read_archive(path)[1]["coef"].itemsize == 4
    assert ml.load(path).weights().equals(tagger.weights())
    for again in (ml.load(path), pickle.loads(pickle.dumps(tagger))):
        assert (again.predict(new), again.column_) == (tagger.predict(new), "xpos")
    ml.Tagger(features=word_and_next).fit(WORDS, TAGS).save(path)
    assert ml.load(path, features=word_and_next).predict(WORDS) == TAGS
    with pytest.raises(ValueError, match="features=f"):
        ml.load(path)


def test_model_selection():
    assert cross_val_score(ml.Tagger(), WORDS, TAGS, cv=3).min() > 0.9


@pytest.mark.parametrize(
    ("sentences", "tags", "message"),
    [
        (["the can"], [["D", "N"]], r"sentences\[0\].*Split text"),
        ([["a"], [("b", "N")]], [["D"], ["N"]], "word 0 of sentence 1.*separate lists"),
        ([["a"], ["b", "c"]], [["D"], ["N"]], "Sentence 1 has 2 words and 1 tags"),
        ([["a"]], [], "inconsistent"),
        ([[]], [[]], "no tagged words"),
    ],
)
def test_bad_input(sentences, tags, message):
    with pytest.raises(ValueError, match=message):
        ml.Tagger().fit(sentences, tags)


def test_small_models_never_load_numba():
    program = (
        "import sys, maxlogit as ml;"
        "ml.Tagger().fit([['a', 'b']], [['x', 'y']]).predict([['a']]);"
        "ml.TextClassifier().fit(['ab', 'cd'], [0, 1]).predict(['ab']);"
        "ml.MaxEnt(solver='iis').fit([['a'], ['b']], [0, 1]).predict([['a']]);"
        "ml.maxent_distribution([1, 2, 3], 2.5);"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_command_line_s_classes_never_load_scikit_learn():
    program = (
        "import sys; from maxlogit.models.language import tagger_fitting, text_fitting;"
        "tagger_fitting.TaggerFit().fit([['a', 'b']], [['x', 'y']]).predict([['a']]);"
        "text_fitting.TextFit().fit(['ab', 'cd'], [0, 1]).predict(['ab']);"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_chinese_accuracy(shared):
    dev, test = (shared / f"data/ud/zh_gsdsimp-ud-{part}.conllu.gz" for part in ("dev", "test"))
    assert ml.Tagger().fit(*read_conllu(dev)).score(*read_conllu(test)) > 0.83

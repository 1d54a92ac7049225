"""A fitted tagger. It does not import scikit-learn."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from operator import eq
from typing import Any, Self

import numpy as np

from maxlogit import kernels
from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.models.base import require_fitted
from maxlogit.models.language.decoding import Decoder
from maxlogit.models.language.templates import Template, TemplateIndex
from maxlogit.models.language.views import Lexicon
from maxlogit.models.maxent.contexts import Place, as_context, read_entries
from maxlogit.models.maxent.inputs import all_are, batches, check_count, read_rows
from maxlogit.models.maxent.vocabulary import table_entries
from maxlogit.models.maxent.weights import FUNCTION_NEEDED, WeightedFeatures

Sentences = Sequence[Sequence[Any]]
WordFeatures = Callable[[Sequence[Any], int], Any]

# Words times tags in a batch: few enough for the scores to stay in cache.
_BATCH_SCORES = 2**17
# Rough nanoseconds: NumPy's extra cost for each word, pair of tags and step, and loading kernels.
_WORD_COST, _PAIR_COST, _STEP_COST = 1000, 2, 15_000
_IMPORTING_COST, _LOADING_COST = 4e8, 2e7


class TaggerModel(WeightedFeatures):
    kind = "tagger"

    column_: str
    """The CoNLL-U column that the tags belong in."""

    def _prepare(
        self,
        templates: Sequence[Template] | None,
        lexicon: Lexicon,
        function: WordFeatures | None,
    ) -> None:
        """Set up decoding, with the tagger's own templates or else the user's function."""
        self._templates, self._lexicon, self._function = templates, lexicon, function
        vocabulary, grid = self._features.vocabulary, self._grid
        assert grid is not None
        if templates is not None:
            self._index = TemplateIndex(templates, lexicon, vocabulary.names)
        rows = np.array([vocabulary.search(name) for name in history_predicates(self.classes_)])
        transitions = grid[rows] * (rows >= 0)[:, None] + self.intercept_
        self._decoder = Decoder(transitions[-1], transitions[:-1])
        self._plain_cost = 0.0

    def predict(self, sentences: Any) -> list[list[Any]]:
        """Return the likeliest sequence of tags for each list of words."""
        require_fitted(self)
        sentences = read_sentences(sentences, self._templates is not None)
        lengths = list(map(len, sentences))
        compiled = self._is_worth_compiling(lengths)

        def tag(batch: slice) -> list[Any]:
            scores, edges = self._word_scores(sentences[batch], batch.start, compiled)
            return self.classes_.take(self._decoder.decode(scores, edges, compiled)).tolist()

        if len(lengths) == 1 and lengths[0]:  # Serving one sentence at a time is common.
            return [tag(slice(0, 1))]
        size = max(1, _BATCH_SCORES // len(self.classes_))
        runs = [run for run in batches(lengths, size) if any(lengths[run])]
        # The user's function need not be safe to call from two threads.
        with pool.threads(getattr(self, "n_jobs", None) if self._function is None else 1):
            tags = list(chain.from_iterable(pool.map_items(tag, runs)))
        return [tags[first:stop] for first, stop in pairwise(accumulate(lengths, initial=0))]

    def _is_worth_compiling(self, lengths: list[int]) -> bool:
        """The kernels are loaded once doing without them has cost as much as loading them."""
        if "maxlogit.kernels.tagging" in sys.modules:
            return True
        self._plain_cost += sum(lengths) * (_WORD_COST + _PAIR_COST * len(self.classes_) ** 2)
        self._plain_cost += max(lengths, default=0) * _STEP_COST
        return self._plain_cost >= (_LOADING_COST if "numba" in sys.modules else _IMPORTING_COST)

    def _word_scores(self, sentences: Sentences, first: int, compiled: bool) -> tuple[Array, Array]:
        """Return each word's scores, and where each sentence that has any words starts."""
        filled = list(filter(None, sentences))
        edges = np.array([0, *accumulate(map(len, filled))])
        if self._function is not None:
            contexts, place = word_contexts(self._function, sentences), word_place(sentences, first)
            entries = read_entries(contexts, place, self._features.vocabulary)
            return self._sum_weights(entries), edges
        columns = self._index.columns(filled, edges, compiled)
        if compiled:
            return kernels.tagging.sum_rows(columns, self._grid), edges
        return self._sum_weights(table_entries(columns)), edges

    def score(self, sentences: Any, tags: Any) -> float:
        """Return the share of the words that are tagged correctly."""
        predicted = self.predict(sentences)
        truth = flat_tags(predicted, tags)
        return sum(map(eq, chain.from_iterable(predicted), truth)) / len(truth)

    def knows(self, word: str) -> bool:
        """Whether the tagger's own features include this word itself, in any letter case."""
        require_fitted(self)
        return self._templates is not None and self._index.knows(word)

    def to_state(self) -> dict[str, Any]:
        require_fitted(self)
        own: dict[str, Any] = {
            "column": self.column_,
            "templates": self._templates,
            "lexicon": self._lexicon,
        }
        single = self.coef_.astype(np.float32)
        own["coef"] = single if (single == self.coef_).all() else self.coef_
        return super().to_state() | own

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = super().from_state(state)
        model.column_, templates = str(state["column"]), state["templates"]
        if state["pairs"] is not None:
            raise ValueError("a tagger has a weight for every predicate and tag")
        lexicon = {word: list(map(str, tags)) for word, tags in state["lexicon"].items()}
        model._prepare(templates, lexicon, None)
        return model

    def with_features(self, features: Any) -> Self:
        if self._templates is not None:
            return super().with_features(features)
        if not callable(features):
            raise ValueError(FUNCTION_NEEDED)
        self.features = self._function = features
        return self


def history_predicates(classes: Array) -> list[str]:
    """Name the previous tag's predicates, and last the one for a sentence's first word."""
    return [*(f"tag[-1]={tag}" for tag in classes.tolist()), "first word"]


def word_contexts(function: WordFeatures, sentences: Sentences) -> Iterator[Any]:
    return (as_context(function(words, i)) for words in sentences for i in range(len(words)))


def word_place(sentences: Sentences, first: int = 0) -> Place:
    def place(row: int) -> str:
        edges = np.cumsum([0, *map(len, sentences)])
        sentence = int(np.searchsorted(edges, row, side="right")) - 1
        return f"word {row - edges[sentence]} of sentence {first + sentence}"

    return place


def read_sentences(given: Any, of_text: bool, name: str = "sentences") -> Sentences:
    sentences = read_rows(given, name)
    if not set(map(type, sentences)) <= {list, tuple}:
        for row, words in enumerate(sentences):
            if isinstance(words, str | bytes) or not isinstance(words, Iterable):
                raise ValueError(
                    f"{name}[{row}] is {words!r:.60}, but must be a list with an item for each "
                    "word. Split text into words, and put a single sentence in a list."
                )
        sentences = [list(read_rows(words)) for words in sentences]
    if of_text and not all_are(chain.from_iterable(sentences), str):
        words = chain.from_iterable(sentences)
        row, word = next(pair for pair in enumerate(words) if not isinstance(pair[1], str))
        raise ValueError(
            f"The {word_place(sentences)(row)} is {word!r:.60}, but words must be strings. "
            "Give the words and the tags as separate lists."
        )
    return sentences


def flat_tags(sentences: Sentences, given: Any) -> list[Any]:
    """Check that each word has a tag, and return them all in one list."""
    tags = read_sentences(given, False, "tags")
    check_count("tags", len(tags), len(sentences))
    for row, (words, own) in enumerate(zip(sentences, tags, strict=True)):
        if len(words) != len(own):
            raise ValueError(
                f"Sentence {row} has {len(words)} words and {len(own)} tags. Give each word one."
            )
    if not any(map(len, tags)):
        raise ValueError("There are no tagged words. Give at least one sentence.")
    return list(chain.from_iterable(tags))

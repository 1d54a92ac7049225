"""Texts as tf-idf vectors of word and character n-grams.

Chinese and Japanese need no segmenter: each of their characters counts as a word, so the word
n-grams are their character n-grams. Saved models rely on all of this staying as it is.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.maxent.vocabulary import Vocabulary, numbering, saved_vocabulary, sparse_rows

_UNSPACED = "\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# `\w` leaves out combining marks, which would cut Hindi, Thai or pointed Arabic words apart.
_MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0eff\u0f71-\u0fbc"
    "\u102b-\u103e\u17b4-\u17d3"
)
_TOKEN = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]+|[{_MARKS}])++|\S")
_ASCII_TOKEN = re.compile(r"\w+|[!-~]|[^\s\x1c-\x1f]", re.ASCII)
_CHARACTER_SIZES = (2, 3, 4, 5)


def tokenise(text: str) -> list[str]:
    """Return the words, punctuation marks and Chinese characters, without case or width."""
    if text.isascii():
        return _ASCII_TOKEN.findall(text.lower())
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def _character_grams(word: str) -> list[str]:
    if len(word) == 1:
        return []
    edged = f" {word} "
    return [edged[i : i + n] for n in _CHARACTER_SIZES for i in range(len(edged) - n + 1)]


class _Corpus:
    """Texts as numbers of distinct words, so that each word is spelt out only once."""

    def __init__(self, texts: Sequence[str]) -> None:
        numbers, lengths = numbering(), [0]

        def words() -> Iterator[list[str]]:
            for tokens in map(tokenise, texts):
                lengths.append(len(tokens))
                yield tokens

        self.tokens = np.fromiter(map(numbers.__getitem__, chain.from_iterable(words())), np.intp)
        self.edges, self.words = np.cumsum(lengths), list(numbers)

    def word_grams(self) -> tuple[list[str], sparse.csr_array]:
        """Return the words and pairs of words, and each text's counts of them."""
        words, tokens, edges = self.words, self.tokens, self.edges
        followed = np.ones(len(tokens), bool)
        followed[edges[1:][edges[1:] > 0] - 1] = False
        keys = (tokens[:-1] * len(words) + tokens[1:])[followed[:-1]]
        keys, pairs = np.unique(keys, return_inverse=True)
        halves = (map(words.__getitem__, half.tolist()) for half in np.divmod(keys, len(words)))
        names = [*words, *map(" ".join, zip(*halves, strict=True))]
        pair_edges = np.append(0, np.cumsum(followed))[edges]
        counts = [_counts(tokens, edges, len(words)), _counts(pairs, pair_edges, len(keys))]
        return names, sparse.hstack(counts, "csr")

    def character_grams(self) -> tuple[list[str], sparse.csr_array]:
        """Return the runs of characters within words, and each text's counts of them."""
        numbers, spelt = numbering(), list(map(_character_grams, self.words))
        grams = np.fromiter(map(numbers.__getitem__, chain.from_iterable(spelt)), np.intp)
        by_word = _counts(grams, np.cumsum([0, *map(len, spelt)]), len(numbers))
        return list(numbers), _counts(self.tokens, self.edges, len(self.words)) @ by_word


def _counts(columns: Array, edges: Array, width: int) -> sparse.csr_array:
    index = np.int32 if len(columns) < 2**31 else np.int64
    parts = (np.ones(len(columns)), columns.astype(index), edges.astype(index))
    counts = sparse.csr_array(parts, shape=(len(edges) - 1, width))
    counts.sum_duplicates()
    return counts


@dataclass(frozen=True)
class Grams:
    """One kind of n-gram. A text's vector is (1 + log count) * idf, scaled to unit length."""

    vocabulary: Vocabulary
    idf: Array

    @classmethod
    def learn(
        cls, names: list[str], counts: sparse.csr_array, weight: Array, least: int
    ) -> tuple[Self, sparse.csr_array]:
        """Keep the n-grams that are in `least` texts; return them and the texts' vectors."""
        texts = np.bincount(counts.indices, np.repeat(weight, np.diff(counts.indptr)), len(names))
        kept = np.array(
            sorted(compress(range(len(names)), texts >= least), key=names.__getitem__), int
        )
        idf = 1 + np.log((1 + weight.sum()) / (1 + texts[kept]))
        grams = cls(Vocabulary(list(map(names.__getitem__, kept.tolist()))), idf)
        columns = np.full(len(names), -1, np.int32)
        columns[kept] = np.arange(len(kept))
        return grams, grams._weigh(columns, counts)

    def vectors(self, names: list[str], counts: sparse.csr_array) -> sparse.csr_array:
        return self._weigh(np.fromiter(self.vocabulary.find(names), np.int32), counts)

    def _weigh(self, columns: Array, counts: sparse.csr_array) -> sparse.csr_array:
        columns = columns.take(counts.indices)
        values = (1 + np.log(counts.data)) * np.append(self.idf, 0.0).take(columns)
        sizes = np.diff(counts.indptr)
        lengths = np.sqrt(np.add.reduceat(np.append(values**2, 0.0), counts.indptr[:-1]))
        values /= np.repeat(np.maximum(lengths, 1e-300), sizes)
        return sparse_rows(counts.indptr, columns, values, len(self.idf))


@dataclass(frozen=True)
class NGrams:
    words: Grams
    characters: Grams

    @classmethod
    def learn(cls, texts: Sequence[str], weight: Array | None) -> tuple[Self, sparse.csr_array]:
        """Return the encoder and the texts' vectors. A weight above one counts as repetition."""
        corpus = _Corpus(texts)
        repeats = np.ones(len(texts)) if weight is None else np.maximum(weight, weight > 0)
        words, left = Grams.learn(*corpus.word_grams(), repeats, 1)
        characters, right = Grams.learn(*corpus.character_grams(), repeats, 2)
        return cls(words, characters), sparse.hstack([left, right], "csr")

    def vectors(self, texts: Sequence[str]) -> sparse.csr_array:
        corpus = _Corpus(texts)
        left = self.words.vectors(*corpus.word_grams())
        return sparse.hstack([left, self.characters.vectors(*corpus.character_grams())], "csr")

    def __len__(self) -> int:
        return len(self.words.idf) + len(self.characters.idf)

    def to_state(self) -> dict[str, Any]:
        kinds = {"words": self.words, "characters": self.characters}
        return {
            name: {"grams": own.vocabulary.names, "idf": own.idf} for name, own in kinds.items()
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        def restored(saved: dict[str, Any]) -> Grams:
            vocabulary = saved_vocabulary(saved["grams"])
            return Grams(vocabulary, np.asarray(saved["idf"], np.float64).reshape(len(vocabulary)))

        return cls(restored(state["words"]), restored(state["characters"]))

    def names(self) -> list[str]:
        """Name each column. In `chars:ing_`, the underscore is the edge of a word."""
        runs = (f"chars:{run.replace(' ', '_')}" for run in self.characters.vocabulary.names)
        return [*self.words.vocabulary.names, *runs]

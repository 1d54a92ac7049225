"""Texts as tf-idf vectors of word and character n-grams.

Chinese and Japanese need no segmenter: each of their characters counts as a word, so the word
n-grams are their character n-grams. Saved models rely on all of this staying as it is.
"""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain, compress, count, pairwise, repeat
from operator import itemgetter
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.maxent.inputs import batches
from maxlogit.models.maxent.vocabulary import Entries, saved_vocabulary, sparse_rows

Find = Callable[[Iterable[str]], Iterator[int]]
"""Gives each n-gram its column, or -1."""

_UNSPACED = "\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# `\w` leaves out combining marks, which would cut Hindi, Thai or pointed Arabic words apart.
_MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0eff\u0f71-\u0fbc"
    "\u102b-\u103e\u17b4-\u17d3"
)
_TOKEN = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]+|[{_MARKS}])++|\S")
_ASCII_TOKEN = re.compile(r"\w+|[!-~]|[^\s\x1c-\x1f]", re.ASCII)
_CHARACTER_SIZES = (2, 3, 4, 5)
# Texts are read this many characters at a time, which bounds memory and keeps sorting in cache.
_BATCH = 2**15
_MOST_REMEMBERED = 2**18


def tokenise(text: str) -> list[str]:
    """Return the words, punctuation marks and Chinese characters, without case or width."""
    if text.isascii():
        return _ASCII_TOKEN.findall(text.lower())
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


@lru_cache(32)
def _cutter(length: int) -> Callable[[str], tuple[str, ...]]:
    return itemgetter(*(slice(i, i + n) for n in _CHARACTER_SIZES for i in range(length - n + 1)))


class _Counter(dict[str, bytes]):
    """Counts texts' n-grams. It remembers the columns of each word's runs of characters."""

    def __init__(self, words: Find, characters: Find) -> None:
        self._words, self._characters = words, characters

    def __missing__(self, word: str) -> bytes:
        runs = _cutter(len(word) + 2)(f" {word} ") if len(word) > 1 else ()
        self[word] = columns = array("i", list(self._characters(runs))).tobytes()
        return columns

    def read(self, texts: Sequence[str]) -> Iterator[Entries]:
        """Yield batches of two rows for each text: the counts of its words and its characters."""
        for batch in batches([len(text) + 1 for text in texts], _BATCH):
            if len(self) > _MOST_REMEMBERED:
                self.clear()
            rows = []
            for words in map(tokenise, texts[batch]):
                grams = chain(words, map(" ".join, pairwise(words)))
                rows.append(array("i", list(self._words(grams))).tobytes())
                rows.append(b"".join(map(self.__getitem__, words)))
            columns, firsts = np.frombuffer(b"".join(rows), np.intc), np.arange(len(rows) + 1) << 32
            keys = firsts[:-1].repeat([len(row) // 4 for row in rows]) | columns
            keys, counts = np.unique(keys[columns >= 0], return_counts=True)
            yield keys.searchsorted(firsts), keys.astype(np.int32), counts.astype(np.int32)


def _tf_idf(counted: Entries, idf: Array) -> Entries:
    """Weigh by (1 + log count) * idf, scale each row to unit length, and join each text's two."""
    starts, columns, counts = counted
    values = (1 + np.log(counts)) * idf.take(columns)
    sizes = starts[1:] - starts[:-1]
    filled = sizes > 0
    values /= np.sqrt(np.add.reduceat(values * values, starts[:-1][filled])).repeat(sizes[filled])
    return starts[::2], columns, values


class NGrams:
    """The columns are the words and pairs of words, and then the runs of characters."""

    def __init__(self, words: list[str], characters: list[str], idf: Array) -> None:
        self.words, self.characters, self.idf = words, characters, idf

    def __reduce__(self) -> tuple[Any, ...]:
        return NGrams, (self.words, self.characters, self.idf)

    @classmethod
    def learn(cls, texts: Sequence[str], weight: Array | None) -> tuple[Self, sparse.csr_array]:
        """Return the encoder and the texts' vectors. A weight above one counts as repetition."""
        repeats = np.ones(len(texts)) if weight is None else np.maximum(weight, weight > 0)
        numbered: Any = partial(defaultdict, count().__next__)
        words, runs = numbered(), numbered()
        counter = _Counter(partial(map, words.__getitem__), partial(map, runs.__getitem__))
        parts = [(np.diff(starts), *rest) for starts, *rest in counter.read(texts or [""])]
        sizes, numbers, counts = map(np.concatenate, zip(*parts, strict=True))
        del parts, counter
        shares = None if weight is None else repeats.repeat(2).repeat(sizes)
        frequency = np.bincount(numbers, shares)
        (words, own), (runs, others) = _frequent(words, frequency, 1), _frequent(runs, frequency, 2)
        kept = np.append(own, others)
        columns = np.full(len(frequency), -1, np.int32)
        columns[kept] = np.arange(len(kept))
        idf = 1 + np.log((1 + repeats.sum()) / (1 + frequency[kept]))
        rows = sparse_rows(np.append(0, sizes.cumsum()), columns.take(numbers), counts, len(kept))
        starts, _, values = _tf_idf((rows.indptr, rows.indices, rows.data), idf)
        parts_of_matrix = (values, rows.indices, starts.copy())
        return cls(words, runs, idf), sparse.csr_array(parts_of_matrix, (len(starts) - 1, len(idf)))

    @cached_property
    def _counter(self) -> _Counter:
        return _Counter(_finder(self.words, 0), _finder(self.characters, len(self.words)))

    def read(self, texts: Sequence[str]) -> Iterator[Entries]:
        """Yield the texts' vectors, a batch at a time."""
        return (_tf_idf(counted, self.idf) for counted in self._counter.read(texts))

    @cached_property
    def names(self) -> list[str]:
        """Each column's name. In `chars:ing_`, the underscore is the edge of a word."""
        return [*self.words, *(f"chars:{run.replace(' ', '_')}" for run in self.characters)]

    def to_state(self) -> dict[str, Any]:
        return {
            "words": {"grams": self.words, "idf": self.idf[: len(self.words)]},
            "characters": {"grams": self.characters, "idf": self.idf[len(self.words) :]},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        kinds = (state["words"], state["characters"])
        words, characters = (saved_vocabulary(kind["grams"]).names for kind in kinds)
        parts = [np.asarray(kind["idf"], np.float64).reshape(len(kind["grams"])) for kind in kinds]
        idf = np.concatenate(parts)
        if not ((idf >= 1) & (idf < 1e3)).all():
            raise ValueError("its n-grams' weights are out of range")
        return cls(words, characters, idf)


def _frequent(numbers: dict[str, int], frequency: Array, least: int) -> tuple[list[str], Array]:
    """Return the n-grams that are in `least` texts, and their numbers."""
    own = np.fromiter(numbers.values(), np.intp, len(numbers))
    kept = frequency[own] >= least
    return list(compress(numbers, kept.tolist())), own[kept]


def _finder(grams: list[str], first: int) -> Find:
    find = dict(zip(grams, count(first))).get
    return lambda wanted: map(find, wanted, repeat(-1))

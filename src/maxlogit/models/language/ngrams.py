"""Texts as tf-idf vectors of word and character n-grams.

Chinese and Japanese need no segmenter: each of their characters counts as a word, so the word
n-grams are their character n-grams. Saved models rely on all of this staying as it is.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain, compress, count, repeat
from operator import itemgetter
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.language.tokens import Tokens, tokenise
from maxlogit.models.maxent.inputs import batches
from maxlogit.models.maxent.vocabulary import Entries, saved_vocabulary, sparse_rows

Find = Callable[[Iterable[str]], Iterator[int]]
"""Gives each n-gram its column, or -1."""

_CHARACTER_SIZES = (2, 3, 4, 5)
# Texts are read this many characters at a time, which bounds memory.
_BATCH = 2**19
_MOST_REMEMBERED = 2**18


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
        for batch in batches([len(text) + 16 for text in texts], _BATCH):
            if len(self) > _MOST_REMEMBERED:
                self.clear()
            tokens, firsts = tokenise(texts[batch]), np.arange(2 * len(texts[batch]) + 1) << 32
            keys = np.concatenate([self._word_keys(tokens), self._character_keys(tokens)])
            keys.sort()
            edges = _run_edges(keys := keys[keys.searchsorted(0) :])
            keys, counts = keys.take(edges[:-1]), edges[1:] - edges[:-1]
            yield keys.searchsorted(firsts), keys.astype(np.int32), counts.astype(np.int32)

    def _word_keys(self, tokens: Tokens) -> Array:
        """Return row << 32 | column, or -1, for each word and pair; each is spelt only once."""
        numbers, texts = tokens.numbers, tokens.texts
        base, bits = int(numbers.max(initial=0)) + 1, int(texts.max(initial=0)).bit_length()
        # A gram is two digits, of which a single word's first is zero, and then its text.
        pairs = ((numbers[:-1] + 1) * base + numbers[1:]) << bits | texts[1:]
        keys = np.concatenate([numbers << bits | texts, pairs[texts[1:] == texts[:-1]]])
        keys.sort()
        edges = _run_edges(grams := keys >> bits)
        grams = grams.take(edges[:-1])
        singles = grams[: grams.searchsorted(base)]
        names, (lefts, rights) = tokens.spell(singles), np.divmod(grams[len(singles) :], base)
        spelt = np.array(names, object)
        halves = (spelt.take(singles.searchsorted(half)).tolist() for half in (lefts - 1, rights))
        found = self._words(chain(names, map(" ".join, zip(*halves, strict=True))))
        columns = np.fromiter(found, np.int64, len(grams)).repeat(edges[1:] - edges[:-1])
        return (keys & ((1 << bits) - 1)) << 33 | columns

    def _character_keys(self, tokens: Tokens) -> Array:
        places = tokens.in_words
        own = list(map(self.__getitem__, tokens.words))
        spelt = list(map(own.__getitem__, places[places >= 0].tolist()))
        sizes = np.fromiter(map(len, spelt), np.intp, len(spelt)) // 4
        rows = (2 * tokens.texts[places >= 0] + 1) << 32
        return rows.repeat(sizes) | np.frombuffer(b"".join(spelt), np.intc)


def _run_edges(values: Array) -> Array:
    """Return where each run of equal values starts, and then their number."""
    opens = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=opens[1:-1])
    return opens.nonzero()[0]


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

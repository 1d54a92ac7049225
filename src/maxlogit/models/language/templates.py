"""The tagger's own predicates: views of a word and of its neighbours.

The template [("word", -1), ("word", 0)] makes predicates such as "word[-1],word[0]=of the".
Beyond a sentence's ends, every view is empty. Each view's values are numbered, so that finding
a predicate takes arithmetic, and strings are handled only once for each distinct word.
"""

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, chain, repeat

import numpy as np

from maxlogit import kernels
from maxlogit.arrays import Array
from maxlogit.models.language.views import SEPARATOR, VIEWS, Lexicon, views
from maxlogit.models.maxent.vocabulary import Learner, levels_of, numbering

Template = Sequence[tuple[str, int]]

# Chosen on the development set of the English Web Treebank.
DEFAULT_TEMPLATES: list[Template] = [
    *([(view, 0)] for view in VIEWS if view not in ("tags", "usual")),
    *([("word", offset)] for offset in (-2, -1, 1, 2)),
    *([(view, offset)] for view in ("shape", "suffix1", "suffix3") for offset in (-1, 1)),
    *([("tags", offset)] for offset in (1, 2)),
    *([(view, -1), ("word", 0)] for view in ("word", "usual")),
    *([("word", 0), (view, 1)] for view in ("word", "usual")),
    [("shape", -1), ("shape", 0), ("shape", 1)],
]

_MOST_REMEMBERED = 2**18
_MOST_REACH = 100
_pack = struct.Struct(f"{len(VIEWS)}i").pack


class _Windows(dict[str | None, bytes]):
    """Remembers the numbers of each word's views. None is the margin between sentences."""

    def __init__(
        self,
        templates: Sequence[Template],
        lexicon: Lexicon,
        number: Callable[[Sequence[str]], Iterable[int]],
    ) -> None:
        self._lexicon, self._number = lexicon, number
        parts = list(chain.from_iterable(templates))
        self.steps = np.array([at * len(VIEWS) + VIEWS.index(view) for view, at in parts], np.intp)
        self.reach = max(abs(int(at)) for _, at in parts)
        if self.reach > _MOST_REACH:
            raise ValueError("a template reaches too far")

    def __missing__(self, word: str | None) -> bytes:
        seen = [""] * len(VIEWS) if word is None else views(word, self._lexicon)
        self[word] = numbers = _pack(*self._number(seen))
        return numbers

    def padded(self, sentences: Sequence[Sequence[str]]) -> Array:
        """Return the numbers of each word's views, with a margin around each sentence."""
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        margin: list[str | None] = [None] * self.reach
        words = margin.copy()
        for sentence in sentences:
            words += sentence
            words += margin
        return np.frombuffer(b"".join(map(self.__getitem__, words)), np.intc)

    def read(self, sentences: Sequence[Sequence[str]]) -> Array:
        """Return a row for each word, with the number of each part of each template."""
        margins = np.arange(1, len(sentences) + 1).repeat(list(map(len, sentences))) * self.reach
        places = np.arange(len(margins)) + margins
        return self.padded(sentences).take((places * len(VIEWS))[:, None] + self.steps)


def _prefix(template: Template) -> str:
    return ",".join(f"{view}[{offset}]" for view, offset in template) + "="


def learn_columns(
    templates: Sequence[Template],
    lexicon: Lexicon,
    sentences: Sequence[Sequence[str]],
    learner: Learner,
) -> Array:
    """Return a row for each word, with the column that `learner` gives each of its predicates."""
    seen = [numbering() for _ in VIEWS]
    windows = _Windows(templates, lexicon, lambda own: map(dict.__getitem__, seen, own))
    parts = iter(np.ascontiguousarray(windows.read(sentences).T))
    values, columns = dict(zip(VIEWS, map(list, seen), strict=True)), []
    for template in templates:
        sizes = [len(values[view]) for view, _ in template]
        keys = np.ravel_multi_index([next(parts) for _ in template], sizes)
        keys, places = _worth_keeping(keys) if len(sizes) > 1 else (np.arange(*sizes), keys)
        spelt = [
            map(values[view].__getitem__, own.tolist())
            for (view, _), own in zip(template, np.unravel_index(keys, sizes), strict=True)
        ]
        names = map(_prefix(template).__add__, map(SEPARATOR.join, zip(*spelt, strict=True)))
        columns.append(np.fromiter(chain(learner.find(names), [-1]), np.int32)[places])
    return np.column_stack(columns)


def _worth_keeping(keys: Array) -> tuple[Array, Array]:
    """Return the keys that recur, and each key's place among them or -1.

    Combinations seen once would be half of the model, and add nothing to its accuracy.
    """
    distinct, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return distinct[counts > 1], np.where(counts > 1, np.cumsum(counts > 1) - 1, -1)[places]


class TemplateIndex:
    """Finds words' predicates among a model's, which must be sorted."""

    def __init__(self, templates: Sequence[Template], lexicon: Lexicon, names: list[str]) -> None:
        templates = sorted(templates, key=len)
        # Zero stands for a value that no predicate has.
        self._seen: dict[str, dict[str, int]] = {view: numbering(1) for view in VIEWS}
        runs = [self._parse(template, names) for template in templates]
        shapes = [[len(self._seen[view]) + 1 for view, _ in template] for template in templates]
        # Each template has a range of keys, in which its parts' numbers are the digits.
        *bases, end = accumulate(map(math.prod, shapes), initial=0)
        self._bases = np.array(bases, np.int64)
        self._strides = np.array(
            [math.prod(own[i + 1 :]) for own in shapes for i in range(len(own))]
        )
        self._firsts = np.cumsum([0, *map(len, shapes[:-1])])
        keys = [
            base + np.ravel_multi_index(parts, shape)
            for base, shape, (parts, _) in zip(bases, shapes, runs, strict=True)
        ]
        keys_found = np.concatenate([*keys, [end]])
        columns = np.concatenate([*(own for _, own in runs), [-1]]).astype(np.int32)
        # One view's keys are few enough for a table. Those of several are searched for.
        self._n_single = sum(len(template) == 1 for template in templates)
        self._table = np.full([*bases, end][self._n_single], -1, np.int32)
        single = keys_found < len(self._table)
        self._table[keys_found[single]] = columns[single]
        order = np.flatnonzero(~single)[np.argsort(keys_found[~single])]
        self._keys, self._columns = keys_found[order], columns[order]
        self._seen = {view: dict(seen) for view, seen in self._seen.items()}
        self._windows = _Windows(templates, lexicon, self._number)
        owners = np.arange(len(shapes)).repeat(list(map(len, shapes)))
        digits = np.array([owners, self._windows.steps, self._strides], np.int64)
        lookup = (self._bases, self._table, self._keys, self._columns)
        self._layout = (len(VIEWS), self._windows.reach, digits, *lookup)

    def _parse(self, template: Template, names: list[str]) -> tuple[list[Array], Array]:
        """Return the numbers of the values in a template's predicates, and their columns."""
        levels, first = levels_of(_prefix(template)[:-1], names)
        values = list(levels)
        stop, values = first + len(values), SEPARATOR.join(values).split(SEPARATOR)
        parts = [
            np.fromiter(
                map(self._seen[view].__getitem__, values[i :: len(template)]), int, stop - first
            )
            for i, (view, _) in enumerate(template)
        ]
        return parts, np.arange(first, stop)

    def _number(self, own: Sequence[str]) -> Iterable[int]:
        return map(dict.get, self._seen.values(), own, repeat(0))

    def knows(self, word: str) -> bool:
        return word.lower().replace(SEPARATOR, "_") in self._seen["word"]

    def columns(self, sentences: Sequence[Sequence[str]], edges: Array, compiled: bool) -> Array:
        """Return a row for each word, with the column of each template's predicate, or -1."""
        if compiled:
            return kernels.tagging.columns(self._windows.padded(sentences), edges, *self._layout)
        parts, n = self._windows.read(sentences), self._n_single
        keys = np.add.reduceat(parts[:, n:] * self._strides[n:], self._firsts[n:] - n, axis=1)
        keys += self._bases[n:]
        places = self._keys.searchsorted(keys)
        joint = np.where(self._keys.take(places) == keys, self._columns.take(places), -1)
        return np.concatenate([self._table.take(parts[:, :n] + self._bases[:n]), joint], axis=1)

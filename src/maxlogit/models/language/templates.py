"""The tagger's own features: views of a word and of its neighbours, for any language.

A template such as (("word", -1), ("word", 0)) makes the predicate "word[-1],word[0]=of the".
Saved models name their templates, so a view's meaning must never change.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress, groupby, repeat
from operator import add, itemgetter

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.maxent.contexts import Numbers

Template = Sequence[tuple[str, int]]

VIEWS = (
    *("form", "word", "shape", "length", "tags", "usual"),
    *(f"prefix{size}" for size in (1, 2, 3, 4)),
    *(f"suffix{size}" for size in (1, 2, 3, 4, 5)),
)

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

# A rarer word's tags would give its own label away in training, and mislead on new text.
_LEAST_COUNT = 3
_LEAST_SHARE = 0.1
_MOST_REMEMBERED = 2**17


class _CharacterKinds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        kinds = (char.isupper(), char.islower(), char.isdigit(), char.isnumeric(), char.isalpha())
        self[code] = kind = ("Xxdna" + char)[(*kinds, True).index(True)]
        return kind


_KINDS = _CharacterKinds()


def learn_lexicon(words: Iterable[str], tags: Iterable[object]) -> dict[str, list[str]]:
    """Return the usual tags of each frequent word, commonest first."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (word, tag), count in sorted(
        Counter(zip(map(str.lower, words), tags, strict=True)).items()
    ):
        counts[word][str(tag)] = count
    return {
        word: [tag for tag, count in seen.most_common() if count >= _LEAST_SHARE * total]
        for word, seen in counts.items()
        if (total := seen.total()) >= _LEAST_COUNT
    }


def views(form: str, lexicon: dict[str, list[str]]) -> tuple[str, ...]:
    """Return a word's views, in the order of `VIEWS`."""
    word = form.lower()
    shape = "".join(map(itemgetter(0), groupby(form.translate(_KINDS))))
    tags = lexicon.get(word) or ["?"]
    return (
        *(form, word, shape, str(min(len(form), 8)), "|".join(sorted(tags)), tags[0]),
        *(word[:1], word[:2], word[:3], word[:4]),
        *(word[-1:], word[-2:], word[-3:], word[-4:], word[-5:]),
    )


def _prefix(template: Template) -> str:
    return ",".join(f"{view}[{offset}]" for view, offset in template) + "="


class TemplateReader:
    """Finds each word's predicates. What depends on one word alone is worked out once."""

    def __init__(
        self, templates: Sequence[Template], lexicon: dict[str, list[str]], numbers: Numbers
    ) -> None:
        self._lexicon, self._numbers = lexicon, numbers
        single = [template for template in templates if len(template) == 1]
        self._prefixes = list(map(_prefix, single))
        self._views = [VIEWS.index(view) for ((view, _),) in single]
        offsets = np.array([offset for ((_, offset),) in single], np.intp)
        self._steps = offsets * len(single) + np.arange(len(single))
        self._joint = [
            (_prefix(template), [(VIEWS.index(view), offset) for view, offset in template])
            for template in templates
            if len(template) > 1
        ]
        self._reach = max(1, *(abs(offset) for _, offset in chain(*templates)))
        self._known: dict[str | None, tuple[bytes, tuple[str, ...]]] = {}

    def _describe(self, word: str | None) -> tuple[bytes, tuple[str, ...]]:
        """Return the numbers of a word's single predicates, and its views. None is the margin."""
        seen = ("",) * len(VIEWS) if word is None else views(word, self._lexicon)
        names = map(add, self._prefixes, map(seen.__getitem__, self._views))
        self._known[word] = description = array("i", self._numbers(names)).tobytes(), seen
        return description

    def columns(self, sentences: Sequence[Sequence[str]]) -> Array:
        """Return a row for each word, with the number of each template's predicate."""
        if len(self._known) > _MOST_REMEMBERED:
            self._known.clear()
        margin, known = [None] * self._reach, self._known.get
        padded = list(chain(*chain.from_iterable(zip(repeat(margin), sentences)), margin))
        described = [known(word) or self._describe(word) for word in padded]
        places = np.array([place for place, word in enumerate(padded) if word is not None])
        width = len(self._steps)
        single = np.frombuffer(b"".join(map(itemgetter(0), described)), np.intc)
        out = np.empty((len(places), width + len(self._joint)), np.int32)
        out[:, :width] = single.take((places * width)[:, None] + self._steps)
        seen, inner = list(map(itemgetter(1), described)), len(padded) - self._reach
        is_word = [word is not None for word in padded[self._reach : inner]]
        for column, (prefix, parts) in enumerate(self._joint, width):
            values = [
                map(itemgetter(view), compress(seen[self._reach + offset :], is_word))
                for view, offset in parts
            ]
            names = map(prefix.__add__, map(" ".join, zip(*values, strict=True)))
            out[:, column] = np.fromiter(self._numbers(names), np.int32, len(places))
        return out

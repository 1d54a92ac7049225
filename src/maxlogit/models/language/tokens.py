"""Cutting texts into words, punctuation marks and Chinese characters, without case or width.

A batch of texts is cut as one array of code points, so a Chinese character never becomes a
Python object. Saved models rely on the tokens staying as they are.
"""

import re
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.maxent.vocabulary import numbering

_UNSPACED = "\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# `\w` leaves out combining marks, which would cut Hindi, Thai or pointed Arabic words apart.
_MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0eff\u0f71-\u0fbc"
    "\u102b-\u103e\u17b4-\u17d3"
)
_LETTER = re.compile(rf"[^\W{_UNSPACED}]|[{_MARKS}]")
# Normalising is ten times faster for a text that needs none, as most do without these.
_USUAL_WIDE = [
    (wide, unicodedata.normalize("NFKC", wide))
    for wide in "\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f\uff5e\u2026\u3000"
]
_UNMET, _SPACE, _ALONE, _IN_WORD = range(4)
_KINDS = np.zeros(sys.maxunicode + 1, np.uint8)
"""What each code point is, filled in as they are met."""


@dataclass(frozen=True)
class Tokens:
    numbers: Array
    """A character that stands alone is its code point; words are numbered after those."""
    texts: Array
    """The text that each token is in."""
    words: list[str]
    """The distinct words."""

    @property
    def in_words(self) -> Array:
        """Each token's place in `words`, or a negative number."""
        return self.numbers - len(_KINDS)

    def spell(self, numbers: Array) -> list[str]:
        first, words = len(_KINDS), self.words
        return [chr(each) if each < first else words[each - first] for each in numbers.tolist()]


def tokenise(texts: Sequence[str]) -> Tokens:
    plain = list(map(_normalised, texts))
    codes = np.frombuffer(" ".join(["", *plain]).encode("utf-32-le", "surrogatepass"), "<u4")
    kinds = _kinds(codes)
    in_word = kinds == _IN_WORD
    opens = kinds > _SPACE
    opens[1:] &= ~(in_word[1:] & in_word[:-1])
    places = opens.nonzero()[0]
    words = np.where(in_word, codes, ord(" ")).astype("<u4").tobytes().decode("utf-32-le").split()
    seen, numbers = numbering(len(_KINDS)), codes.take(places).astype(np.int64)
    numbers[in_word.take(places)] = np.fromiter(map(seen.__getitem__, words), np.int64, len(words))
    edges = places.searchsorted([0, *accumulate(len(text) + 1 for text in plain)])
    return Tokens(numbers, np.arange(len(texts)).repeat(edges[1:] - edges[:-1]), list(seen))


def _normalised(text: str) -> str:
    if text.isascii():
        return text.lower()
    for wide, narrow in _USUAL_WIDE:
        text = text.replace(wide, narrow)
    return unicodedata.normalize("NFKC", text).casefold()


def _kinds(codes: Array) -> Array:
    kinds = _KINDS.take(codes)
    if kinds.all():
        return kinds
    for code in np.flatnonzero(np.bincount(codes[kinds == _UNMET])).tolist():
        char = chr(code)
        _KINDS[code] = _IN_WORD if _LETTER.match(char) else _SPACE if char.isspace() else _ALONE
    return _KINDS.take(codes)

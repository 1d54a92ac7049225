"""What the tagger sees of one word, in any language. Saved models rely on these meanings."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

Lexicon = dict[str, list[str]]
"""The usual tags of each frequent word, commonest first."""

_AFFIXES = {f"prefix{size}": slice(size) for size in (1, 2, 3, 4)}
_AFFIXES |= {f"suffix{size}": slice(-size, None) for size in (1, 2, 3, 4, 5)}
VIEWS = ("form", "word", "shape", "length", "tags", "usual", *_AFFIXES)
SEPARATOR = " "
"""Stands between the values in a predicate's name, so no view holds it."""

# A rarer word's tags would give its own label away in training, and mislead on new text.
_LEAST_COUNT = 3
_LEAST_SHARE = 0.1
_UNKNOWN = ["?"]


class _CharacterKinds(dict[int, str]):
    """Upper case, lower case, digit, other numeral, other letter; or else the character itself."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        kinds = (char.isupper(), char.islower(), char.isdigit(), char.isnumeric(), char.isalpha())
        self[code] = kind = ("Xxdna" + char)[(*kinds, True).index(True)]
        return kind


_KINDS = _CharacterKinds()
_affixes, _first = itemgetter(*_AFFIXES.values()), itemgetter(0)


@lru_cache(2**12)
def _without_repeats(kinds: str) -> str:
    return "".join(map(_first, groupby(kinds)))


def views(form: str, lexicon: Lexicon) -> tuple[str, ...]:
    """Return a word's views, in the order of `VIEWS`. The shape of "McCoy-2" is "XxXx-d"."""
    word = form.lower()
    usual = lexicon.get(word) or _UNKNOWN
    if SEPARATOR in form:
        form, word = form.replace(SEPARATOR, "_"), word.replace(SEPARATOR, "_")
    shape, length = _without_repeats(form.translate(_KINDS)), "012345678"[min(len(form), 8)]
    tags = usual[0] if len(usual) == 1 else "|".join(sorted(usual))
    return (form, word, shape, length, tags, usual[0], *_affixes(word))


def learn_lexicon(words: Iterable[str], tags: Iterable[object]) -> Lexicon:
    pairs = Counter(zip(map(str.lower, words), tags, strict=True))
    counts: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for (word, tag), count in pairs.items():
        counts[word].append((-count, str(tag).replace(SEPARATOR, "_")))
    return {
        word: [tag for count, tag in sorted(seen) if -count >= _LEAST_SHARE * total]
        for word, seen in counts.items()
        if (total := -sum(map(_first, seen))) >= _LEAST_COUNT
    }

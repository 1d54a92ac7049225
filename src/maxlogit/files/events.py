"""Event files, as OpenNLP and Zhang Le's toolkit write them: `label feature[:value] ...`."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from maxlogit.files.source import Readable, as_source, unix_lines
from maxlogit.files.tables.names import quoted
from maxlogit.files.tables.numbers import PLAIN_NUMBER

Context = list[str] | dict[str, float]

_VALUED = re.compile(rf"(.+):({PLAIN_NUMBER})")
# In "word=12:30" or "score=2:1" the colon belongs to the predicate.
_LITERAL = re.compile(r".*=\d+(?::\d+)+")


@dataclass
class Events:
    """A context is a list of predicates, or a dict if its line gives any value."""

    contexts: list[Context] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # empty for a file without labels
    rows: list[int] = field(default_factory=list)  # line numbers


def read_events(source: Readable) -> Events:
    """Read a whole labelled file."""
    source, events = as_source(source), Events()
    for batch in event_batches(source):
        events.contexts += batch.contexts
        events.labels += batch.labels
        events.rows += batch.rows
    if not events.rows:
        raise ValueError(f"{source.name} has no events: lines of a label and then its features.")
    return events


def event_batches(source: Readable, *, labelled: bool = True) -> Iterator[Events]:
    """Yield the events in order, in bounded memory. Blank lines are skipped."""
    source, number = as_source(source), 0
    shared: dict[str, str] = {}  # one string for each predicate, not one for each use
    for block in source.blocks():
        batch = Events()
        if len(shared) > 2**20:
            shared.clear()
        for line in unix_lines(block).decode().split("\n")[:-1]:
            number += 1
            words = line.split()
            if not words:
                continue
            words = list(map(shared.setdefault, words, words))
            if labelled:
                batch.labels.append(words.pop(0))
            try:
                batch.contexts.append(_with_values(words) if ":" in line else words)
            except ValueError as error:
                raise ValueError(f"{source.name}, line {number}: {error}") from None
            batch.rows.append(number)
        if batch.rows:
            yield batch


def _with_values(words: list[str]) -> Context:
    pairs = list(map(_name_and_value, words))
    context = dict(pairs)
    if all(word in context for word in words):
        return words
    if len(context) < len(pairs):  # a repeated feature counts each time
        context = dict.fromkeys(context, 0.0)
        for name, value in pairs:
            context[name] += value
    return context


@lru_cache(2**16)
def _name_and_value(word: str) -> tuple[str, float]:
    match = _VALUED.fullmatch(word)
    if not match or _LITERAL.fullmatch(word):
        return word, 1.0
    if not math.isfinite(value := float(match[2])):
        raise ValueError(f"the value in {quoted(word)} is not a finite number.")
    return match[1], value

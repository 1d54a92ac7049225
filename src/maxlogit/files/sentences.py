"""Sentences to tag: CoNLL-U (universaldependencies.org/format.html) and tokenised text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from maxlogit.files.source import BOM, Readable, as_source
from maxlogit.files.tables.names import quoted

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")

_RANGE_OR_EMPTY_NODE = re.compile(r"\d+[-.]\d+")


@dataclass
class Sentence:
    """A CoNLL-U sentence with its comments and closing blank line. It may have no words."""

    first_line: int
    lines: list[str] = field(default_factory=list)  # exactly as read, line ends included
    word_lines: list[int] = field(default_factory=list)  # indices into `lines`
    words: list[str] = field(default_factory=list)

    def tags(self, column: str = "upos") -> list[str]:
        position = _position(column)
        return [self.lines[index].split("\t")[position].strip() for index in self.word_lines]

    def with_tags(self, tags: Sequence[str], column: str = "upos") -> str:
        """Return the sentence's text with the tags in `column`, and all else as it was."""
        position, lines = _position(column), self.lines.copy()
        for index, tag in zip(self.word_lines, tags, strict=True):
            cells = lines[index].split("\t")
            cells[position] = tag
            lines[index] = "\t".join(cells)
        return "".join(lines)


def conllu_sentences(source: Readable) -> Iterator[Sentence]:
    """Yield the sentences in order; their lines add up to the whole file.

    Ranges such as `1-2` and empty nodes such as `8.1` are kept among the lines, but are not words.
    """
    source, sentence = as_source(source), Sentence(1)
    for number, line in enumerate(source.lines(), 1):
        cells = line.split("\t")
        word_id = cells[0].strip(BOM + " ")
        if len(cells) >= len(FIELDS) and word_id.isdigit():
            if word_id == "1" and sentence.words:  # joined files may lack the blank line
                yield sentence
                sentence = Sentence(number)
            sentence.word_lines.append(len(sentence.lines))
            sentence.words.append(cells[1].strip() or cells[1])
        elif not line.lstrip(BOM).strip():
            sentence.lines.append(line)
            yield sentence
            sentence = Sentence(number + 1)
            continue
        elif not word_id.startswith("#") and not _RANGE_OR_EMPTY_NODE.fullmatch(word_id):
            raise ValueError(
                f"{source.name}, line {number}: a CoNLL-U word line has a number and nine more "
                f"fields, with tabs between them, but this is {quoted(line.strip())}."
            )
        sentence.lines.append(line)
    if sentence.lines:
        yield sentence


def read_conllu(source: Readable, column: str = "upos") -> tuple[list[list[str]], list[list[str]]]:
    """Return the words and tags of each sentence, to train or score on. Every word needs a tag."""
    source = as_source(source)
    words, tags = [], []
    for sentence in conllu_sentences(source):
        if not sentence.words:
            continue
        words.append(sentence.words)
        tags.append(sentence.tags(column))
        # In the other columns, "_" is a value like any other: no features, say.
        for absent in ("", "_") if column.lower() in ("upos", "xpos") else ("",):
            if absent in tags[-1]:
                line = sentence.first_line + sentence.word_lines[tags[-1].index(absent)]
                raise ValueError(
                    f"{source.name}, line {line}: the word has no {column.upper()} tag."
                )
    if not words:
        raise ValueError(f"{source.name} has no CoNLL-U sentences.")
    return words, tags


def tokenised_sentences(source: Readable) -> Iterator[list[str]]:
    """Yield each line's tokens, split at white space. A blank line gives an empty list."""
    for line in as_source(source).lines():
        yield line.lstrip(BOM).split()


def _position(column: str) -> int:
    if column.lower() not in FIELDS[2:-1]:
        raise ValueError(
            f"The tag column must be one of {', '.join(FIELDS[2:-1])}, not {column!r}."
        )
    return FIELDS.index(column.lower())

"""Training and running a tagger on files."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from maxlogit.files.sentences import conllu_sentences, read_conllu, tokenised_sentences
from maxlogit.workflow.bundle import Bundle, Fitted
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.options import SOLVER_OPTIONS, ModelOptions

Item = TypeVar("Item")

_TAGGER_OPTIONS = (*SOLVER_OPTIONS, "C", "l1_ratio", "cutoff")
_SENTENCES_PER_BATCH = 2000


def fit_tagger(file: DataFile, options: ModelOptions) -> Fitted:
    from maxlogit.models.language.tagger_fitting import TaggerFit

    options.allow_only((*_TAGGER_OPTIONS, "tag_column"), "a tagger")
    column = (options.tag_column or "upos").lower()
    sentences, tags = read_conllu(file, column)
    file.begin("Fitting")
    tagger = TaggerFit(**options.given(_TAGGER_OPTIONS)).fit(sentences, tags, column)
    facts = {"n_rows": sum(map(len, sentences)), "n_sentences": len(sentences)}
    bundle = Bundle(tagger, None, {"reason": "the file holds tagged sentences", **facts})
    return Fitted(bundle, (sentences, tags))


def tag_file(tagger: Any, file: DataFile) -> Iterator[str]:
    """Yield CoNLL-U with its tags filled in, or tokenised text as lines of word/TAG."""
    if tagger.kind != "tagger":
        raise ValueError("This model is not a tagger. Apply it with: maxlogit predict MODEL DATA")
    if file.options.format is not None and file.format not in ("conllu", "tokens"):
        raise ValueError(f"--format is {file.format}, but a tagger reads conllu or tokens.")
    if file.format == "conllu":
        for batch in _batched(conllu_sentences(file)):
            tagged = zip(batch, tagger.predict([each.words for each in batch]), strict=True)
            yield "".join(each.with_tags([*map(str, t)], tagger.column_) for each, t in tagged)
        return
    for sentences in _batched(tokenised_sentences(file)):
        pairs = zip(sentences, tagger.predict(sentences), strict=True)
        yield "".join(" ".join(map("{}/{}".format, words, tags)) + "\n" for words, tags in pairs)


def _batched(items: Iterable[Item]) -> Iterator[list[Item]]:
    items = iter(items)
    while batch := list(islice(items, _SENTENCES_PER_BATCH)):
        yield batch

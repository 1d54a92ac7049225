"""Which format a file holds."""

import re
from collections import Counter

from maxlogit.files.source import Readable, as_source

TABLE_FORMATS = ("csv", "xlsx", "parquet", "jsonl")
FORMATS = (*TABLE_FORMATS, "libsvm", "events", "conllu", "tokens")

_BY_SUFFIX = {
    **{f".{name}": name for name in FORMATS},
    **dict.fromkeys([".tsv", ".tab", ".psv"], "csv"),
    **dict.fromkeys([".xls", ".xlsm", ".xlsb", ".ods"], "xlsx"),
    **dict.fromkeys([".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".svm", ".svmlight"], "libsvm"),
    ".pq": "parquet",
}
_BY_MAGIC = {b"PAR1\x15": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
_LIBSVM_LINE = re.compile(rf"(?:[-+.,\deE]+\s+)?(?:qid:\d+\s+)?(?:\d+:{_NUMBER}(?:\s+|$))+(?:#.*)?")
_CONLLU_LINE = re.compile(r"\d+(?:[-.]\d+)?(?:\t[^\t]+){9}")


def detect_format(source: Readable, format: str | None = None) -> str:
    """Return one of `FORMATS`: `format` if given, else by extension, else by the first lines.

    "csv" stands for any separator. Lines of words are taken for "events"; they could as well be
    "tokens" (tokenised text), which only the caller can know.
    """
    if format is not None:
        if f".{format.lower()}" not in _BY_SUFFIX:
            raise ValueError(f"Unknown --format {format!r}. Choose from {', '.join(FORMATS)}.")
        return _BY_SUFFIX[f".{format.lower()}"]
    source = as_source(source)
    with source.open() as file:
        start = file.read(8)
    for magic, name in _BY_MAGIC.items():
        if start.startswith(magic):
            return name
    return _BY_SUFFIX.get(source.suffix) or _by_content(source.head())


def _by_content(head: str) -> str:
    lines = [line.strip(" ") for line in head.split("\n", 200)[:-1]]
    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    if not lines:
        return "csv"
    if re.match(r'\s*(\[\s*)?\{\s*["}]', head):
        return "jsonl"
    if _most([bool(_CONLLU_LINE.fullmatch(line)) for line in lines]) and re.search(
        r"(?m)^#|\t_\t|\n\n1\t", head
    ):
        return "conllu"
    # A LIBSVM row of zeros is a bare label.
    filled = [line for line in lines if not re.fullmatch(_NUMBER, line)]
    if _most([bool(_LIBSVM_LINE.fullmatch(line)) for line in filled], share=0.5):
        return "libsvm"
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    for separator in "\t,;|，":
        usual, times = Counter(line.count(separator) for line in unquoted).most_common(1)[0]
        if usual and times > 0.6 * len(lines):
            return "csv"
    words = [word for line in lines for word in line.split()[1:]]
    numeric = _most([bool(re.fullmatch(_NUMBER, word)) for word in words], share=0.4)
    return "csv" if numeric or not words else "events"


def _most(flags: list[bool], share: float = 0.8) -> bool:
    return sum(flags) > share * len(flags)

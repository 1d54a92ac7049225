"""Real data sets as (X, y), read without maxlogit. Each takes the data folder."""

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.race import Skip

FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")  # where Debian's package puts it


def existing(path: Path, remedy: str = "give the data folder with --data") -> Path:
    if not path.exists():
        raise Skip(f"{path} is absent; {remedy}")
    return path


def libsvm(name: str, data: Path) -> tuple[sp.csr_matrix, np.ndarray]:
    X, labels = load_svmlight_file(existing(data / "libsvm" / name))
    return _with_int32_indices(X), _codes(labels)


def dense_table(name: str, label: str, data: Path) -> tuple[np.ndarray, np.ndarray]:
    frame = pd.read_csv(existing(data / f"dense/{name}.csv.gz"))
    return np.array(frame.drop(columns=label), dtype=float, order="C"), _codes(frame[label])


def sms(data: Path) -> tuple[sp.csr_matrix, np.ndarray]:
    lines = existing(data / "text/SMSSpamCollection").read_text("utf-8").splitlines()
    labels, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
    return TfidfVectorizer().fit_transform(texts), _codes(labels)


def banking(data: Path) -> tuple[sp.csr_matrix, np.ndarray]:
    frame = pd.read_csv(existing(data / "text/banking77-train.csv"))
    X = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(frame["text"])
    return X, _codes(frame["category"])


def fashion(data: Path) -> tuple[np.ndarray, np.ndarray]:
    def read_idx(name: str, header_bytes: int) -> np.ndarray:
        path = existing(FASHION_FOLDER / name, "install Debian's dataset-fashion-mnist")
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)

    pixels = read_idx("train-images-idx3-ubyte.gz", 16)
    return pixels.reshape(-1, 28 * 28) / 255, _codes(read_idx("train-labels-idx1-ubyte.gz", 8))


def tagger(data: Path) -> tuple[sp.csr_matrix, np.ndarray]:
    """One row per word of the English Web Treebank, with its neighbours and the tags before it."""
    sentences = tagged_sentences(data / "ud/en_ewt-ud-train.conllu.gz")
    X = DictVectorizer().fit_transform(row for pair in sentences for row in word_features(*pair))
    return _with_int32_indices(X), _codes([tag for _, tags in sentences for tag in tags])


def tagged_sentences(path: Path) -> list[tuple[list[str], list[str]]]:
    """Return the words and universal tags of each sentence in a gzipped CoNLL-U file."""
    sentences = []
    for block in gzip.decompress(existing(path).read_bytes()).decode().strip().split("\n\n"):
        lines = (line.split("\t") for line in block.split("\n"))
        words = [fields for fields in lines if fields[0].isdigit()]
        sentences.append(([word[1] for word in words], [word[3] for word in words]))
    return sentences


def word_features(words: list[str], tags: list[str]) -> Iterator[dict[str, str]]:
    padded = ["<s>", "<s>", *(word.lower() for word in words), "</s>", "</s>"]
    history = ["<s>", "<s>", *tags]
    for i, word in enumerate(words):
        window = dict(zip(("w-2", "w-1", "w", "w+1", "w+2"), padded[i : i + 5], strict=True))
        yield {
            **window,
            **{f"s{length}": window["w"][-length:] for length in (1, 2, 3)},
            **{f"p{length}": window["w"][:length] for length in (1, 2)},
            "t-1": history[i + 1],
            "t-2": "+".join(history[i : i + 2]),
            "cap": str(word[0].isupper()),
        }


def _codes(labels: Any) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _with_int32_indices(X: sp.csr_matrix) -> sp.csr_matrix:
    """Several of scikit-learn's solvers refuse 64-bit indices."""
    X.indices, X.indptr = sp.safely_cast_index_arrays(X, np.int32)
    return X

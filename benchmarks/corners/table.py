"""The corners: shapes, storage, penalties and solvers away from those of the races."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets as bundled

from benchmarks import datasets, synthetic
from benchmarks.problem import Problem
from benchmarks.races.fits import Loader

SEED = 8


@dataclass(frozen=True)
class Corner:
    data: Loader
    C: float = 1.0
    l1_ratio: float = 0.0
    solver: str = "auto"
    weighted: bool = False

    def load(self, folder: Path) -> Problem:
        X, y = self.data(folder)
        weight = np.random.default_rng(SEED).exponential(size=len(y)) if self.weighted else None
        return Problem(X, y, np.array([self.C]), self.l1_ratio, weight)


def dense(*shape: int, scaled: bool = True, informative: float = 1.0) -> Loader:
    return lambda _: synthetic.dense(*shape, scaled=scaled, informative=informative, seed=SEED)


def text(*shape: int) -> Loader:
    return lambda _: synthetic.text(*shape, seed=SEED)


def toy(name: str) -> Loader:
    return lambda _: getattr(bundled, f"load_{name}")(return_X_y=True)


def stored(load: Loader, convert: Callable[[Any], Any]) -> Loader:
    def converted(folder: Path) -> tuple[Any, np.ndarray]:
        X, y = load(folder)
        return convert(X), y

    return converted


def relabelled(load: Loader, spread: float, cut: float) -> Loader:
    """Draw events above `cut`, from scores whose deviation is `spread`."""

    def labelled(folder: Path) -> tuple[Any, np.ndarray]:
        X, rng = load(folder)[0], np.random.default_rng(SEED)
        scores = X @ rng.standard_normal(X.shape[1])
        return X, (scores * spread / scores.std() + rng.logistic(size=len(X)) > cut).astype(int)

    return labelled


def with_outliers(X: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(SEED)
    X[rng.integers(len(X), size=20), rng.integers(X.shape[1], size=20)] = 1e7
    return X


def polars_frame(X: np.ndarray) -> Any:
    import polars

    return polars.from_numpy(X)


def arrow_table(X: np.ndarray) -> Any:
    import pyarrow

    return pyarrow.table({f"x{j}": column.copy() for j, column in enumerate(X.T)})


USUAL = dense(100_000, 30)
DOCUMENTS = text(30_000, 20_000, 60)
TOPICS = text(10_000, 10_000, 40, 10)
GENES = dense(200, 5000, informative=0.01)
SPAMBASE = partial(datasets.dense_table, "spambase", "type")
MUSHROOMS = partial(datasets.libsvm, "agaricus.txt.train.gz")

CORNERS = {
    # Dense and binary, by size
    "100x5": Corner(dense(100, 5)),
    "500x10": Corner(dense(500, 10, scaled=False)),
    "3000x25": Corner(dense(3000, 25)),
    "5000x25": Corner(dense(5000, 25)),
    "20000x4": Corner(dense(20_000, 4)),
    "20000x30": Corner(dense(20_000, 30)),
    "400x200": Corner(dense(400, 200)),
    "2000x400": Corner(dense(2000, 400)),
    "5000x2000": Corner(dense(5000, 2000)),
    "100000x30": Corner(USUAL),
    "1000000x30": Corner(dense(1_000_000, 30)),
    "1000000x3": Corner(dense(1_000_000, 3)),
    "200x5000": Corner(GENES),
    "40x1000": Corner(dense(40, 1000)),
    # Storage and data
    "float32": Corner(stored(USUAL, np.float32)),
    "fortran": Corner(stored(USUAL, np.asfortranarray)),
    "pandas": Corner(stored(USUAL, pd.DataFrame)),
    "pandas-small": Corner(stored(dense(1000, 20), pd.DataFrame)),
    "polars": Corner(stored(USUAL, polars_frame)),
    "arrow": Corner(stored(USUAL, arrow_table)),
    "weights": Corner(USUAL, weighted=True),
    "rare-events": Corner(relabelled(USUAL, 1, 7.4)),
    "near-separable": Corner(relabelled(USUAL, 200, 0), C=1e6),
    "outliers": Corner(stored(USUAL, with_outliers)),
    "C=1e-4": Corner(USUAL, C=1e-4),
    "C=1e6": Corner(USUAL, C=1e6),
    "C=inf-small": Corner(dense(1000, 20), C=np.inf),
    "200x5000-C=1e4": Corner(GENES, C=1e4),
    **{name: Corner(USUAL, solver=name) for name in ("newton", "newton-cg", "bfgs", "lbfgs")},
    # Dense, with several classes
    "300x8x3": Corner(dense(300, 8, 3)),
    "3000x20x3": Corner(dense(3000, 20, 3)),
    "2000x40x10": Corner(dense(2000, 40, 10)),
    "20000x30x5": Corner(dense(20_000, 30, 5)),
    "200000x30x4-fortran": Corner(stored(dense(200_000, 30, 4), np.asfortranarray)),
    "5000x300x20": Corner(dense(5000, 300, 20)),
    "10000x30x500": Corner(dense(10_000, 30, 500)),
    "200x3000x5": Corner(dense(200, 3000, 5)),
    # Sparse
    "texts-small": Corner(text(3000, 8000, 15)),
    "texts": Corner(DOCUMENTS),
    "texts-csc": Corner(stored(DOCUMENTS, lambda X: X.tocsc())),
    "texts-C=1e-4": Corner(DOCUMENTS, C=1e-4),
    "texts-C=1e4": Corner(DOCUMENTS, C=1e4),
    "texts-long": Corner(text(3000, 50_000, 2000)),
    "topics-small": Corner(text(2000, 5000, 20, 3)),
    "topics": Corner(TOPICS),
    "topics-C=1e3": Corner(TOPICS, C=1e3),
    # Lasso and elastic net
    "l1-200x10": Corner(dense(200, 10), l1_ratio=1),
    "l1-2000x30": Corner(dense(2000, 30), C=0.1, l1_ratio=1),
    "l1-100000x30": Corner(USUAL, C=0.01, l1_ratio=1),
    "l1-200x5000": Corner(GENES, C=0.3, l1_ratio=1),
    "net-200x5000": Corner(GENES, C=0.3, l1_ratio=0.5),
    "l1-5000x20x4": Corner(dense(5000, 20, 4), C=0.1, l1_ratio=1),
    "l1-texts-small": Corner(text(3000, 8000, 15), C=3, l1_ratio=1),
    "l1-texts": Corner(DOCUMENTS, l1_ratio=1),
    "l1-texts-C=10": Corner(DOCUMENTS, C=10, l1_ratio=1),
    "net-texts": Corner(DOCUMENTS, l1_ratio=0.5),
    "l1-topics": Corner(TOPICS, l1_ratio=1),
    "net-topics": Corner(TOPICS, C=10, l1_ratio=0.5),
    # Real data
    **{name: Corner(toy(name)) for name in ("iris", "wine", "breast_cancer", "digits")},
    "heart": Corner(partial(datasets.libsvm, "heart_scale")),
    "mushrooms": Corner(MUSHROOMS),
    "l1-mushrooms": Corner(MUSHROOMS, l1_ratio=1),
    "sms": Corner(datasets.sms, C=10),
    "l1-sms": Corner(datasets.sms, C=10, l1_ratio=1),
    "spambase": Corner(SPAMBASE),
    "l1-spambase": Corner(SPAMBASE, l1_ratio=1),
    "satellite": Corner(partial(datasets.dense_table, "satellite", "classes")),
    "shuttle": Corner(partial(datasets.dense_table, "shuttle", "Class")),
}

"""Single fits on arrays and sparse matrices, with a ridge or a lasso."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import maxlogit as ml
from benchmarks import datasets, synthetic
from benchmarks.clock import Clock
from benchmarks.peers import fitting_peers
from benchmarks.problem import Problem, Weights
from benchmarks.race import Race

Loader = Callable[[Path], tuple[Any, np.ndarray]]


def ours(problem: Problem, clock: Clock, solver: str = "auto") -> Weights:
    model = ml.LogisticRegression(C=problem.C, l1_ratio=problem.l1_ratio, solver=solver)
    with clock:
        model.fit(problem.X, problem.y, **problem.fit_options)
    return [model.coef_], [model.intercept_]


def fit_race(
    name: str, target: float, favourite: str, load: Loader, C: float = 1.0, l1_ratio: float = 0.0
) -> Race:
    return Race(
        name,
        target,
        load=lambda data: Problem(*load(data), np.array([C], dtype=float), l1_ratio),
        ours=ours,
        peers=fitting_peers(favourite),
        check=Problem.objectives,
        size=Problem.nbytes,
    )


def dense(*shape: int, scaled: bool = True, informative: float = 1.0) -> Loader:
    return lambda _: synthetic.dense(*shape, scaled=scaled, informative=informative)


def text(_: Path) -> tuple[Any, np.ndarray]:
    return synthetic.text(300_000, 100_000, 60)


a9a = partial(datasets.libsvm, "a9a.gz")

NEWTON_CG = "scikit-learn newton-cg"
CHOLESKY = "scikit-learn newton-cholesky"
LIBLINEAR = "scikit-learn liblinear"

RACES = [
    fit_race("tall", 10, "intelex lbfgs", dense(1_000_000, 50)),
    fit_race("raw", 15, "glum irls-ls", dense(1_000_000, 50, scaled=False)),
    fit_race("wide", 5, "intelex lbfgs", dense(50_000, 1000)),
    fit_race("small", 2, CHOLESKY, dense(1000, 20)),
    fit_race("text", 10, NEWTON_CG, text, C=10),
    fit_race("a9a", 4, "glum irls-ls", a9a),
    fit_race("classes", 4, "intelex lbfgs", dense(100_000, 100, 10)),
    fit_race("letter", 20, CHOLESKY, partial(datasets.dense_table, "letter", "lettr")),
    fit_race("fashion", 5, NEWTON_CG, datasets.fashion, C=0.1),
    fit_race("banking", 20, NEWTON_CG, datasets.banking, C=10),
    fit_race("tagger", 12, NEWTON_CG, datasets.tagger),
    fit_race("text-l1", 10, "skglm", text, l1_ratio=1),
    fit_race("a9a-l1", 2, "glum irls-cd", a9a, l1_ratio=1),
    fit_race("dense-l1", 2, LIBLINEAR, dense(5000, 5000, informative=0.02), C=0.05, l1_ratio=1),
    fit_race("banking-l1", 2, "scikit-learn saga", datasets.banking, l1_ratio=1),
]

"""One iteration of GIS or IIS on prepositional-phrase attachment, against NLTK."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import maxlogit as ml
from benchmarks.clock import Clock
from benchmarks.datasets import existing
from benchmarks.race import Entrant, Race, absolute_excess

Inputs = tuple[list[dict[str, str]], list[str]]
FEW = 2
"""NLTK and maxlogit are both checked after this many iterations."""


def load(data: Path) -> Inputs:
    rows = [line.split() for line in existing(data / "ppa/training").read_text().splitlines()]
    names = ("verb", "noun", "preposition", "object")
    return [dict(zip(names, row[1:5], strict=True)) for row in rows], [row[5] for row in rows]


def per_iteration(train: Callable[[int], Any], many: int, clock: Clock) -> Any:
    """Time a long and a short run, so that encoding and checks cancel; return the short one."""
    short = Clock()
    with short:
        model = train(FEW)
    with clock:
        train(many)
    clock.seconds = (clock.seconds - short.seconds) / (many - FEW)
    return model


def ours(solver: str, inputs: Inputs, clock: Clock) -> np.ndarray:
    def train(iterations: int) -> Any:
        options = {"C": np.inf, "pairs": "observed", "fit_intercept": False}
        with warnings.catch_warnings(action="ignore"):
            return ml.MaxEnt(solver=solver, max_iter=iterations, **options).fit(*inputs)

    return per_iteration(train, 500, clock).predict(inputs[0])


def nltk(solver: str, inputs: Inputs, clock: Clock) -> list[str]:
    from nltk.classify import MaxentClassifier

    def train(iterations: int) -> Any:
        events = list(zip(*inputs, strict=True))
        # NLTK counts from one, and so stops an iteration early.
        return MaxentClassifier.train(events, solver, trace=0, max_iter=iterations + 1)

    return per_iteration(train, 5, clock).classify_many(inputs[0])


def training_error(inputs: Inputs, predicted: Any) -> float:
    return np.mean(np.asarray(predicted) != inputs[1])


RACES = [
    Race(
        solver,
        200,
        load,
        partial(ours, solver),
        [Entrant("NLTK", partial(nltk, solver))],
        training_error,
        gap=absolute_excess,
        allowed=0.02,
    )
    for solver in ("gis", "iis")
]

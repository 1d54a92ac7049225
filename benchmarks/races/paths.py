"""Lasso paths over 100 penalties. The objective is checked at every one."""

from pathlib import Path

import numpy as np

import maxlogit as ml
from benchmarks.clock import Clock
from benchmarks.peers import fitting_peers
from benchmarks.problem import Problem, Weights, first_lasso_C
from benchmarks.race import Race
from benchmarks.races.fits import Loader, dense


def ours(problem: Problem, clock: Clock) -> Weights:
    logistic_path = ml.logistic_path  # imports it before the clock starts
    with clock:
        path = logistic_path(problem.X, problem.y, Cs=problem.Cs, l1_ratio=problem.l1_ratio)
    return path.coefs, path.intercepts


def path_race(name: str, target: float, load_data: Loader, penalty_ratio: float) -> Race:
    def load(data: Path) -> Problem:
        X, y = load_data(data)
        first_C = first_lasso_C(X, y)
        return Problem(X, y, np.geomspace(first_C, first_C / penalty_ratio, 100), l1_ratio=1.0)

    peers = fitting_peers("adelie")
    return Race(name, target, load, ours, peers, check=Problem.objectives, size=Problem.nbytes)


RACES = [
    path_race("path-tall", 4, dense(200_000, 100, informative=0.3), penalty_ratio=1e-3),
    path_race("path-wide", 2, dense(1000, 20_000, informative=0.002), penalty_ratio=2e-2),
]

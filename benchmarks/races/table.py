"""A fit straight from a data frame. Whatever encoding an entrant needs is on the clock."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.preprocessing import OneHotEncoder

import maxlogit as ml
from benchmarks import synthetic
from benchmarks.clock import Clock
from benchmarks.peers import fitting_peers, libraries
from benchmarks.problem import Problem, objective
from benchmarks.race import Entrant, Race

# Scores and coefficients: the objective then does not depend on anyone's order of the levels.
Answer = tuple[np.ndarray, np.ndarray]


def load(_: Path) -> Problem:
    frame, y = synthetic.table(1_000_000, 10, [5, 10, 20, 50, 100, 500, 2000])
    return Problem(frame, y, np.ones(1))


def check(problem: Problem, answer: Answer) -> float:
    scores, coef = answer
    return objective(scores, problem.y, coef, problem.C)


def ours(problem: Problem, clock: Clock) -> Answer:
    model = ml.LogisticRegression(C=problem.C)
    with clock:
        model.fit(problem.X, problem.y)
    return model.decision_function(problem.X), model.coef_


def glum(problem: Problem, clock: Clock, tol: float, solver: str) -> Answer:
    model = libraries.glum_model(problem, tol, solver)
    with clock:
        model.fit(problem.X, problem.y)
    return model.linear_predictor(problem.X), model.coef_


def after_one_hot(peer: Entrant, problem: Problem, clock: Clock, **options: float) -> Answer:
    levels = ("levels", OneHotEncoder(), make_column_selector(dtype_include="category"))
    encoder = ColumnTransformer([levels], remainder="passthrough", sparse_threshold=1.0)
    encoding = Clock()
    with encoding:
        X = encoder.fit_transform(problem.X)
    clock.watch_memory = False  # it would leave out the encoded copy
    (coef,), (intercept,) = peer.run(replace(problem, X=X), clock, **options)
    clock.seconds += encoding.seconds
    return X @ np.ravel(coef) + intercept, coef


def from_frame(peer: Entrant) -> Entrant:
    library, _, solver = peer.name.partition(" ")
    run = partial(glum, solver=solver) if library == "glum" else partial(after_one_hot, peer)
    return replace(peer, run=run)


PEERS = [from_frame(peer) for peer in fitting_peers("glum irls-ls")]
RACES = [Race("table", 10, load, ours, PEERS, check, size=Problem.nbytes)]

"""Cross-validation over 10 ridge penalties and 5 folds, with the refit on all rows."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold

import maxlogit as ml
from benchmarks import synthetic
from benchmarks.clock import Clock
from benchmarks.peers import libraries
from benchmarks.problem import Problem
from benchmarks.race import Entrant, Race

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def load(_: Path) -> Problem:
    return Problem(*synthetic.dense(100_000, 100, scaled=True), np.logspace(-4, 4, 10))


def check(problem: Problem, model: Any) -> list[list[float]]:
    """Return the objective of each of the 50 fits, on its own training rows."""
    splits = FOLDS.split(problem.X, problem.y)
    values = []
    for (train, _), path in zip(splits, model.coefs_paths_, strict=True):
        weights = path.reshape(len(problem.Cs), -1)  # the intercept comes last
        fold = replace(problem, X=problem.X[train], y=problem.y[train])
        values.append(fold.objectives((weights[:, :-1], weights[:, -1])))
    return values


def ours(problem: Problem, clock: Clock) -> Any:
    model = ml.LogisticRegressionCV(Cs=problem.Cs, cv=FOLDS)
    with clock:
        return model.fit(problem.X, problem.y)


def sklearn(problem: Problem, clock: Clock, tol: float, solver: str, n_jobs: int) -> Any:
    model = LogisticRegressionCV(
        Cs=problem.Cs,
        l1_ratios=(0.0,),
        cv=FOLDS,
        scoring="neg_log_loss",
        use_legacy_attributes=False,
        tol=tol,
        n_jobs=n_jobs,
        **libraries.sklearn_options(problem, solver),
    )
    with clock:
        return model.fit(problem.X, problem.y)


PEERS = [
    Entrant(
        f"scikit-learn {solver}{suffix}",
        partial(sklearn, solver=solver, n_jobs=n_jobs),
        (1e-4, 1e-10),
    )
    for solver in libraries.SKLEARN_SOLVERS
    for suffix, n_jobs in [(" in parallel", -1), ("", 1)]
]
RACES = [Race("cv", 5, load, ours, PEERS, check, size=Problem.nbytes)]

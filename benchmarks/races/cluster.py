"""A fit on a Dask cluster of worker processes, which already hold the data."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import maxlogit as ml
from benchmarks import synthetic
from benchmarks.clock import Clock
from benchmarks.problem import Problem, Weights
from benchmarks.race import Entrant, Race

PARTITION_ROWS = 125_000


def load(_: Path) -> Problem:
    return Problem(*synthetic.dense(2_000_000, 50, scaled=True), np.ones(1))


@contextmanager
def on_workers(problem: Problem) -> Iterator[list[Any]]:
    """Yield X and y as Dask arrays, on a worker for each core."""
    import dask.array as da
    from distributed import Client, LocalCluster

    workers = {"n_workers": os.cpu_count(), "threads_per_worker": 1}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster,
        Client(cluster) as client,
    ):

        def scattered(whole: np.ndarray) -> Any:
            parts = np.array_split(whole, len(whole) // PARTITION_ROWS)
            held = zip(client.scatter(parts, hash=False), parts, strict=True)
            blocks = [da.from_delayed(future, part.shape, part.dtype) for future, part in held]
            return da.concatenate(blocks).persist()

        yield [scattered(problem.X), scattered(problem.y)]


def fit(make: Callable[..., Any], problem: Problem, clock: Clock, **options: Any) -> Weights:
    clock.watch_memory = False
    with on_workers(problem) as (X, y):
        make(**options | {"max_iter": 1}).fit(X, y)  # loads the library on every worker
        model = make(**options)
        with clock:
            model.fit(X, y)
    return [model.coef_], [model.intercept_]


def dask_ml(**options: Any) -> Any:
    from dask_ml.linear_model import LogisticRegression

    return LogisticRegression(**{"max_iter": 1000} | options)


def ours(problem: Problem, clock: Clock) -> Weights:
    return fit(ml.LogisticRegression, problem, clock)


PEERS = [
    Entrant(f"dask-ml {solver}", partial(fit, dask_ml, solver=solver), (loosest, 1e-8))
    for solver, loosest in [("newton", 0.1), ("lbfgs", 10.0), ("admm", 1e-2)]
]
RACES = [Race("dask", 5, load, ours, PEERS, Problem.objectives)]

"""Peers that need another interpreter.

A script gets a folder of raw arrays, and then the rows, columns, classes, L1 ratio and tolerance.
It prints one line just before its fit, and the seconds taken just after. Then it writes
`weights`: for each penalty and each row of `coef_`, the intercept and the coefficients.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from benchmarks.clock import Clock
from benchmarks.peers.libraries import require_binary
from benchmarks.problem import Problem, Weights, first_lasso_C
from benchmarks.race import Skip

_HERE = Path(__file__).parent


def adelie(problem: Problem, clock: Clock, tol: float, n_threads: int | None = None) -> Weights:
    require_binary(problem)  # its multinomial penalty is the group lasso
    python = shutil.which(os.environ.get("ADELIE_PYTHON", ""))
    if not python:
        raise Skip("set ADELIE_PYTHON to a Python that has adelie")
    command = [python, "-I", _HERE / "fit_adelie.py", str(n_threads or os.cpu_count())]
    return _fit_by_script(command, problem, clock, tol)


def glmnet(problem: Problem, clock: Clock, tol: float) -> Weights:
    if not shutil.which("Rscript"):
        raise Skip("R is not installed")
    return _fit_by_script(["Rscript", _HERE / "fit_glmnet.R"], problem, clock, tol)


def by_path(fit: Callable[..., Weights], problem: Problem, clock: Clock, tol: float) -> Weights:
    """Reach a single lasso penalty along a short path, which lets the peer screen columns."""
    if not problem.l1_ratio or len(problem.Cs) > 1:
        raise Skip("is only for single lasso fits")
    Cs = np.geomspace(first_lasso_C(problem.X, problem.y), problem.C, 20)
    coefs, intercepts = fit(replace(problem, Cs=Cs), clock, tol)
    return coefs[-1:], intercepts[-1:]


def time_script(command: list, clock: Clock) -> None:
    """Run a script that prints one line just before its timed work, and the seconds just after."""
    clock.watch_memory = False  # the memory is in the other process
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE) as script:
        if not script.stdout.readline():
            raise Skip("its script could not start; is the library installed?")
        with clock:
            seconds = script.stdout.readline()
    if script.returncode:
        raise RuntimeError(f"its script ended with status {script.returncode}")
    clock.seconds = float(seconds)


def _fit_by_script(command: list, problem: Problem, clock: Clock, tol: float) -> Weights:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_arrays(problem, folder)
        arguments = [folder, *problem.X.shape, problem.n_classes, problem.l1_ratio, tol]
        time_script([*command, *arguments], clock)
        weights = np.fromfile(folder / "weights")
    weights = weights.reshape(len(problem.Cs), -1, 1 + problem.X.shape[1])
    return weights[:, :, 1:], weights[:, :, 0]


def _write_arrays(problem: Problem, folder: Path) -> None:
    """Write X by rows, as the Python peers get it."""
    X = problem.X
    if sp.issparse(X):
        X.indices.astype(np.int32).tofile(folder / "indices")
        X.indptr.astype(np.int32).tofile(folder / "indptr")
    (X.data if sp.issparse(X) else X).tofile(folder / "values")
    problem.y.astype(np.float64).tofile(folder / "y")
    problem.alphas.tofile(folder / "alphas")

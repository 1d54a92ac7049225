"""Profile-likelihood intervals for every coefficient of a fit, against R's `confint`."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

import maxlogit as ml
from benchmarks import synthetic
from benchmarks.clock import Clock
from benchmarks.peers.external import time_script
from benchmarks.race import Entrant, Race, Skip, own_size

Inputs = tuple[np.ndarray, np.ndarray]
_SCRIPT = Path(__file__).parents[1] / "peers" / "confint.R"


def ours(inputs: Inputs, clock: Clock) -> np.ndarray:
    X, y = inputs
    fit = ml.logit("y ~ .", pd.DataFrame(X).add_prefix("x").assign(y=y))
    with clock:
        limits = fit.conf_int("profile")
    return limits.to_numpy()


def confint(inputs: Inputs, clock: Clock) -> np.ndarray:
    if not shutil.which("Rscript"):
        raise Skip("R is not installed")
    X, y = inputs
    with tempfile.TemporaryDirectory() as name:
        X.tofile(Path(name, "X"))
        y.astype(np.float64).tofile(Path(name, "y"))
        time_script(["Rscript", _SCRIPT, name, *X.shape], clock)
        return np.fromfile(Path(name, "limits")).reshape(-1, 2)


def least_deviance(X: np.ndarray, y: np.ndarray, offset: np.ndarray | float = 0.0) -> float:
    coef = np.zeros(X.shape[1])
    for _ in range(8):
        prob = expit(X @ coef + offset)
        coef += np.linalg.solve(X.T @ (X * (prob * (1 - prob))[:, None]), (y - prob) @ X)
    scores = X @ coef + offset
    return 2 * (np.logaddexp(0, scores) - y * scores).sum()


def check(inputs: Inputs, limits: np.ndarray) -> float:
    """Return how far the root of the deviance's rise is from 1.96 at the worst limit."""
    X, y = np.column_stack([np.ones(len(inputs[1])), inputs[0]]), inputs[1]
    rises = [
        least_deviance(np.delete(X, j, axis=1), y, limit * X[:, j])
        for j, pair in enumerate(limits)
        for limit in pair
    ]
    return np.abs(np.sqrt(np.array(rises) - least_deviance(X, y)) - ndtri(0.975)).max()


def profile_race(name: str, n_rows: int, n_columns: int) -> Race:
    def load(_: Path) -> Inputs:
        return synthetic.dense(n_rows, n_columns, scaled=True)

    # R interpolates its limits, which leaves them about a thousandth of an error off.
    return Race(name, 10, load, ours, [Entrant("R confint", confint)], check, own_size, 1e-2)


RACES = [profile_race("profile", 10_000, 15), profile_race("profile-small", 200, 8)]

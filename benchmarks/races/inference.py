"""Fits with standard errors: on arrays, from a formula, multinomial and conditional.

An answer is the standard errors. They are compared in sorted order, since each library lists
its coefficients in an order of its own, with those of Newton's method in plain NumPy.
"""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

import maxlogit as ml
from benchmarks import synthetic
from benchmarks.clock import Clock
from benchmarks.peers.external import time_script
from benchmarks.race import Entrant, Race, Skip, own_size

ALTERNATIVES = 4
_CLOGIT = Path(__file__).parents[1] / "peers" / "clogit.R"


@dataclass(frozen=True)
class Inputs:
    X: Any
    y: np.ndarray
    errors: np.ndarray

    @property
    def formula(self) -> str:
        return "y ~ " + " + ".join(self.X.columns.difference(["y", "set"], sort=False))


def exact_errors(derivatives: Callable[[np.ndarray], Any], size: int) -> np.ndarray:
    coef = np.zeros(size)
    for _ in range(30):
        gradient, hessian = derivatives(coef)
        step = np.linalg.solve(hessian, gradient)
        coef += step
        if step @ gradient < 1e-12:
            break
    return np.sqrt(np.diag(np.linalg.inv(hessian)))


def logit_errors(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    X, others = np.column_stack([np.ones(len(X)), X]), range(1, y.max() + 1)

    def derivatives(coef: np.ndarray) -> Any:
        prob = softmax(np.pad(X @ coef.reshape(len(others), -1).T, [(0, 0), (1, 0)]), axis=1)
        gradient = np.concatenate([((y == k) - prob[:, k]) @ X for k in others])
        blocks = [
            [X.T @ (X * (prob[:, k] * ((k == m) - prob[:, m]))[:, None]) for m in others]
            for k in others
        ]
        return gradient, np.block(blocks)

    return exact_errors(derivatives, X.shape[1] * len(others))


def load_tall(_: Any) -> Inputs:
    X, y = synthetic.dense(1_000_000, 50, scaled=True)
    return Inputs(X, y, logit_errors(X, y))


def load_frame(_: Any) -> Inputs:
    frame, y = synthetic.table(1_000_000, 10, [3, 5, 10, 20])
    dummies = pd.get_dummies(frame, drop_first=True).to_numpy(np.float64)
    return Inputs(frame.assign(y=y), y, logit_errors(dummies, y))


def load_classes(_: Any) -> Inputs:
    X, y = synthetic.dense(100_000, 20, 5, scaled=True)
    return Inputs(pd.DataFrame(X).add_prefix("x").assign(y=y), y, logit_errors(X, y))


def load_sets(n_sets: int, size: int, n_events: int, _: Any) -> Inputs:
    """The answer comes from every subset of a set's rows, each taken as an alternative."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_sets, size, 8))
    utility = X @ rng.normal(scale=0.5, size=8) + rng.gumbel(size=X.shape[:2])
    chosen = utility >= np.sort(utility, axis=1)[:, [-n_events]]
    subsets = np.eye(size)[list(combinations(range(size), n_events))].sum(axis=1)
    totals, observed = subsets @ X, X[chosen].sum(axis=0)

    def derivatives(coef: np.ndarray) -> Any:
        prob = softmax(totals @ coef, axis=1)[:, :, None]
        means = (prob * totals).sum(axis=1, keepdims=True)
        centred = totals - means
        return observed - means.sum(axis=(0, 1)), np.tensordot(
            centred, prob * centred, [(0, 1)] * 2
        )

    frame = pd.DataFrame(X.reshape(-1, 8)).add_prefix("x")
    y, sets = chosen.ravel().astype(int), np.arange(len(frame)) // size
    return Inputs(frame.assign(y=y, set=sets), y, exact_errors(derivatives, 8))


def check(inputs: Inputs, errors: Any) -> float:
    return np.abs(np.sort(np.ravel(errors)) / np.sort(inputs.errors) - 1).max()


def ours_on_arrays(inputs: Inputs, clock: Clock) -> Any:
    model, infer = ml.LogisticRegression(C=np.inf), ml.infer
    with clock:
        return infer(model.fit(inputs.X, inputs.y), inputs.X, inputs.y).se


def ours(function: str, inputs: Inputs, clock: Clock, **options: str) -> Any:
    fit = getattr(ml, function)
    with clock:
        return fit(inputs.formula, inputs.X, **options).se


def statsmodels_on_arrays(inputs: Inputs, clock: Clock, method: str) -> Any:
    from statsmodels.api import Logit

    X = np.column_stack([np.ones(len(inputs.X)), inputs.X])
    with clock:
        return Logit(inputs.y, X).fit(method=method, maxiter=1000, disp=False).bse


def statsmodels(function: str, inputs: Inputs, clock: Clock, method: str) -> Any:
    from statsmodels.formula import api

    with clock:
        model = getattr(api, function)(inputs.formula, inputs.X)
        return model.fit(method=method, maxiter=1000, disp=False).bse


def statsmodels_conditional(inputs: Inputs, clock: Clock) -> Any:
    from statsmodels.discrete.conditional_models import ConditionalLogit

    with clock:
        X = inputs.X.drop(columns=["y", "set"])
        return ConditionalLogit(inputs.y, X, groups=inputs.X["set"]).fit(disp=False).bse


def clogit(inputs: Inputs, clock: Clock) -> Any:
    if not shutil.which("Rscript"):
        raise Skip("R is not installed")
    with tempfile.TemporaryDirectory() as name:
        inputs.X.to_csv(Path(name, "data.csv"), index=False)
        time_script(["Rscript", _CLOGIT, name, inputs.formula], clock)
        return np.fromfile(Path(name, "errors"))


def xlogit(inputs: Inputs, clock: Clock) -> Any:
    """It takes one row per alternative. Reshaping a multinomial table is not on the clock."""
    from xlogit import MultinomialLogit

    names = [name for name in inputs.X if name.startswith("x")]
    X, y, count, options = inputs.X[names].to_numpy(), inputs.y, ALTERNATIVES, {}
    if "set" not in inputs.X:
        count, options = y.max() + 1, {"isvars": names, "fit_intercept": True}
        X, y = X.repeat(count, axis=0), (y[:, None] == np.arange(count)).ravel()
    ids, alternatives = np.divmod(np.arange(len(X)), count)
    model = MultinomialLogit()
    with clock:
        model.fit(X, y, names, alternatives, ids, verbose=0, **options)
    return model.stderr


def by_method(run: Callable[..., Any]) -> list[Entrant]:
    return [
        Entrant(f"statsmodels {m}", partial(run, method=m)) for m in ("newton", "lbfgs", "bfgs")
    ]


race = partial(Race, check=check, gap=own_size, allowed=1e-3)
RACES = [
    race("errors", 20, load_tall, ours_on_arrays, by_method(statsmodels_on_arrays)),
    race(
        "formula", 5, load_frame, partial(ours, "logit"), by_method(partial(statsmodels, "logit"))
    ),
    race(
        "multinomial",
        5,
        load_classes,
        partial(ours, "logit"),
        [*by_method(partial(statsmodels, "mnlogit")), Entrant("xlogit", xlogit)],
    ),
    race(
        "conditional",
        5,
        partial(load_sets, 100_000, ALTERNATIVES, 1),
        partial(ours, "conditional_logit", group="set"),
        [Entrant("xlogit", xlogit), Entrant("statsmodels", statsmodels_conditional)],
    ),
    race(
        "matched",
        2,
        partial(load_sets, 20_000, 8, 3),
        partial(ours, "conditional_logit", group="set"),
        [Entrant("R clogit", clogit), Entrant("statsmodels", statsmodels_conditional)],
    ),
]

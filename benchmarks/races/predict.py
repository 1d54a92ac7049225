"""`predict_proba` on a million rows, and on one."""

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks import synthetic
from benchmarks.clock import Clock
from benchmarks.race import Entrant, Race, own_size

Inputs = tuple[np.ndarray, np.ndarray]
TRAINING_ROWS = 10_000


def predict(module: str, rows: slice, inputs: Inputs, clock: Clock) -> tuple[Any, np.ndarray]:
    X, y = inputs
    model = import_module(module).LogisticRegression().fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
    X = X[rows]
    model.predict_proba(X)  # a served model is warm: its code is in cache, the fit's threads idle
    with clock:
        probabilities = model.predict_proba(X)
    return model, probabilities


def worst_error(inputs: Inputs, answer: tuple[Any, np.ndarray], rows: slice) -> float:
    """Compare with the probabilities that the entrant's own coefficients imply."""
    model, probabilities = answer
    event = 1 / (1 + np.exp(-(inputs[0][rows] @ model.coef_[0] + model.intercept_)))
    return np.abs(probabilities - np.column_stack([1 - event, event])).max()


def predict_race(name: str, target: float, rows: slice, **options: Any) -> Race:
    return Race(
        name,
        target,
        load=lambda _: synthetic.dense(1_000_000, 50, scaled=True),
        ours=partial(predict, "maxlogit", rows),
        peers=[
            Entrant("scikit-learn", partial(predict, "sklearn.linear_model", rows)),
            Entrant("intelex", partial(predict, "sklearnex.linear_model", rows)),
        ],
        check=partial(worst_error, rows=rows),
        gap=own_size,
        allowed=1e-12,
        **options,
    )


RACES = [
    predict_race("predict", 2, slice(None), size=lambda inputs: inputs[0].nbytes),
    predict_race("predict-row", 10, slice(1)),
]

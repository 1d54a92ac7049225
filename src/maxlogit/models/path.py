"""The regularisation path: coefficients at every penalty of a grid."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels import pool
from maxlogit.models.fitting import LinearFit
from maxlogit.models.options import build_objective, check_number, read_settings
from maxlogit.models.penalty_series import fit_path, fit_unpenalised, read_Cs
from maxlogit.models.training import Training, read_training

# glmnet's choices: how far the grid runs, and the lasso share that stands in for a pure ridge's.
_TALL_SPAN, _WIDE_SPAN, _LEAST_L1_RATIO = 1e4, 1e2, 1e-3


@dataclass(frozen=True)
class Path:
    """`coefs[i]` and `intercepts[i]` are the `coef_` and `intercept_` at `Cs[i]`."""

    Cs: Array
    coefs: Array
    intercepts: Array
    converged: Array
    classes: Array
    names: Array
    l1_ratio: float


def logistic_path(
    X: Any,
    y: Any,
    *,
    Cs: Any = 100,
    l1_ratio: float = 1.0,
    sample_weight: Any = None,
    offset: Any = None,
    **options: Any,
) -> Path:
    """Fit a penalised logistic regression at many values of C.

    `Cs` is a list, or a count. A count gives a geometric grid that starts where the last
    coefficient leaves zero, and spans 10,000-fold (100-fold with more columns than rows).
    `options` are those of `LogisticRegression`, such as `standardize` and `penalty_factor`.
    """
    if unusable := sorted({"C", "threshold", "warm_start"} & set(options)):
        raise TypeError(f"logistic_path does not take {unusable[0]}=. Give the penalties as Cs=.")
    check_number("l1_ratio", l1_ratio, 0, 1)
    model = LinearFit(**options)
    settings = read_settings(model)
    with pool.threads(model.n_jobs):
        training = read_training(model, X, y, sample_weight, offset, penalised=True)
        likelihood = training.class_weighted(model.class_weight)
        with training.naming_bad_values():
            grid = read_Cs(Cs, lambda count: _grid(model, training, l1_ratio, count))
            unit = build_objective(model, likelihood, training.encoding, 1.0, l1_ratio)
            coefs, _, converged = fit_path(
                unit, grid, settings, training.encoding.coefficient_names
            )
    names = np.array(training.encoding.coefficient_names(), object)
    slopes = coefs[:, :-1].transpose(0, 2, 1)
    return Path(grid, slopes, coefs[:, -1], converged, training.classes, names, l1_ratio)


def _grid(options: Any, training: Training, l1_ratio: float, count: int) -> Array:
    likelihood = training.class_weighted(options.class_weight)
    lasso = build_objective(options, likelihood, training.encoding, 1.0, 1.0)
    if lasso.penalty.lasso is None:
        raise ValueError("Every penalty_factor is 0, so C has no effect. Use LogisticRegression.")
    penalised = ~lasso.penalty.unpenalised
    null = lasso.evaluate(fit_unpenalised(lasso).solution.coef)
    total, mean, squares = likelihood.curvature(null.scores).moments()
    gradient = null.gradient.copy()
    gradient[:-1] -= mean * gradient[-1] * lasso.has_intercept
    # A column that explains nothing, such as a constant, still pulls by its rounding error.
    rounding = 1e-9 * np.sqrt(total * np.abs(squares)) + 1e-13 * total * np.abs(mean)
    gradient[:-1] *= np.abs(gradient[:-1]) > rounding
    pull = np.abs(replace(lasso.penalty, lasso=None).steepest(null.coef, gradient))
    strongest = (pull[penalised] / lasso.penalty.lasso[penalised]).max()
    first = max(l1_ratio, _LEAST_L1_RATIO) / (strongest * (1 + 1e-7) or 1.0)
    span = _TALL_SPAN if likelihood.n_rows >= likelihood.shape[0] else _WIDE_SPAN
    # A ridge starts a thousand times stronger than a lasso, and has that much further to go.
    return np.geomspace(first, first * span / max(l1_ratio, _LEAST_L1_RATIO), count)

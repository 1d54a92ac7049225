"""Peers that are Python libraries. Each is imported only in the process that runs it."""

import os
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks.clock import Clock
from benchmarks.problem import Problem, Weights
from benchmarks.race import Skip

SKLEARN_SOLVERS = ("lbfgs", "newton-cholesky", "newton-cg", "liblinear", "sag", "saga")
GLUM_SOLVERS = ("irls-ls", "irls-cd", "lbfgs")
MAX_ITER = 100_000  # only the tolerance or the time limit should stop a peer
MAX_HESSIAN_SIDE = 10_000  # 800 MB; beyond it a full Hessian would exhaust memory, not win


def sklearn_options(problem: Problem, solver: str) -> dict[str, Any]:
    if problem.l1_ratio and solver not in ("liblinear", "saga"):
        raise Skip("has no L1 penalty")
    if solver == "newton-cholesky":
        _require_small_hessian(problem)
    options = {"solver": solver, "max_iter": MAX_ITER, "random_state": 0}
    if solver == "liblinear":
        require_binary(problem)
        # liblinear penalises the intercept; a large constant column makes that negligible.
        options["intercept_scaling"] = 100 if problem.l1_ratio else 10
    return options


def sklearn(problem: Problem, clock: Clock, tol: float, solver: str) -> Weights:
    from sklearn.linear_model import LogisticRegression

    options = sklearn_options(problem, solver)
    model = LogisticRegression(l1_ratio=problem.l1_ratio, tol=tol, **options)
    return _fit_each(model, "C", problem.Cs, problem, clock)


def intelex(problem: Problem, clock: Clock, tol: float, solver: str) -> Weights:
    if problem.l1_ratio or sp.issparse(problem.X):
        raise Skip("hands L1 penalties and sparse data to scikit-learn")
    os.environ["SKLEARNEX_PREVIEW"] = "1"  # switches on its own newton-cg
    from sklearnex.linear_model import LogisticRegression

    model = LogisticRegression(tol=tol, **sklearn_options(problem, solver))
    return _fit_each(model, "C", problem.Cs, problem, clock)


def glum_model(problem: Problem, tol: float, solver: str) -> Any:
    require_binary(problem)
    if problem.l1_ratio and solver != "irls-cd":
        raise Skip("has no L1 penalty")
    if solver != "lbfgs":
        _require_small_hessian(problem)
    from glum import GeneralizedLinearRegressor

    is_path = len(problem.Cs) > 1
    return GeneralizedLinearRegressor(
        family="binomial",
        alpha=problem.alphas if is_path else problem.alphas.item(),
        alpha_search=is_path,
        l1_ratio=problem.l1_ratio,
        solver=solver,
        gradient_tol=tol,
        max_iter=1000,
    )


def glum(problem: Problem, clock: Clock, tol: float, solver: str) -> Weights:
    model = glum_model(problem, tol, solver)
    with clock:
        model.fit(problem.X, problem.y, **problem.fit_options)
    if model.alpha_search:
        return model.coef_path_, model.intercept_path_
    return [model.coef_], [model.intercept_]


def skglm(problem: Problem, clock: Clock, tol: float) -> Weights:
    require_binary(problem)
    from skglm import SparseLogisticRegression

    options = {"l1_ratio": problem.l1_ratio, "max_iter": 1000}
    # It compiles in every process, so let it do that on a corner of the data first.
    SparseLogisticRegression(1e-4, **options).fit(problem.X[:200, :20], np.arange(200) % 2)
    model = SparseLogisticRegression(tol=tol, **options)
    return _fit_each(model, "alpha", problem.alphas, problem, clock)


def statsmodels(problem: Problem, clock: Clock) -> Weights:
    require_binary(problem)
    if problem.l1_ratio or sp.issparse(problem.X):
        raise Skip("is raced only on dense data with a ridge")
    from statsmodels.api import GLM, add_constant, families

    alpha = np.r_[0, np.full(problem.X.shape[1], problem.alphas.item())]
    with clock:
        model = GLM(problem.y, add_constant(problem.X), family=families.Binomial())
        params = model.fit_regularized(alpha=alpha, L1_wt=0).params  # a ridge takes no tolerance
    return [params[1:]], [params[0]]


def require_binary(problem: Problem) -> None:
    if problem.n_classes > 2:
        raise Skip("does not fit this multinomial model")


def _require_small_hessian(problem: Problem) -> None:
    side = problem.X.shape[1] * (problem.n_classes if problem.n_classes > 2 else 1)
    if side > MAX_HESSIAN_SIDE:
        raise Skip(f"would form a Hessian of side {side:,}")


def _fit_each(
    model: Any, parameter: str, values: np.ndarray, problem: Problem, clock: Clock
) -> Weights:
    """Fit once per value of the penalty's `parameter`, each fit starting from the last."""
    model.set_params(warm_start=len(values) > 1)
    coefs, intercepts = [], []
    with clock:
        for value in values:
            setattr(model, parameter, value)
            model.fit(problem.X, problem.y, **problem.fit_options)
            coefs.append(model.coef_.copy())
            intercepts.append(np.copy(model.intercept_))
    return coefs, intercepts

"""The table of solvers: which can do what."""

from dataclasses import dataclass

import numpy as np

from maxlogit.objective.penalised import Objective
from maxlogit.solvers.gradient import GradientDescent
from maxlogit.solvers.lasso.proximal import ProximalNewton
from maxlogit.solvers.method import Method, Settings
from maxlogit.solvers.metrics.rungs import MOST_MATRIX_ENTRIES
from maxlogit.solvers.newton import Newton, NewtonCG
from maxlogit.solvers.quasi_newton import BFGS, LBFGS, RefreshedNewton
from maxlogit.solvers.scaling import GIS, IIS


@dataclass(frozen=True)
class Solver:
    smooth: type[Method]
    """The method for a ridge or no penalty."""
    nonsmooth: type[Method] | None = None
    """The method for a lasso penalty or bounds, if there is one."""
    from_zero: bool = False
    """Whether to start from zero, as textbooks do, rather than from the best cheap fit."""
    max_iter: int = 2000
    most_coefficients: float = np.inf
    finisher: type[Method] | None = None
    """What completes a fit that the solver's own limit cut short. The user's limit is final."""


AUTO = Solver(RefreshedNewton, ProximalNewton)
_NEWTON = Solver(Newton, ProximalNewton, max_iter=200, most_coefficients=MOST_MATRIX_ENTRIES**0.5)
SOLVERS = {
    "auto": AUTO,
    "gd": Solver(GradientDescent, from_zero=True, max_iter=20_000),
    "newton": _NEWTON,
    "newton-cg": Solver(NewtonCG, ProximalNewton, max_iter=500),
    "bfgs": Solver(BFGS, ProximalNewton),
    "lbfgs": Solver(LBFGS, ProximalNewton),
    "gis": Solver(GIS, from_zero=True, max_iter=1000, finisher=RefreshedNewton),
    "iis": Solver(IIS, from_zero=True, max_iter=1000, finisher=RefreshedNewton),
    # scikit-learn's other names.
    "newton-cholesky": _NEWTON,
    "liblinear": AUTO,
    "sag": AUTO,
    "saga": AUTO,
}


def choose(objective: Objective, settings: Settings) -> tuple[Solver, type[Method]]:
    name = settings.solver
    if name not in SOLVERS:
        raise ValueError(f"solver={name!r} is unknown. Choose one of {', '.join(SOLVERS)}.")
    solver = SOLVERS[name]
    method = solver.smooth if objective.penalty.smooth else solver.nonsmooth
    if method is None:
        raise ValueError(f"solver={name!r} cannot fit an L1 penalty or bounds. Use solver='auto'.")
    if settings.learning_rate is not None and name != "gd":
        raise ValueError(f"learning_rate applies only to solver='gd', not to solver={name!r}.")
    if (size := objective.shape[0] * objective.shape[1]) > solver.most_coefficients:
        raise ValueError(
            f"solver={name!r} holds the whole Hessian, and takes at most "
            f"{solver.most_coefficients:,.0f} coefficients; this model has {size:,}. "
            "Use solver='auto' or 'newton-cg'."
        )
    return solver, method

"""The rows of a fit, in the engine's form."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.inputs import Inputs
from maxlogit.inference.record import LeftOut, Setup
from maxlogit.objective.choice import Choice
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty
from maxlogit.solvers.rank import MOST_FACTORISED_COLUMNS

COVARIANCES = ("auto", "model", "HC0", "HC1", "HC3", "cluster")


@dataclass(frozen=True)
class Sample:
    """Every row has a positive weight: its sampling weight times its count."""

    inputs: Inputs
    likelihood: Likelihood
    setup: Setup
    left_out: LeftOut = field(default_factory=LeftOut)
    counts: Array | None = None
    """How many observations each row stands for: its frequency times its trials."""
    trials: Array | None = None
    clusters: Array | None = None
    """Each row's cluster, numbered from zero without gaps."""
    data: Any = None
    """What `inputs` made the design from."""
    index: Any = None
    order: Array | None = None
    """Puts rows that were sorted into sets back in the order of the data."""

    @cached_property
    def objective(self) -> Objective:
        intercept = self.inputs.intercept and self.setup.group is None
        free = free_coefficients(self.likelihood.shape, intercept, self.setup.base)
        return unpenalised(self.likelihood, free)

    @cached_property
    def first_rows(self) -> Array | slice:
        """The first row of each case: a set, or else every row."""
        family = self.likelihood.family
        return family.edges[:-1] if isinstance(family, Choice) else slice(None)

    def count(self, rows: Array | slice = slice(None)) -> int:
        """Return how many observations some rows stand for."""
        if self.counts is not None:
            return round(self.counts[rows].sum())
        return len(self.likelihood.family.target[rows])


def free_coefficients(shape: tuple[int, int], intercept: bool, base: int) -> Array:
    free = np.ones(shape, bool)
    free[-1] = intercept
    if shape[1] > 1:
        free[:, base] = False
    if (count := np.count_nonzero(free[:-1])) > MOST_FACTORISED_COLUMNS:
        raise ValueError(
            f"The model has {count:,} coefficients ({shape[0] - 1:,} columns, "
            f"{max(shape[1], 2):,} classes), and the limit for inference is "
            f"{MOST_FACTORISED_COLUMNS:,}. Use fewer, or a penalised LogisticRegression."
        )
    return free


def unpenalised(likelihood: Likelihood, free: Array) -> Objective:
    penalty = Penalty(np.zeros((likelihood.shape[0], 1)))
    return Objective(likelihood, penalty, None if free.all() else free)


def choose_covariance(cov: str, weighted: bool, clustered: bool) -> str:
    if not isinstance(cov, str) or cov not in COVARIANCES:
        raise ValueError(f"cov={cov!r} is unknown. Choose one of {', '.join(COVARIANCES)}.")
    if cov == "auto":
        return "cluster" if clustered else "HC1" if weighted else "model"
    if clustered and cov != "cluster":
        raise ValueError(f"cov={cov!r} would ignore cluster=. Leave out one of the two.")
    if cov == "cluster" and not clustered:
        raise ValueError("cov='cluster' needs cluster=, the column that names each row's cluster.")
    return cov


def product_of(*factors: Array | None) -> Array | None:
    given = [factor for factor in factors if factor is not None]
    return np.prod(given, axis=0) if given else None

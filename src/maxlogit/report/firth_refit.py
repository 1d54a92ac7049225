"""Firth's fit as an estimator, to cross-validate a fit that has no formula."""

from typing import Any, Self

import numpy as np

from maxlogit.inference.optimum import firth_outcome
from maxlogit.inference.sample import free_coefficients, unpenalised
from maxlogit.kernels import pool
from maxlogit.models.fitting import LinearFit
from maxlogit.models.training import read_training


class FirthRefit(LinearFit):
    firth = True
    mean_weight: float | None = None
    """What to scale sampling weights to, since the penalty is worth half an observation."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        if self.mean_weight is not None and sample_weight is not None:
            weight = np.asarray(sample_weight)
            sample_weight = weight * (self.mean_weight / weight[weight > 0].mean())
        with pool.threads(), np.errstate(all="ignore"):
            training = read_training(self, X, y, sample_weight, offset, penalised=False)
            free = free_coefficients(training.likelihood.shape, self.fit_intercept, base=0)
            solution = firth_outcome(unpenalised(training.likelihood, free)).solution
        self.classes_, self.encoding_ = training.classes, training.encoding
        self.coef_, self.intercept_ = solution.coef[:-1].T, solution.coef[-1]
        self.converged_ = solution.converged
        return self

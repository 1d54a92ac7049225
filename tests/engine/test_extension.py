"""A new penalty needs one file and one entry in a table. This file is such a one."""

from dataclasses import dataclass

import numpy as np
from numpy.testing import assert_allclose

from maxlogit.design.dense import Dense
from maxlogit.objective.families import Multinomial
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty
from maxlogit.solvers.lasso import proximal
from maxlogit.solvers.method import Settings
from maxlogit.solvers.minimise import minimise


def lengths(coef):
    return np.linalg.norm(coef[:-1], axis=1, keepdims=True)


@dataclass(frozen=True)
class GroupLasso(Penalty):
    """Takes a column in or out for all classes together."""

    strength: float = 1.0
    smooth = False

    def value(self, coef):
        return self.strength * lengths(coef).sum()

    def decrement(self, coef, gradient, step):
        return self.value(coef) - self.value(coef + step) - np.vdot(gradient, step)

    def slope(self, coef, gradient, step):
        return -self.decrement(coef - 1e-6 * step, gradient, 1e-6 * step) / 1e-6


class ProximalGradient:
    doubt = 20.0

    def __init__(self, objective, settings):
        self.rate = 2 / np.linalg.norm(objective.likelihood.design.values, 2) ** 2

    def step(self, objective, point):
        new = point.coef - self.rate * point.gradient
        new[:-1] *= np.maximum(1 - self.rate * objective.penalty.strength / lengths(new), 0)
        return new - point.coef

    def observe(self, objective, step):
        pass

    def recover(self):
        return False


def test_a_new_penalty_meets_its_optimality_conditions(monkeypatch):
    monkeypatch.setitem(proximal.WAYS, GroupLasso, lambda objective: [ProximalGradient])
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8))
    y = (X[:, :3] + rng.gumbel(size=(200, 3))).argmax(axis=1)
    likelihood = Likelihood(Dense(X), Multinomial(y, None, 3))
    objective = Objective(likelihood, GroupLasso(np.zeros((9, 1)), strength=20.0))

    solution = minimise(objective, Settings())

    coef, used = solution.coef, lengths(solution.coef)[:, 0] > 0
    gradient = likelihood.evaluate(coef)[1]
    assert solution.converged
    assert used.tolist() == [True] * 3 + [False] * 5
    assert_allclose(gradient[:3], -20 * coef[:3] / lengths(coef)[:3], atol=1e-4)
    assert (lengths(gradient)[~used] < 20).all()

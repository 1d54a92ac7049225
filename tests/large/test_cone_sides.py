"""`Cone.sides` looks at ever fewer columns, and must still miss no contrast."""

import numpy as np
import pytest
from scipy import sparse

from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.objective.families import Binary, Multinomial
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty
from maxlogit.solvers import cone


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(6))
def test_sides_are_the_signs_in_the_whole_matrix(monkeypatch, seed, n_classes):
    monkeypatch.setattr(cone, "_FIRST_VALUES", 1000)
    monkeypatch.setattr(cone, "_VALUES_PER_SLICE", 300)
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(600, 20)), rng.integers(n_classes, size=600)
    X[:, rng.choice(20, 4, replace=False)] = rng.random((600, 4)) < 0.003
    design = Sparse(sparse.csr_array(X)) if seed % 2 else Dense(X)
    family = Binary(y) if n_classes == 2 else Multinomial(y, None, n_classes)
    likelihood = Likelihood(design, family)
    free = rng.random(likelihood.shape) < 0.9
    objective = Objective(likelihood, Penalty.elastic_net(20, np.inf), free)
    directions = cone.Cone(objective, likelihood.zero_scores())
    whole = directions.matrix(slice(None)).toarray()
    np.testing.assert_array_equal(directions.sides(), [(whole > 0).any(0), (whole < 0).any(0)])

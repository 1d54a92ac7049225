import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.design.table import Codes, Table


def build(storage, compiled, rng, n=37, p=11):
    """Return a design, and the float64 matrix that it stands for."""
    values = rng.normal(size=(n, p)).astype(np.float32) * (rng.random((n, p)) < 0.4)
    exact = values.astype(float)
    if storage == "table":
        codes = rng.integers(-1, 40, n).astype(np.int8)
        parts = [Codes(codes, 40), Dense(np.asfortranarray(exact))]
        return Table(parts, compiled), np.hstack([codes[:, None] == np.arange(40), exact])
    if storage == "sparse":
        wide = np.hstack([exact, np.zeros((n, 60))])
        return Sparse(sparse.csr_array(wide), compiled), wide
    stored = {"C": exact, "F": np.asfortranarray(exact), "float32": values}[storage]
    return Dense(stored, compiled), exact


pytestmark = [
    pytest.mark.parametrize("storage", ["C", "F", "float32", "sparse", "table"]),
    pytest.mark.parametrize("compiled", [False, True]),
]


@given(n=st.integers(1, 20), n_scores=st.integers(1, 5), seed=st.integers(0, 99))
def test_scores_and_totals_are_the_matrix_products(storage, compiled, n, n_scores, seed):
    rng = np.random.default_rng(seed)
    design, values = build(storage, compiled, rng, n)
    coef, mass = rng.normal(size=(values.shape[1], n_scores)), rng.normal(size=(n, n_scores))
    scores, totals = np.ones_like(mass), np.ones_like(coef)

    design.add_scores(coef, scores)
    design.add_totals(mass, totals)

    assert_allclose(scores, 1 + values @ coef, atol=1e-12)
    assert_allclose(totals, 1 + values.T @ mass, atol=1e-12)


@pytest.mark.parametrize("n_scores", [1, 3])
def test_moments_are_taken_about_the_origin(storage, compiled, n_scores, rng):
    design, values = build(storage, compiled, rng)
    mass, origin = rng.random((len(values), n_scores)), design.origin(3)
    out = np.zeros((values.shape[1], 2, n_scores))

    design.add_moments(mass, origin, out)

    assert_allclose(out[:, 0], (values - origin).T @ mass, atol=1e-12)
    assert_allclose(out[:, 1], (values - origin).T ** 2 @ mass, atol=1e-12)


def test_gram_is_of_centred_columns_and_ones(storage, compiled, rng):
    design, values = build(storage, compiled, rng)
    weight, centre = rng.random(len(values)), rng.normal(size=values.shape[1])
    columns = np.column_stack([values - centre, np.ones(len(values))])

    assert_allclose(design.gram(weight, centre), columns.T * weight @ columns, atol=1e-11)


def test_rows_and_columns_select(storage, compiled, rng):
    design, values = build(storage, compiled, rng)
    rows, columns = np.array([4, 0, 4, 9]), np.array([0, 3, values.shape[1] - 1])

    assert_allclose(design.rows(slice(5, 30)).rows(rows).to_dense(), values[5:30][rows])
    assert_allclose(design.columns(columns).to_sparse().toarray(), values[:, columns])

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from maxlogit.design.dense import Dense
from maxlogit.design.sparse import Sparse
from maxlogit.design.table import Codes, Table


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("kinds", ["c", "ccc", "dc", "cdcsd", "ds"])
def test_gram_is_that_of_the_dense_columns(rng, kinds, compiled):
    n = 300
    make = {
        "c": lambda: Codes(rng.integers(-1, 40, n).astype(np.int8), 40),
        "d": lambda: Dense(rng.normal(1e6, size=(n, 2))),
        "s": lambda: Sparse(sparse.random_array((n, 3), density=0.2, format="csr", rng=rng)),
    }
    table, weight = Table([make[kind]() for kind in kinds], compiled), rng.random(n)
    centre = table.to_dense().mean(axis=0)
    columns = np.column_stack([table.to_dense() - centre, np.ones(n)])
    assert_allclose(table.centred(centre, weight), columns * weight[:, None])
    assert_allclose(table.gram(weight, centre), columns.T * weight @ columns, atol=1e-10)

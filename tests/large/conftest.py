import numpy as np
import pandas as pd
import pytest

import maxlogit as ml


@pytest.fixture(scope="session")
def make_table():
    """Numbers in awkward units, two categories, a weight `w`, an offset `o` and the label `y`."""

    def make(n_rows=3000, n_classes=2, seed=0):
        rng = np.random.default_rng(seed)
        numbers = rng.normal(size=(n_rows, 3))
        region = rng.choice(4, n_rows, p=[0.5, 0.3, 0.17, 0.03])
        scores = numbers @ rng.normal(size=(3, n_classes)) + rng.normal(size=(4, n_classes))[region]
        label = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        return pd.DataFrame(
            {
                "age": 40 + 10 * numbers[:, 0],
                "region": np.array(["west", "north", "东", "east"])[region],
                "income": 3e4 + 1e4 * numbers[:, 1],
                "rate": 0.01 * numbers[:, 2],
                "plan": rng.choice(["a", "b"], n_rows),
                "w": rng.integers(0, 4, n_rows) / 2,
                "o": rng.normal(size=n_rows),
                "y": np.array(["no", "yes", "maybe", "never"])[label],
            }
        )

    return make


@pytest.fixture(scope="session")
def assert_same_fit():
    """Fit X and y in memory, far past the default accuracy, and compare."""

    def check(model, X, y, **per_row):
        exact = ml.LogisticRegression(**model.get_params() | {"tol": 1e-9, "solver": "auto"})
        exact.fit(X, y, **per_row)
        assert model.converged_
        assert model.classes_.tolist() == exact.classes_.tolist()
        assert model.coef_names_.tolist() == exact.coef_names_.tolist()
        offset = per_row.get("offset")
        np.testing.assert_allclose(
            model.decision_function(X, offset), exact.decision_function(X, offset), 1e-6, 1e-6
        )
        return exact

    return check

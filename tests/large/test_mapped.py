"""Memory maps, and the sums over blocks that every source shares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import maxlogit as ml
from maxlogit.models.blocks import mapped
from maxlogit.models.blocks.training import read_blocks
from maxlogit.models.training import read_training


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f4", "F"), ("i4", "C")])
def test_memory_map(tmp_path, rng, monkeypatch, assert_same_fit, dtype, order):
    monkeypatch.setattr(mapped, "LEAST_VALUES", 1)
    monkeypatch.setattr(mapped, "BLOCK_VALUES", 4000)
    X = np.array(rng.normal(size=(5000, 4)) * 5, dtype, order=order)
    y, weight = X[:, 0] + 5 * rng.logistic(size=5000) > 0, rng.random(5000)
    np.save(tmp_path / "X.npy", X)
    on_disk = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = ml.LogisticRegression().fit(on_disk, y, weight)
    assert_same_fit(model, X, y, sample_weight=weight)
    np.testing.assert_allclose(model.predict_proba(on_disk), model.predict_proba(X))
    with pytest.raises(ValueError, match="X has 5000 rows and y has 10"):
        model.fit(on_disk, y[:10])


@given(
    seed=st.integers(0, 100),
    block_rows=st.integers(5, 200),
    n_classes=st.integers(2, 4),
    with_offset=st.booleans(),
)
def test_block_size_changes_only_rounding(seed, block_rows, n_classes, with_offset):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(120, 3)) + 50, np.arange(120) * n_classes // 120
    weight = rng.integers(0, 3, 120) * (np.arange(120) >= 10)
    offset = rng.normal(size=(120, n_classes if n_classes > 2 else 1)) if with_offset else None
    options = ml.LogisticRegression()
    whole = read_training(options, X, y, weight, offset, True).likelihood
    old, new, step = rng.normal(size=(3, *whole.shape)) / 50

    def derivatives(likelihood):
        loss, gradient, scores = likelihood.evaluate(new)
        curvature, centre = likelihood.curvature(scores), np.full(3, 49.0)
        blocks = curvature.hessian(centre, only_class=likelihood.shape[1] - 1)
        products = curvature.product(step)
        return loss, gradient, curvature.hessian(centre), blocks, products, *curvature.moments()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mapped, "BLOCK_VALUES", 3 * block_rows)
        summed = read_blocks(options, mapped.MappedRows(X, y, weight, offset), True).likelihood
        for ours, exact in zip(derivatives(summed), derivatives(whole), strict=True):
            np.testing.assert_allclose(ours, exact, 1e-9, 1e-9)
        counted = whole.rows(np.flatnonzero(weight))
        assert summed.score_change(summed.scores(old), summed.scores(new)) == pytest.approx(
            counted.score_change(counted.scores(old), counted.scores(new))
        )

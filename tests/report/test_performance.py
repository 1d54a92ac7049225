import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from maxlogit.models.performance import Ranking, calibration_bins, confusion_counts, log_loss


@given(seed=st.integers(0, 999), decimals=st.integers(1, 4))
def test_measures_match_scikit_learn_with_ties_and_weights(seed, decimals):
    rng = np.random.default_rng(seed)
    p = rng.uniform(0.1, 0.9, 60).round(decimals)
    y, weight = (rng.random(60) < p) * 1, rng.integers(0, 4, 60) * 1.0
    ranking, options = Ranking.of(y, p, weight), {"sample_weight": weight}
    assert ranking.auc == pytest.approx(metrics.roc_auc_score(y, p, **options))
    wanted = metrics.average_precision_score(y, p, **options)
    assert ranking.average_precision == pytest.approx(wanted)
    assert ranking.f1[2] == pytest.approx(
        metrics.f1_score(y, p >= ranking.thresholds[2], **options)
    )
    assert log_loss(np.where(y, p, 1 - p), weight) == pytest.approx(
        metrics.log_loss(y, p, **options)
    )
    wanted = metrics.confusion_matrix(y, p > 0.5, **options)
    assert confusion_counts(y, p > 0.5, 2, weight).tolist() == wanted.tolist()


def test_auc_error_follows_its_definition_over_pairs(rng):
    y, score = np.arange(50) % 3 == 0, rng.integers(0, 8, 50)
    wins = (np.sign(score[y][:, None] - score[~y]) + 1) / 2
    variance = wins.mean(1).var(ddof=1) / y.sum() + wins.mean(0).var(ddof=1) / (~y).sum()
    assert Ranking.of(y, score).auc_error == pytest.approx(np.sqrt(variance))


def test_calibration_weights_equal_repeated_rows(rng):
    p, counts = rng.random(40), rng.integers(0, 4, 40)
    y = rng.random(40) < p
    repeated = calibration_bins(y.repeat(counts), p.repeat(counts), bins=4)
    np.testing.assert_allclose(calibration_bins(y, p, counts * 1.0, bins=4), repeated)

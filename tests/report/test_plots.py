import io

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import maxlogit as ml
from maxlogit import plots


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_a_thinned_roc_curve_keeps_its_area(ax, rng):
    chance = rng.random(50_000)
    y = rng.random(50_000) < chance
    x, height = plots.roc(y, chance, ax=ax).lines[-1].get_data()
    assert len(x) < 500
    assert np.trapezoid(height, x) == pytest.approx(metrics.roc_auc_score(y, chance), abs=1e-3)


def test_the_event_picks_a_column_of_probabilities(ax):
    chances = np.array([[0.8, 0.1, 0.1], [0.1, 0.2, 0.7], [0.3, 0.6, 0.1]])
    plots.precision_recall(["a", "b", "c"], chances, event="b", ax=ax)
    assert ax.get_legend().get_texts()[0].get_text() == "Average precision 0.500"


def test_true_probabilities_are_calibrated(ax, rng):
    chance = rng.random(20_000)
    predicted, observed = (
        plots.calibration(rng.random(20_000) < chance, chance, ax=ax).lines[-1].get_data()
    )
    np.testing.assert_allclose(observed, predicted, atol=0.03)


def test_trade_off_and_confusion_count_the_same_rows(ax):
    y, chance = np.array([0, 0, 1, 1, 1]), np.array([0.1, 0.6, 0.4, 0.7, 0.9])
    recall = dict(zip(*plots.trade_off(y, chance, ax=ax).lines[0].get_data(), strict=True))
    assert recall[0.6] == pytest.approx(2 / 3)
    ax.clear()
    cells = [cell.get_text() for cell in plots.confusion(y, 1 * (chance >= 0.6), ax=ax).texts]
    assert cells == ["1\n50.0%", "1\n50.0%", "1\n33.3%", "2\n66.7%"]


def test_forest_shows_odds_ratios_by_name(ax, loans):
    model = ml.LogisticRegression().fit(*loans)
    plots.forest(model, ax=ax)
    assert row_names(ax) == model.coef_names_.tolist()
    np.testing.assert_allclose(ax.lines[0].get_xdata(), np.exp(model.coef_[0]))
    ax.clear()
    assert row_names(plots.forest(model, top=1, ax=ax)) == ["debt"]
    ax.clear()
    assert row_names(plots.top_features(model, label="late", top=1, ax=ax)) == ["debt"]


def test_dollar_signs_start_no_formula(ax, rng):
    X = pd.DataFrame(rng.normal(size=(30, 2)), columns=[r"$\bad{$", "$_$"])
    y = np.resize([r"$\x$", "_hidden"], 30)
    plots.decision_boundary(ml.LogisticRegression().fit(X, y), X, y, ax=ax)
    ax.figure.savefig(io.BytesIO(), format="png")
    assert [label.get_text() for label in ax.get_legend().get_texts()] == [r"$\x$", "_hidden"]


def test_the_boundary_lies_at_the_threshold(ax, melons):
    model = ml.LogisticRegression(C=np.inf, threshold=0.7).fit(*melons)
    line = plots.decision_boundary(model, *melons, ax=ax).collections[-1].get_paths()[0]
    np.testing.assert_allclose(model.predict_proba(line.vertices)[:, 1], 0.7, atol=1e-3)


@pytest.mark.parametrize(
    ("y", "chance", "message"),
    [
        ([0, 1], [0.5], "2 rows"),
        ([0, 1], [0.5, np.nan], "from 0 to 1"),
        ([1, 1], [0.5, 0.5], "one class"),
        ([0, 1, 2], [0.5] * 3, "event="),
    ],
)
def test_bad_input(ax, y, chance, message):
    with pytest.raises(ValueError, match=message):
        plots.roc(y, chance, ax=ax)

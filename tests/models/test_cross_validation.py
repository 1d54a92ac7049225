import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import linear_model, metrics
from sklearn.model_selection import KFold, StratifiedKFold

import maxlogit as ml
from maxlogit.models.folds import Folds
from maxlogit.models.splits import HoldOut, fold_numbers
from maxlogit.models.training import read_training

CS = [0.01, 0.3, 10.0]


def make(n_classes=2, n=150):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 5))
    return X, (X[:, :n_classes] + rng.gumbel(size=(n, n_classes))).argmax(axis=1)


@pytest.mark.parametrize(
    ("n_classes", "scoring"),
    [
        (2, "neg_log_loss"),
        (3, "neg_log_loss"),
        (2, "roc_auc"),
        (2, "accuracy"),
        (3, "accuracy"),
        (3, "f1_macro"),
    ],
)
# scikit-learn 1.10 deprecates its own C, Cs, C_ and use_legacy_attributes.
@pytest.mark.filterwarnings("ignore:'?(C|The parameter 'use_legacy).* was deprecated:FutureWarning")
def test_results_and_layout_are_scikit_learns(n_classes, scoring, rng):
    X, y = make(n_classes)
    weight = rng.random(len(y))
    options = {"Cs": CS, "l1_ratios": [0.0], "cv": KFold(3), "scoring": scoring}
    ours = ml.LogisticRegressionCV(**options).fit(X, y, weight)
    theirs = linear_model.LogisticRegressionCV(
        solver="newton-cholesky", tol=1e-12, use_legacy_attributes=False, **options
    ).fit(X, y, weight)

    assert (ours.C_, ours.n_iter_.shape) == (theirs.C_, theirs.n_iter_.shape)
    for name in ("scores_", "coefs_paths_", "coef_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, strict=True)


def test_a_fold_learns_nothing_from_its_held_out_rows(rng):
    X, y = make()
    X = pd.DataFrame(X).assign(level=rng.choice(list("abc"), len(y)))
    X.iloc[::7, 0] = np.nan
    X.iloc[:20, 0] += 3
    options = {"standardize": True, "missing": "indicator", "class_weight": "balanced"}
    splits = [(np.arange(50, 150), np.arange(50)), (np.arange(100), np.arange(100, 150))]
    model = ml.LogisticRegressionCV(Cs=[0.3], l1_ratios=[0.5], cv=splits, **options).fit(X, y)
    alone = ml.LogisticRegression(C=0.3, l1_ratio=0.5, **options).fit(X[50:], y[50:])

    assert_allclose(model.coefs_paths_[0, 0, 0, :, :-1], alone.coef_, atol=1e-8)
    assert_allclose(model.scores_[0], -metrics.log_loss(y[:50], alone.predict_proba(X[:50])))


def test_a_function_can_score():
    def fewest(model, X, y):
        assert X.shape == (len(y), 5)
        return -np.count_nonzero(model.coef_)

    model = ml.LogisticRegressionCV(Cs=CS, l1_ratios=[0, 1], scoring=fewest).fit(*make())
    assert (model.C_, model.l1_ratio_) == (0.01, 1)


def test_the_one_standard_error_rule_takes_the_strongest_penalty_near_the_best():
    model = ml.LogisticRegressionCV(Cs=25, rule="1se").fit(*make())
    scores = model.scores_[:, 0]
    best = scores.mean(axis=0).argmax()
    near = scores.mean(axis=0) >= scores[:, best].mean() - scores[:, best].std(ddof=1) / 5**0.5

    assert model.C_ == model.Cs_[near].min() < model.Cs_[best]


@pytest.mark.parametrize("cv", [5, HoldOut(0.2)])
def test_groups_are_held_out_together(cv):
    X, y = make()
    model, groups = ml.LogisticRegressionCV(), np.arange(len(y)) // 10
    folds = Folds(model, read_training(model, X, y, None, None, True), X, y, cv, groups)

    assert len(folds.splits[0][1]) == 30
    assert all(not set(groups[train]) & set(groups[test]) for train, test in folds.splits)
    assert model.fit(X, y, groups=groups).converged_


@pytest.mark.parametrize("scoring", ["neg_log_loss", "accuracy", "roc_auc_ovr", "neg_brier_score"])
def test_a_class_missing_from_a_fold_is_left_out_of_its_score(scoring):
    X, y = make()
    y[0] = 2
    with pytest.warns(UserWarning, match=r"no training rows of class \[2\]"):
        model = ml.LogisticRegressionCV(Cs=CS, scoring=scoring, class_weight={2: 5}).fit(X, y)

    assert np.isfinite(model.scores_).all()
    assert_allclose(
        model.coef_,
        ml.LogisticRegression(C=model.C_, class_weight={2: 5}).fit(X, y).coef_,
        atol=1e-8,
    )


def test_rows_of_zero_weight_do_not_change_the_folds():
    X, y = make()
    weighted = ml.LogisticRegressionCV(Cs=CS).fit(X, y, np.arange(len(y)) >= 20)
    assert_allclose(weighted.scores_, ml.LogisticRegressionCV(Cs=CS).fit(X[20:], y[20:]).scores_)


@given(st.integers(0, 999), st.integers(2, 7), st.integers(1, 300))
@pytest.mark.filterwarnings("ignore:The (least populated class|number of unique classes)")
def test_a_count_gives_the_folds_of_scikit_learns_stratified_splitter(seed, count, n_classes):
    labels = np.append(np.random.default_rng(seed).integers(n_classes, size=200), [0] * count)
    numbers = fold_numbers(labels, None, count, seed)
    theirs = StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels)

    for fold, (_, test) in enumerate(theirs):
        assert np.flatnonzero(numbers == fold).tolist() == test.tolist()


@pytest.mark.parametrize(("cv", "message"), [(1, "at least 2"), (2.5, "a count"), ("5", "a count")])
def test_a_bad_cv_names_its_remedy(cv, message):
    with pytest.raises(ValueError, match=message):
        ml.LogisticRegressionCV(cv=cv).fit(*make())


def test_a_default_search_needs_no_scikit_learn():
    script = """
import sys, numpy as np
from maxlogit.models.language.text_fitting import TextFit
from maxlogit.models.searching import LinearSearch
LinearSearch(threshold="f1").fit(np.arange(20.0)[:, None], np.arange(20) % 2)
TextFit(C="cv").fit(["good", "bad"] * 10, [1, 0] * 10)
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)

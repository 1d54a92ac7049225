import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, special
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import maxlogit as ml
from maxlogit.design.pairs import Pairs
from maxlogit.design.sparse import Sparse
from maxlogit.models.maxent import training, weights
from maxlogit.store.archive import read_archive, write_archive


def problem(rng, n_labels=3, n=90, p=4):
    X = rng.random((n, p)) * (rng.random((n, p)) < 0.6)
    y = (X @ rng.normal(size=(p, n_labels)) + rng.gumbel(size=(n, n_labels))).argmax(axis=1)
    return X, [{f"x{j}": value for j, value in enumerate(row) if value} for row in X], y


def crossed(x, y):
    return {f"{name}&{y}": value for name, value in x.items()}


@pytest.fixture(params=["grid", "flat"])
def form(request, monkeypatch):
    """Run a test in both of the engine's forms; the flat one is otherwise for large problems."""
    if request.param == "flat":
        for module in (training, weights):
            monkeypatch.setattr(module, "_SMALL_GRID", 0)
            monkeypatch.setattr(module, "_MOST_WASTE", 0)


@pytest.mark.parametrize("features", [None, crossed])
@pytest.mark.parametrize(("n_labels", "factor"), [(2, 2), (4, 1)])
def test_it_is_logistic_regression(form, features, n_labels, factor, rng):
    X, contexts, y = problem(rng, n_labels)
    weight = rng.random(len(y))
    model = ml.MaxEnt(features=features, C=0.7).fit(contexts, y, weight)
    same = ml.LogisticRegression(C=0.7 * factor).fit(X, y, weight)
    assert model.converged_
    assert model.predict_proba(contexts) == pytest.approx(same.predict_proba(X), abs=1e-8)
    assert model.decision_function(contexts) == pytest.approx(same.decision_function(X), abs=1e-7)
    assert model.predict(contexts).tolist() == same.predict(X).tolist()


@pytest.mark.parametrize("solver", ["auto", "gd", "newton", "newton-cg", "bfgs", "gis", "iis"])
@pytest.mark.parametrize("features", [None, crossed])
def test_observed_pairs_and_candidates_match_an_independent_fit(form, features, solver, rng):
    X, _, y = problem(rng, 4, n=40, p=8)
    candidates = [[label, *rng.choice(4, 2).tolist()] for label in y.tolist()]
    offset = np.array([[0 if k in some else -np.inf for k in range(4)] for some in candidates])
    truth = np.eye(4)[y]
    X[y == 0, 0] = 0
    contexts = [{f"x{j}": value for j, value in enumerate(row)} for row in X]
    seen = X.T @ truth > 0

    def probabilities(theta):
        return special.softmax(X @ (theta[4:].reshape(8, 4) * seen) + theta[:4] + offset, axis=1)

    def gradient(theta):
        residual = probabilities(theta) - truth
        slopes = (X.T @ residual * seen).ravel() + theta[4:]
        return np.append(residual.sum(axis=0) + theta[:4].sum(), slopes)

    expected = probabilities(optimize.root(gradient, np.zeros(36), tol=1e-13).x)
    model = ml.MaxEnt(features=features, pairs="observed", solver=solver)
    model.fit(contexts, y, candidates=candidates)
    assert len(model.weights()) == seen.sum() < seen.size
    assert model.predict_proba(contexts, candidates) == pytest.approx(expected, abs=1e-6)
    assert model.predict(contexts, candidates).tolist() == expected.argmax(axis=1).tolist()


@pytest.mark.parametrize("n_labels", [2, 3])
def test_elastic_net_is_the_same_in_every_form(form, n_labels, rng):
    _, contexts, y = problem(rng, n_labels)
    model, same = (ml.MaxEnt(features=f, l1_ratio=0.8).fit(contexts, y) for f in (None, crossed))
    assert model.coef_ == pytest.approx(same.coef_, abs=1e-6)
    assert 0 < np.count_nonzero(model.coef_) < len(model.coef_)


@pytest.mark.filterwarnings("ignore::maxlogit.DependentColumnsWarning")
@pytest.mark.parametrize("features", [None, crossed])
def test_an_unpenalised_fit_meets_its_constraints(form, features, rng):
    X, contexts, y = problem(rng)
    model = ml.MaxEnt(features=features, C=np.inf).fit(contexts, y)
    means = model.expectations(contexts, y)
    assert means["empirical"].to_numpy() == pytest.approx((X.T @ np.eye(3)[y]).ravel() / len(y))
    assert means["model"].to_numpy() == pytest.approx(means["empirical"].to_numpy(), abs=1e-9)
    loss = -model.predict_log_proba(contexts)[np.arange(len(y)), y].mean()
    coding = ml.information.cross_entropy(np.eye(3)[y], model.predict_proba(contexts))
    assert coding.mean() == pytest.approx(loss)
    # By duality, the greatest entropy is the least loss.
    assert model.conditional_entropy(contexts, base=2) == pytest.approx(loss / np.log(2))


@pytest.mark.parametrize("features", [None, crossed])
def test_weights_are_repetitions_even_for_cutoffs_and_classes(features):
    contexts = [{"a": 1}, {"a": 1, "b": 1}, {"c": 1}, {"d": np.nan}, {"e": 1}]
    labels, weight = ["x", "y", "y", "z", "x"], [1, 2, 1, 0, 3]
    model = ml.MaxEnt(features=features, cutoff=2)
    weighted = model.fit(contexts, labels, weight).weights()
    repeated = model.fit(np.repeat(contexts, weight), np.repeat(labels, weight)).weights()
    assert len(weighted) == 6
    assert weighted.to_dict() == pytest.approx(repeated.to_dict())


def test_functions_are_shared_named_and_called_once(rng):
    calls = []

    def distance(x, y):
        calls.append((x, y))
        return abs(x - y)

    def exact(x, y):
        return True if x == y else None

    xs = rng.integers(5, size=60).tolist()
    ys = [min(4, max(0, x + rng.integers(-2, 3))) for x in xs]
    model = ml.MaxEnt(features=[distance, exact], fit_intercept=False).fit(xs, ys)
    assert len(calls) == 60 * 5
    assert list(model.weights().index) == ["distance", "exact"]
    assert model.most_informative(1)["feature"].tolist() == ["distance"]
    # Shared features also score labels that training never saw.
    assert model.predict([9], [[30, 9, 0]]).tolist() == [9]
    assert sum(model.distributions([9], [[30, 9, 0]])[0].values()) == pytest.approx(1)
    with pytest.raises(ValueError, match="distributions"):
        model.predict_proba([9], [[30, 9]])


def test_a_function_may_refill_one_dict(rng):
    _, contexts, y = problem(rng)
    scratch = {}

    def refill(x, y):
        scratch.clear()
        scratch.update(crossed(x, y))
        return scratch

    ours, same = (ml.MaxEnt(features=f).fit(contexts, y) for f in (refill, crossed))
    assert ours.weights().equals(same.weights())


def test_labels_that_never_compete_need_no_common_scale():
    contexts = [["a"], ["b"], ["a"], ["a"], ["b"], ["c"]]
    candidates = [["x", "y"]] * 3 + [["u", "v"]] * 2 + [["w"]]
    model = ml.MaxEnt().fit(contexts, list("xyxuvw"), candidates=candidates)
    alone = ml.MaxEnt().fit(contexts[:3], list("xyx")).predict_proba(contexts[:3])
    assert model.predict_proba(contexts, candidates)[:3, 3:] == pytest.approx(alone)


@pytest.mark.parametrize("name", [str, int])
def test_candidates_lift_the_limit_on_labels(name):
    candidates = [[name(3 * i + k) for k in range(3)] for i in range(7000)]
    labels = [some[0] for some in candidates]
    model = ml.MaxEnt(features=[lambda x, y: int(y) % 3], fit_intercept=False)
    model.fit(labels, labels, candidates=candidates)
    assert len(model.classes_) == 21_000
    assert model.score(labels, labels, candidates=candidates) == 1


def test_a_candidate_that_never_wins_is_reported():
    with pytest.warns(ml.SeparationWarning, match="'z' only win or only lose"):
        model = ml.MaxEnt().fit([["a"], ["b"]], ["x", "y"], candidates=[["x", "y", "z"], None])
    assert not model.converged_
    assert model.predict([["a"], ["b"]]).tolist() == ["x", "y"]


def test_unseen_predicates_are_ignored_and_ties_go_to_the_first(form):
    model = ml.MaxEnt(fit_intercept=False).fit([["a"], ["b"], ["c"]], ["z", "y", "x"])
    assert model.predict([["new"], ["new", "a"]]).tolist() == ["x", "z"]
    assert model.predict([[]], [["z", "y"]]).tolist() == ["y"]
    assert model.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize("features", [None, crossed])
def test_explanation_adds_up_to_the_scores(features, rng):
    _, contexts, y = problem(rng)
    model = ml.MaxEnt(features=features).fit(contexts, y)
    table, scores = model.explain(contexts[0]), model.decision_function(contexts)[0]
    assert table.columns[0] == scores.argmax()
    assert table.sum().sort_index().to_numpy() == pytest.approx(scores)


def test_most_informative_ranks_within_each_label(rng):
    model = ml.MaxEnt().fit(*problem(rng)[1:])
    table = model.weights().unstack()
    best = table.idxmax()[table.max() > 0]
    assert model.most_informative(1)["feature"].tolist() == best.tolist()


def test_model_selection(rng):
    _, contexts, y = problem(rng, n=300)
    search = GridSearchCV(ml.MaxEnt(), {"C": [1e-6, 1.0]}, scoring="neg_log_loss", cv=3)
    assert search.fit(contexts, y).best_params_ == {"C": 1.0}
    assert pickle.loads(pickle.dumps(search)).best_estimator_.score(contexts, y) > 0.4


@pytest.mark.parametrize("options", [{}, {"pairs": "observed"}, {"features": crossed}])
def test_saving(options, rng, tmp_path):
    _, contexts, y = problem(rng)
    model, path = ml.MaxEnt(C=2.0, **options).fit(contexts, y), tmp_path / "model"
    model.save(path)
    loaded = ml.load(path, features=options.get("features"))
    assert loaded.get_params() == model.get_params()
    assert (loaded.predict_proba(contexts) == model.predict_proba(contexts)).all()
    with pytest.raises(ValueError, match="features="):
        ml.load(path, features=None if "features" in options else crossed)
    with pytest.raises(ValueError, match="features="):
        ml.load(path, features=[crossed])


def test_a_file_whose_pairs_are_out_of_range_is_refused(rng, tmp_path):
    ml.MaxEnt(pairs="observed").fit(*problem(rng)[1:]).save(tmp_path / "model")
    kind, state = read_archive(tmp_path / "model")
    state["pairs"]["classes"][0] = 99
    write_archive(tmp_path / "model", kind, state)
    with pytest.raises(ValueError, match="damaged"):
        ml.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"pairs": "seen"}, {}, "pairs"),
        ({"cutoff": 0.5}, {}, "cutoff"),
        ({"cutoff": 2}, {}, "Lower the cutoff"),
        ({"C": 0}, {}, "C is 0"),
        ({"features": ["a"]}, {}, "features must be"),
        ({"features": lambda x, y: 1.0}, {}, "row 0 with label 'x'"),
        ({}, {"labels": ["x", "x"]}, "one class"),
        ({}, {"labels": ["x", None]}, "missing label"),
        ({}, {"labels": [["x"], ["y"]]}, "one string or number"),
        ({}, {"labels": ["x", 1]}, "mixes"),
        ({}, {"candidates": [["x"], ["x"]]}, "'y' in row 1 is not among its candidates"),
        ({}, {"candidates": [["x"], []]}, "row 1"),
        ({}, {"candidates": ["x", "y"]}, "row 0"),
        ({}, {"sample_weight": [1, -1]}, "negative"),
    ],
)
def test_bad_input(options, data, message):
    model = ml.MaxEnt(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(**{"contexts": [["a"], ["b"]], "labels": ["x", "y"], **data})
    with pytest.raises(NotFittedError):
        model.predict([["a"]])


@given(st.integers(0, 10**6))
def test_the_kernels_of_pairs_agree_with_the_matrix(seed):
    rng = np.random.default_rng(seed)
    contexts = sparse.random_array((9, 7), density=0.4, rng=rng, format="csr")
    pairs = sparse.csr_array(rng.random((7, 5)) < 0.5)
    cases, labels = np.nonzero(rng.random((9, 5)) < 0.7)
    rows = rng.integers(len(cases), size=20)
    design = Pairs(contexts, pairs, cases, labels).rows(rows)
    design.compiled = True
    predicates, partners = pairs.nonzero()
    matrix = contexts.toarray()[cases][:, predicates] * (labels[:, None] == partners)
    assert (design.to_dense() == matrix[rows]).all()
    assert (design.columns(np.array([0, 2])).to_dense() == matrix[rows][:, [0, 2]]).all()
    coef, mass = rng.normal(size=(pairs.nnz, 1)), rng.normal(size=(20, 1))

    def products(own):
        scores, sums = np.zeros_like(mass), np.zeros((pairs.nnz, 2, 1))
        own.add_scores(coef, scores)
        own.add_moments(mass, np.zeros(pairs.nnz), sums)
        return np.append(scores, sums)

    assert products(design) == pytest.approx(products(Sparse(sparse.csr_array(matrix[rows]))))


def test_observed_pairs_take_no_room_for_the_others():
    labels = np.arange(600) % 300
    contexts = [[f"own{y}", *(f"{i}.{j}" for j in range(100))] for i, y in enumerate(labels)]
    ml.MaxEnt(pairs="observed").fit(contexts, labels)  # loads the kernels
    tracemalloc.start()
    model = ml.MaxEnt(pairs="observed").fit(contexts, labels)
    assert model.score(contexts, labels) == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 60_000 * 300 / 2


def word_features(x, y):
    return [*(f"{word}&{y}" for word in x), f"near={abs(x[0] % 6 - y)}"]


@pytest.mark.parametrize("options", [{"pairs": "observed"}, {"features": word_features}])
def test_large_flat_models_reach_the_optimum(options, rng):
    words = rng.zipf(1.3, (6000, 40)) % 3000
    scores = rng.normal(size=(3000, 6))[words].sum(axis=1) / 3 + rng.gumbel(size=(6000, 6))
    contexts = [list(dict.fromkeys(row)) for row in words.tolist()]
    data = (contexts, scores.argmax(axis=1), rng.random(6000))
    default = ml.MaxEnt(C=0.05, **options).fit(*data)
    best = ml.MaxEnt(C=0.05, tol=1e-10, solver="lbfgs", **options).fit(*data)
    assert default.converged_
    assert default.history_["objective"][-1] == pytest.approx(best.history_["objective"][-1], 1e-6)
    # Each weight's gradient vanishes: its expectation falls short by weight / C.
    means = best.expectations(*data) * data[2].sum()
    assert (means["empirical"] - means["model"]).to_numpy() == pytest.approx(
        best.coef_ / 0.05, abs=0.02
    )

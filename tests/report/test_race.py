import numpy as np
import pytest
from scipy import sparse

import maxlogit as ml


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_solver_joins_one_start_to_one_minimum_despite_negative_features(
    rng, storage, n_classes
):
    X, y = rng.uniform(-0.5, 0.5, (40, 2)), np.arange(40) % n_classes
    race = ml.race_solvers(storage(X + 0.2 * (y == 1)[:, None]), y, max_iter=300)
    table = race.table()
    assert list(table.index) == ["gd", "newton", "bfgs", "lbfgs", "gis", "iis"]
    assert [run.loss[0] for run in race.runs] == pytest.approx([40 * np.log(n_classes)] * 6)
    assert table["loss"].tolist() == pytest.approx([race.minimum] * 6, rel=1e-6)
    assert "'x0', 'x1' shifted" in race.notes[0]


def test_a_learning_rate_gives_the_textbook_step(melons):
    X, y = melons
    race = ml.race_solvers(X, y, solvers=["gd"], C=np.inf, learning_rate=0.1, max_iter=1)
    design, outcome = np.column_stack([X, np.ones(17)]), (y == "是").to_numpy()
    score = design @ (0.1 * design.T @ (outcome - 0.5))
    assert race.runs[0].loss[1] == pytest.approx(np.sum(np.logaddexp(0, score) - outcome * score))
    assert race.runs[0].ending == "iteration limit"


def test_a_slow_solver_is_stopped(melons):
    (run,) = ml.race_solvers(*melons, solvers="gis", seconds=1e-9).runs
    assert (len(run.loss), run.ending) == (2, "time limit")


def test_a_solver_that_cannot_hold_the_problem_is_left_out_with_its_reason(rng):
    X = sparse.random_array((20, 50_000), density=1e-3, rng=rng)
    race = ml.race_solvers(X, np.arange(20) % 2, solvers=["newton", "lbfgs"])
    assert [run.solver for run in race.runs] == ["lbfgs"]
    assert "Hessian" in race.notes[-1]


def test_the_page_draws_a_boundary_for_two_numbers_only(page_of, melons, loans, undrawn):
    assert "Decision boundary" not in page_of(ml.race_solvers(*loans, max_iter=5)).texts
    assert "Decision boundary" in page_of(ml.race_solvers(*melons, max_iter=5)).texts


def test_the_page_names_each_solver_in_each_plot(page_of, melons):
    page = page_of(ml.race_solvers(*melons, max_iter=5))
    assert (page.texts.count("IIS"), page.tags.count("svg")) == (5, 5)


def test_bad_options(melons):
    with pytest.raises(ValueError, match="must be one of 'gd'"):
        ml.race_solvers(*melons, solvers=["adam"])
    with pytest.raises(ValueError, match="only to 'gd'"):
        ml.race_solvers(*melons, solvers=["gis"], learning_rate=0.1)


def test_a_diverging_run_does_not_flatten_the_plot(melons, ax):
    race = ml.race_solvers(*melons, learning_rate=1e3, max_iter=200)
    assert race.runs[0].ending == "diverged"
    assert ml.plots.race(race, gap=False, ax=ax).get_ylim()[1] < 30

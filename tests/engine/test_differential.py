"""Default fits of random problems against an independent solution.

MAXLOGIT_SEEDS=2000 makes a longer run.
"""

import os

import pytest
from engine.reference import draw, errors

import maxlogit as ml

SEEDS = int(os.environ.get("MAXLOGIT_SEEDS", 120))
SHAPES = {
    "small": ({}, 1),
    "tall": ({"rows": (20_000, 120_000), "columns": (3, 12, 40), "classes": (2, 2, 2, 3)}, 12),
    "wide": ({"rows": (60, 400), "columns": (300, 2500), "classes": (2, 2, 4)}, 12),
}


@pytest.mark.parametrize(
    ("shape", "seed"),
    [(shape, seed) for shape, (_, rarity) in SHAPES.items() for seed in range(SEEDS // rarity)],
)
def test_default_fit_reaches_the_optimum(shape, seed):
    problem = draw(seed, **SHAPES[shape][0])
    model = problem.fit(ml.LogisticRegression)
    gap, score_error = errors(problem, model)

    assert model.converged_, problem.about
    assert gap < 1e-6, problem.about
    if model.coef_.size <= 1500:
        assert score_error < 1e-4, problem.about

"""Choosing the features, and handing them to the engine in the form that suits them.

A *grid* has a coefficient for every predicate and label, as logistic regression does. A *flat*
model has a row for each alternative and one coefficient for each feature that exists.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.base import LARGE_STORED_VALUES, Design
from maxlogit.design.dense import Dense
from maxlogit.design.pairs import Pairs
from maxlogit.design.sparse import Sparse
from maxlogit.errors import SeparationWarning, listing, warn
from maxlogit.models.diagnostics import warn_about
from maxlogit.models.maxent.choices import Examples
from maxlogit.models.maxent.contexts import Place
from maxlogit.models.maxent.features import Computed, Crossed, FeatureFunction, alternative_place
from maxlogit.models.maxent.intercepts import Intercepts, study_intercepts
from maxlogit.models.maxent.tables import learn_vocabulary
from maxlogit.models.maxent.vocabulary import Vocabulary
from maxlogit.models.options import check_choice, check_number, read_settings
from maxlogit.models.targets import refuse_oversized
from maxlogit.objective.families import Binary, Multinomial
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective, Penalty
from maxlogit.solvers.checked import solve
from maxlogit.solvers.descent import Solution
from maxlogit.solvers.method import Settings
from maxlogit.solvers.scaling import NegativeFeatureError
from maxlogit.solvers.stopping import WIDE_COEFFICIENTS, Accuracy

# A grid is the faster form, unless most of it would be idle and it is too big to ignore that.
_MOST_WASTE = 4
_SMALL_GRID = 2**22
# A flat model's intercepts are columns. A ridge this faint moves no score by a noticeable
# amount, and spares them the engine's checks, which `study_intercepts` makes far faster.
_FAINT_RIDGE = 1e-12


@dataclass(frozen=True)
class Options:
    C: float
    l1_ratio: float
    cutoff: int
    observed_only: bool
    fit_intercept: bool
    settings: Settings


def read_options(estimator: Any) -> Options:
    """Check the options of a `MaxEnt` or a `Tagger`, which lacks some of them."""
    pairs, intercept = getattr(estimator, "pairs", "all"), getattr(estimator, "fit_intercept", True)
    check_number("C", estimator.C, 0, above=True)
    check_number("l1_ratio", estimator.l1_ratio, 0, 1)
    check_choice("pairs", pairs, ("all", "observed"))
    check_choice("fit_intercept", intercept, (True, False))
    if not (isinstance(cutoff := estimator.cutoff, Integral) and int(cutoff) >= 0):
        raise ValueError(f"cutoff is {cutoff!r}, but must be a count: 1 keeps every feature.")
    penalty = (estimator.C, estimator.l1_ratio)
    return Options(*penalty, int(cutoff), pairs == "observed", intercept, read_settings(estimator))


@dataclass(frozen=True)
class Fit:
    coef: Array
    """One weight for each feature."""
    intercept: Array
    solution: Solution


def fit_functions(
    function: FeatureFunction, examples: Examples, options: Options
) -> tuple[Computed, Fit]:
    choices = examples.choices
    vocabulary, matrix = learn_vocabulary(
        function.evaluate(examples.contexts, choices), alternative_place(choices, examples.place)
    )
    by_case = _indicators(choices.cases, choices.n_cases).T.tocsr() @ _pattern(matrix)
    kept = _frequent(by_case, examples, options)
    if options.observed_only:
        kept &= np.bincount(matrix[examples.chosen].indices, minlength=len(kept)) > 0
    vocabulary, matrix = vocabulary.select(matrix, kept)
    _require_features(vocabulary, options)
    if options.fit_intercept:
        matrix = sparse.hstack([_indicators(choices.codes, len(choices.labels)), matrix], "csr")
    fit = _fit_flat(Sparse(matrix), lambda: vocabulary.names, examples, options)
    return Computed(vocabulary, function.part_names, function), fit


def fit_predicates(
    vocabulary: Vocabulary, matrix: sparse.csr_array, examples: Examples, options: Options
) -> tuple[Crossed, Fit]:
    vocabulary, matrix = vocabulary.select(matrix, _frequent(matrix, examples, options))
    _require_features(vocabulary, options)
    choices, n_labels = examples.choices, len(examples.classes)
    partners = _indicators(examples.target, n_labels) if options.observed_only else choices.allowed
    # A pair that never meets would keep its weight of zero anyway.
    pairs = None if partners is None else _pattern((_pattern(matrix).T @ partners).tocsr())
    features = Crossed(vocabulary, n_labels, pairs)
    if _suits_grid(features, matrix.nnz, examples, options):
        return features, _fit_grid(features, matrix, examples, options)
    pairs = features.pairs
    if options.fit_intercept:
        matrix = sparse.hstack([sparse.csr_array(np.ones((choices.n_cases, 1))), matrix], "csr")
        pairs = sparse.vstack([sparse.csr_array(np.ones((1, n_labels), bool)), pairs], "csr")

    def names() -> list[str]:
        owners = zip(features.owners()[0].tolist(), features.pairs.indices.tolist(), strict=True)
        return [f"{vocabulary.names[j]} with {choices.labels[k]}" for j, k in owners]

    design = Pairs(matrix, pairs, choices.cases, choices.codes).cheapest()
    return features, _fit_flat(design, names, examples, options)


def _indicators(codes: Array, width: int) -> sparse.csr_array:
    parts = (np.ones(len(codes), bool), codes, np.arange(len(codes) + 1))
    return sparse.csr_array(parts, shape=(len(codes), width))


def _pattern(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.sort_indices()
    parts = (np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr)
    return sparse.csr_array(parts, shape=matrix.shape)


def _frequent(by_case: sparse.csr_array, examples: Examples, options: Options) -> Array:
    """Mark the columns that enough cases have. A weight above one counts as repetition."""
    repeats = None
    if examples.weight is not None:
        repeats = np.repeat(np.maximum(examples.weight, 1), np.diff(by_case.indptr))
    return np.bincount(by_case.indices, repeats, by_case.shape[1]) >= max(options.cutoff, 1)


def _require_features(vocabulary: Vocabulary, options: Options) -> None:
    if not vocabulary:
        raise ValueError(
            f"No feature occurs in cutoff={options.cutoff} examples. Lower the cutoff."
            if options.cutoff > 1
            else "Every feature is absent or zero in every example. Check the features."
        )


def _suits_grid(features: Crossed, n_stored: int, examples: Examples, options: Options) -> bool:
    choices, n_cells = examples.choices, len(features.vocabulary) * features.n_labels
    # Dual ascent is the fastest method for a large ridge, and takes no grid with holes in it.
    ridge = options.settings.solver == "auto" and options.l1_ratio == 0 and np.isfinite(options.C)
    large = n_stored > LARGE_STORED_VALUES and len(features) > WIDE_COEFFICIENTS
    if options.observed_only and ridge and large and len(features) < n_cells:
        return False
    if choices.allowed is not None and options.fit_intercept:
        intercepts = study_intercepts(examples)
        if intercepts.anchors.sum() > 1 or intercepts.infinite.any():
            return False
    sizes = [(n_cells, len(features)), (choices.n_cases * features.n_labels, len(choices))]
    return all(size <= max(_MOST_WASTE * needed, _SMALL_GRID) for size, needed in sizes)


def _fit_grid(
    features: Crossed, matrix: sparse.csr_array, examples: Examples, options: Options
) -> Fit:
    choices, (n, p), n_labels = examples.choices, matrix.shape, features.n_labels
    refuse_oversized(n, p, n_labels)
    penalty = Penalty.elastic_net(p, options.C, options.l1_ratio)
    design = Dense(matrix.toarray()) if matrix.nnz > n * p / 2 else Sparse(matrix)
    binary = n_labels == 2 and features.some is None
    if binary:
        # The optimum is -b / 2 and b / 2, whose squares add up to half the square of b.
        family = Binary(examples.target.astype(np.uint8), examples.weight)
        likelihood = Likelihood(design, family)
        penalty = replace(penalty, ridge=penalty.ridge / 2)
    else:
        ruled_out = None if choices.allowed is None else choices.table(np.zeros(len(choices)))
        classes = Multinomial(examples.target, examples.weight, n_labels)
        likelihood = Likelihood(design, classes, ruled_out)
    likelihood.design.compiled = likelihood.compiled
    held = np.zeros(likelihood.shape, bool)
    held[-1] = not options.fit_intercept
    if options.observed_only:
        held[:-1] = ~features.pairs.toarray()
    objective = Objective(likelihood, penalty, ~held if held.any() else None)
    solution = _solve(objective, options, lambda: features.vocabulary.names, examples.place)
    coef = solution.coef * [-0.5, 0.5] if binary else solution.coef
    flat = coef[:-1].ravel() if features.some is None else coef[features.owners()]
    return Fit(flat, coef[-1].copy(), solution)


def _fit_flat(
    design: Design, names: Callable[[], Sequence[str]], examples: Examples, options: Options
) -> Fit:
    """Fit a design whose first columns are the labels' intercepts, if it has any."""
    labels = examples.choices.labels
    first = len(labels) if options.fit_intercept else 0
    intercepts = study_intercepts(examples) if first else Intercepts(*np.zeros((2, 0), bool))
    factors, free = np.ones(design.shape[1]), np.ones((design.shape[1] + 1, 1), bool)
    factors[:first], free[-1] = 0.0, False
    penalty = Penalty.elastic_net(design.shape[1], options.C, options.l1_ratio, factors)
    if penalised := np.isfinite(options.C):
        faint = _FAINT_RIDGE * min(
            1 / options.C, 1 if examples.weight is None else examples.weight.min()
        )
        penalty.ridge[:first, 0] = np.where(intercepts.infinite, 1 / options.C, faint)
    objective = Objective(Likelihood(design, examples.choice_family()), penalty, free)
    # Scores cannot settle while all intercepts can shift together. Where only the objective has
    # to, none is held, since that would leave a direction in which progress is slow.
    if intercepts.infinite.any() or Accuracy.of(objective, 1.0).wanted_score < np.inf:
        objective = objective.holding(np.pad(intercepts.anchors, (0, len(free) - first))[:, None])
    solution = _solve(
        objective,
        options,
        lambda: [*(f"intercept[{label}]" for label in labels[:first]), *names()],
        alternative_place(examples.choices, examples.place),
    )
    if penalised and intercepts.infinite.any():
        _warn_of_infinite(examples.classes[intercepts.infinite].tolist())
        solution = replace(solution, stop="separated")
    intercept = solution.coef[:first, 0] if first else np.zeros(len(labels))
    return Fit(solution.coef[first:-1, 0], intercept - intercept.mean(), solution)


def _warn_of_infinite(labels: list[Any]) -> None:
    warn(
        f"Separation: {listing(map(repr, labels), len(labels))} only win or only lose against "
        "the other candidates, so their best intercepts are infinite. Those intercepts were "
        "given the weights' prior instead. Use fit_intercept=False.",
        SeparationWarning,
    )


def _solve(
    objective: Objective, options: Options, names: Callable[[], Sequence[str]], place: Place
) -> Solution:
    try:
        outcome = solve(objective, options.settings)
    except NegativeFeatureError as error:
        raise ValueError(error.describe(names(), place(error.row))) from None
    warn_about(outcome, names, "Use a finite C.")
    return outcome.solution

"""Unpenalised columns that are combinations of the columns before them."""

from functools import partial

import numpy as np
from scipy.linalg import lapack

from maxlogit.arrays import Array
from maxlogit.objective.curvature import Curvature
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective
from maxlogit.objective.sampling import draw_rows

MOST_FACTORISED_COLUMNS = 4000
"""With more unpenalised columns, only empty and proportional ones are found."""

# A Gram matrix squares the conditioning, so it only nominates columns; the data decide.
_DAMPING = 1e-11
_NOMINATED_BELOW = 1e-9
# The tolerance of R's `lm`, here on standardised columns.
_DEPENDENT_BELOW = 1e-7
_COLUMNS_PER_PASS = 16


def dependent_columns(objective: Objective) -> dict[int, list[int]]:
    """Map each dependent column to the earlier ones that it is made of; p is the intercept."""
    likelihood, movable = objective.likelihood, objective.movable
    p = objective.shape[0] - 1
    # A column that only some classes use cannot stand in for another.
    used_alike = (movable == movable.any(axis=0)).all(axis=1) & movable.any(axis=1)
    checked = objective.penalty.unpenalised & used_alike
    for bound in (objective.penalty.lower, objective.penalty.upper):
        if bound is not None:
            checked &= np.isinf(bound[:, 0])
    columns = np.flatnonzero(checked[:-1])
    if not len(columns):
        return {}
    probe = likelihood.unlabelled(None if len(columns) == p else columns)
    if len(columns) > MOST_FACTORISED_COLUMNS:
        found = _proportional(probe)
    else:
        found = {} if _sample_has_full_rank(probe, checked[-1]) else _exactly(probe, checked[-1])
    numbers = [*columns.tolist(), p]
    return {numbers[j]: [numbers[i] for i in parts] for j, parts in found.items()}


def _at_zero(probe: Likelihood) -> Curvature:
    return probe.curvature(probe.zero_scores())


def _sample_has_full_rank(probe: Likelihood, intercept: bool) -> bool:
    if probe.at_hand is not probe:
        sample = probe.fewest
        return sample is not probe and not _nominate(_at_zero(sample), intercept)[0].size
    size, weight = 2 * probe.shape[0] + 200, probe.family.weight
    if probe.n_rows < 10 * size or not probe.family.independent_rows:
        return False
    rng = np.random.default_rng(0)
    if weight is None:
        rows = np.unique(rng.integers(probe.n_rows, size=size))
    else:
        rows = draw_rows((weight > 0).astype(np.float64), size, rng, probe.compiled)[0]
    return not _nominate(_at_zero(probe.rows(rows)), intercept)[0].size


def _nominate(curvature: Curvature, intercept: bool) -> tuple[Array, Array, Array]:
    """Return suspect columns, their would-be null vectors, and those in standardised units."""
    width = curvature.likelihood.shape[0]
    total, mean, squares = (moment[..., 0] for moment in curvature.moments())
    centre = mean if intercept else np.zeros(width - 1)
    order = np.arange(-1 if intercept else 0, width - 1) % width
    gram = curvature.hessian(centre)[np.ix_(order, order)]
    # Variation that is mere rounding of a column's values must not be scaled up into signal.
    rounding = 1e-14 * np.append(squares + total * mean**2, 0.0)[order]
    scale = np.maximum(gram.diagonal(), np.maximum(rounding, 1e-290)) ** -0.5
    gram *= scale
    gram *= scale[:, None]
    if not np.isfinite(gram).all():  # The solver reports this.
        return order[:0], np.zeros((width, 0)), np.zeros((width, 0))
    for damping in _DAMPING * 10.0 ** np.arange(13):
        factor, failed = lapack.dpotrf(gram + damping * np.eye(len(gram)))
        if not failed:
            break
    inverse = lapack.dtrtri(factor)[0]
    lengths = np.linalg.norm(inverse, axis=0)
    suspects = np.flatnonzero(lengths**-2.0 < max(_NOMINATED_BELOW, 3 * damping))
    standardised, vectors = np.zeros((2, width, len(suspects)))
    standardised[order] = inverse[:, suspects] / lengths[suspects]
    vectors[order] = standardised[order] * scale[:, None]
    vectors[-1] -= centre @ vectors[:-1]
    standardised[-1] = vectors[-1] * np.sqrt(total)
    return order[suspects], vectors, standardised


def _exactly(probe: Likelihood, intercept: bool) -> dict[int, list[int]]:
    suspects, vectors, standardised = _nominate(_at_zero(probe), intercept)
    if not len(suspects):
        return {}
    found = {}
    for i in np.flatnonzero(probe.fold(partial(_squared_lengths, vectors)) < _DEPENDENT_BELOW**2):
        parts = np.flatnonzero(np.abs(standardised[:, i]) > 1e-4)
        found[int(suspects[i])] = [j for j in parts.tolist() if j != suspects[i]]
    return found


def _squared_lengths(vectors: Array, probe: Likelihood) -> Array:
    curvature = _at_zero(probe)
    mass = np.maximum(curvature.diagonal, 1e-290)
    lengths = []
    for first in range(0, vectors.shape[1], _COLUMNS_PER_PASS):
        batch = np.ascontiguousarray(vectors[:, first : first + _COLUMNS_PER_PASS])
        left = probe.family.curve(curvature.state, probe.scores(batch))
        lengths.append((left**2 / mass).sum(axis=0))
    return np.concatenate(lengths)


def _fingerprints(probe: Likelihood) -> Array:
    noise = np.random.default_rng(0).standard_normal((probe.n_rows, 3))
    return probe.totals(probe.family.curve(_at_zero(probe).state, noise))[:-1]


def _proportional(probe: Likelihood) -> dict[int, list[int]]:
    """Compare columns by their products with random vectors."""
    prints = probe.fold(_fingerprints)
    found: dict[int, list[int]] = {int(j): [] for j in np.flatnonzero(prints[:, 0] == 0)}
    filled = np.flatnonzero(prints[:, 0])
    ratios = (prints[filled, 1:] / prints[filled, :1]).astype(np.float32)
    _, firsts, groups = np.unique(ratios, axis=0, return_index=True, return_inverse=True)
    for j, first in zip(filled.tolist(), filled[firsts[groups]].tolist(), strict=True):
        if j != first:
            found[j] = [first]
    return dict(sorted(found.items()))

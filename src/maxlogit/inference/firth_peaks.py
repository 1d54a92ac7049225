"""The highest peak of Firth's penalised likelihood, which can have several.

A row far from the others adds much information while its outcome is in doubt, and none once it is
predicted well. So each such row can hold the fit in a peak of its own. The search goes from peak
to peak, each time letting go of one far row or catching another.
"""

from bisect import insort
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.cases import Cases, per_case
from maxlogit.inference.firth import Jeffreys, minimise_penalised
from maxlogit.inference.information import project
from maxlogit.objective.families import Binary, Multinomial
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.descent import Solution
from maxlogit.solvers.method import Settings
from maxlogit.solvers.minimise import minimise

# A row is far if its scores have more variance. Below 2 a binary objective is convex, and a row
# that holds the fit alone has 4 or more.
_FAR_VARIANCE = 3.0
_HOLDING_COUNT = 0.3
_ROWS_TRIED = 3
# In nats below the best: the peaks that are searched from, and the starts that are climbed from.
_NEAR_PEAK, _NEAR_START = 2.0, 10.0
# Two peaks closer than this in height are the same one.
_DISTINCT = 1e-6
# Rows times coefficients squared, over all further starts: about a second's work.
_SEARCH_PRODUCTS = 1e9
_FEWEST_STARTS, _MOST_STARTS, _MOST_STEPS = 2, 60, 80
# A pseudo-count that keeps a fit finite, yet is too small for an outlier to lever.
_TRACE = 1e-7


def fit_firth(objective: Objective, settings: Settings) -> tuple[Objective, Solution]:
    """Return the penalised objective and the lowest minimum found."""
    plain, n_free = objective.likelihood, int(objective.movable.sum())
    jeffreys = Jeffreys(plain, objective.movable)
    penalised = replace(objective, likelihood=jeffreys)
    first = _fit_with_counts(objective, jeffreys.counts(plain.zero_scores(), jeffreys.at_even_odds))
    best = minimise_penalised(penalised, settings, penalised.evaluate(first))
    affordable = _FEWEST_STARTS + int(_SEARCH_PRODUCTS / (plain.n_rows * n_free**2 + 1))
    left, settings = min(affordable, _MOST_STARTS), replace(settings, max_iter=_MOST_STEPS)
    values, waiting = [best.point.value], [best]
    while left and waiting and waiting[0].point.value < best.point.value + _NEAR_PEAK:
        starts = _other_starts(objective, jeffreys, waiting.pop(0), all_at_once=len(values) == 1)
        for start in islice(starts, left):
            left, point = left - 1, penalised.evaluate(start)
            if not point.value < best.point.value + _NEAR_START:
                continue
            new = minimise_penalised(penalised, settings, point)
            if not new.converged:
                continue
            if min(abs(new.point.value - value) for value in values) > _DISTINCT:
                values.append(new.point.value)
                insort(waiting, new, key=lambda peak: peak.point.value)
            if new.point.value < best.point.value - _DISTINCT or not best.converged:
                best = new
    return penalised, best


def _other_starts(
    objective: Objective, jeffreys: Jeffreys, peak: Solution, all_at_once: bool
) -> Iterator[Array]:
    plain, scores = jeffreys.plain, peak.point.scores
    known = jeffreys.information(objective.movable, scores)
    variances = per_case(plain, scores, known.root, Cases.score_variances, scores.shape[1])
    variance = variances.max(axis=1)
    far = np.flatnonzero(~(variance < _FAR_VARIANCE))
    if not len(far) and peak.converged:
        return
    counts, far = jeffreys.counts(scores, known), far[np.argsort(-variance[far])]
    holding = counts[far].sum(axis=1) > _HOLDING_COUNT
    if all_at_once:
        yield _fit_with_counts(objective, np.full_like(counts, _TRACE))
    for row in far[holding][:_ROWS_TRIED]:
        without = counts + _TRACE
        without[row] = _TRACE
        yield _fit_with_counts(objective, without)
    # To bring a row's scores within 1 of even odds gains information, and costs likelihood.
    free = far[~holding]
    sizes = np.maximum(np.abs(scores[free]).max(axis=1), 1.0)
    gains = (np.log1p(variance[free] / 4) - sizes**2 / variance[free]) / 2
    for i in np.argsort(-gains)[:_ROWS_TRIED]:
        if gains[i] > -1 and sizes[i] > 1:
            slopes = project(plain.design.rows(free[[i]]), known.root)[0]
            way = np.linalg.lstsq(slopes, scores[free[i]] * (1 - 1 / sizes[i]))[0]
            yield peak.coef - known.root @ way


def _fit_with_counts(objective: Objective, counts: Array) -> Array:
    """Return the plain fit with pseudo-counts added to each row's outcomes, which is finite."""
    plain = objective.likelihood
    observed, n_scores = plain.family.observed(), plain.shape[1]
    observed = observed if n_scores > 1 else np.hstack([1 - observed, observed])
    counts = counts + plain.family.weighted(observed)
    weight = counts.sum(axis=1)
    shares = counts / weight[:, None]
    family = (
        Multinomial(shares, weight, n_scores)
        if n_scores > 1
        else Binary(shares[:, 1].copy(), weight)
    )
    padded = replace(objective, likelihood=Likelihood(plain.design, family, plain.offset))
    return minimise(padded, Settings()).coef

"""`infer` for a scan, a memory map or Dask: the same table, from sums over blocks of rows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.errors import DependentColumnsWarning, warn
from maxlogit.inference import notes
from maxlogit.inference.block_clusters import cluster_meat
from maxlogit.inference.encoded import Encoded
from maxlogit.inference.estimates import Estimates, statuses
from maxlogit.inference.fitting import null_loss
from maxlogit.inference.information import Information, invert, is_worth_centring
from maxlogit.inference.optimum import Peak, without_dependent
from maxlogit.inference.reading import Options
from maxlogit.inference.record import LeftOut, Setup, Totals
from maxlogit.inference.result import Fit
from maxlogit.inference.robust import independent_meat, sandwich_root, small_sample_factor
from maxlogit.inference.sample import free_coefficients, unpenalised
from maxlogit.models.blocks import as_source
from maxlogit.models.blocks.rows import RowSource
from maxlogit.models.blocks.training import BlockTraining, reread_blocks
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.method import DEFAULT_TOL

# The Hessian is taken again if Newton's step moves some score by more than this.
_SETTLED_SCORE = 1e-6
_MOST_STEPS = 3


def source_for(X: Any, y: Any, options: Options) -> tuple[RowSource, Options] | None:
    """Return the source of blocks that X stands for, if any, and the options as it reads them."""
    if as_source(X) is None or (isinstance(X, np.memmap) and options.cluster is not None):
        return None
    if options.weights is not None and options.frequency is not None:
        raise ValueError("Data in blocks takes weights= or frequency=, not both. Multiply them.")
    weight = options.frequency if options.weights is None else options.weights
    if not isinstance(X, RowSource):
        parts = [X[part] if _names_columns(part) else part for part in (weight, options.offset)]
        source = as_source(X, y, *parts)
        cluster = X[options.cluster] if _names_columns(options.cluster) else options.cluster
    else:
        own = X.roles.get("weight")
        if not isinstance(weight, str | None) or weight != own:
            raise ValueError(
                f"The scan's weight column is {own!r}. Name that column in weights= (sampling "
                "weights) or frequency= (counts), and in scan(..., weight=...)."
            )
        source, cluster = as_source(X, y, None, options.offset), options.cluster
        options = replace(options, offset=X.roles.get("offset"))
    assert source is not None
    return source if cluster is None else source.with_clusters(cluster), options


def _names_columns(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, str)


def infer_from_blocks(model: Any, source: RowSource, setup: Setup, start: Array) -> Fit | None:
    """Return the fit, or None if `start` is not the optimum of these rows."""
    if not model.converged_:
        raise ValueError(
            "The fit did not converge or its data are separated, as its warning said. Standard "
            "errors from blocks need a finite optimum: drop the columns named, or load the data."
        )
    asked = free_coefficients(start.shape, model.fit_intercept, setup.base)
    training = reread_blocks(model, source, counts=setup.frequency is not None)
    with np.errstate(all="ignore"):
        objective, dependent = without_dependent(unpenalised(training.likelihood, asked))
        peak = _peak(objective, start, training, 1000 * max(model.tol, DEFAULT_TOL))
        if peak is None:
            return None
        totals = _totals(training, setup, peak)
        root, totals = _covariance_root(training, setup, peak, totals)
    df = totals.n_clusters and totals.n_clusters - 1
    estimates = Estimates(peak.coef, root, statuses(asked, objective.movable), df)
    left_out = LeftOut(zero_weight=training.n_absent)
    fit = Fit(Encoded(model.encoding_, model.fit_intercept), setup, estimates, totals, left_out)
    if dependent:
        warn(notes.aliasing(fit, dependent), DependentColumnsWarning)
    return fit


def _peak(objective: Objective, coef: Array, training: BlockTraining, slack: float) -> Peak | None:
    """Polish a converged fit by Newton's method, which as a rule takes one pass."""
    likelihood, sample = objective.likelihood, objective.likelihood.fewest
    coef, fitted = objective.masked(coef.copy()), sample.scores(coef)
    for _ in range(_MOST_STEPS):
        point = objective.evaluate(coef)
        if not np.isfinite(point.value + point.gradient.sum()):
            training.refuse_non_finite()
            return None
        curvature = likelihood.curvature(point.scores)
        centre = curvature.centre() * is_worth_centring(likelihood, objective.movable)
        known = invert(curvature.hessian(centre), centre, objective.movable, curvature.product)
        step = known.solve(-point.gradient)
        before, coef = sample.scores(coef), coef + step
        if sample.score_change(before, sample.scores(coef)) <= _SETTLED_SCORE:
            break
    if not sample.score_change(fitted, sample.scores(coef)) <= slack:
        return None
    return Peak(objective, coef, point.value + np.vdot(point.gradient, step) / 2, known)


def _totals(training: BlockTraining, setup: Setup, peak: Peak) -> Totals:
    census = training.likelihood.census
    null = null_loss(peak.objective, lambda: census.class_totals)
    weight = float(census.class_totals.sum())
    n = census.n_rows if setup.frequency is None else round(weight)
    return Totals(n=n, n_rows=census.n_rows, weight=weight, loss=peak.value, null_loss=null)


def _covariance_root(
    training: BlockTraining, setup: Setup, peak: Peak, totals: Totals
) -> tuple[Array, Totals]:
    """Return a root of the covariance, and the totals with their count of clusters."""
    root = peak.information.root
    if setup.cov == "model" or not root.size:
        return root, totals
    if setup.cov == "cluster":
        meat, n_clusters = cluster_meat(training, peak.coef, root)
        totals = replace(totals, n_clusters=n_clusters)
    else:
        meat = training.likelihood.fold(partial(_meat, setup, peak.coef, peak.information))
    if setup.cov in ("HC1", "cluster"):
        meat = meat * small_sample_factor(totals.n, root.shape[2], totals.n_clusters or totals.n)
    return sandwich_root(root, meat), totals


def _meat(setup: Setup, coef: Array, known: Information, block: Likelihood) -> Array:
    counts = None if setup.frequency is None else block.family.weight
    return independent_meat(block, block.scores(coef), known, counts, setup.cov == "HC3")

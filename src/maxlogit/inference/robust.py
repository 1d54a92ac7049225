"""Sandwich covariances: H^-1 (sum of g g' over independent units) H^-1."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.table import Codes
from maxlogit.inference.cases import Cases, add_up_cases
from maxlogit.inference.firth import pseudo_counts
from maxlogit.inference.information import Information
from maxlogit.inference.matched import Matched
from maxlogit.inference.optimum import Optimum
from maxlogit.inference.sample import Sample
from maxlogit.objective.curvature import Curvature
from maxlogit.objective.families import Binary
from maxlogit.objective.likelihood import Likelihood


def robust_root(sample: Sample, optimum: Optimum) -> Array:
    """Return a root of the covariance that the sample's setup names."""
    cov, root = sample.setup.cov, optimum.peak.information.root
    if cov == "model" or not root.size:
        return root
    if cov == "HC3" and isinstance(sample.likelihood.family, Matched):
        raise ValueError("cov='HC3' needs sets with one event each. Use cov='HC1'.")
    likelihood, scores, cases = optimum.plain, optimum.scores, sample.first_rows
    if sample.clusters is not None:
        sums = cluster_sums(likelihood, scores, root, sample.clusters[cases])
        meat = sums.T @ sums
    else:
        counts = None if sample.counts is None else sample.counts[cases]
        meat = independent_meat(likelihood, scores, optimum.peak.information, counts, cov == "HC3")
    if sample.setup.firth:
        meat += _of_pseudo_counts(optimum)
    n, k = sample.count(sample.first_rows), int(optimum.outcome.objective.movable.sum())
    if cov in ("HC1", "cluster"):
        meat *= small_sample_factor(
            n, k, n if sample.clusters is None else sample.clusters.max() + 1
        )
    return sandwich_root(root, meat)


def small_sample_factor(n: int, k: int, n_clusters: int) -> float:
    """Return G / (G - 1) * (n - 1) / (n - k), which for G = n is HC1's n / (n - k)."""
    if n <= k:
        raise ValueError(
            f"Robust errors need more observations ({n}) than coefficients ({k}). Use fewer terms."
        )
    return n_clusters / (n_clusters - 1) * (n - 1) / (n - k)


def sandwich_root(root: Array, meat: Array) -> Array:
    """Return a root of `root meat root'`."""
    if not np.isfinite(meat).all():
        raise ValueError("Some row has a leverage of 1, so HC3 is undefined. Use cov='HC1'.")
    variances, axes = np.linalg.eigh(meat)
    return root @ (axes * np.sqrt(np.maximum(variances, 0.0)))


def _whitened_meat(outer: Array, root: Array, centre: Array) -> Array:
    """Express summed outer products for the columns [X - centre, 1] in the units of `root`."""
    centred = root.copy()
    centred[-1] += np.tensordot(centre, root[:-1], 1)
    flat = centred.swapaxes(0, 1).reshape(len(outer), -1)
    return flat.T @ outer @ flat


def _single_residuals(residual: Array, observed: Array, weight: Array, counts: Array) -> Array:
    """Return residuals whose squares are summed over the observations that a row stands for."""
    if residual.shape[1] > 1:
        return residual / np.sqrt(counts)
    return np.sqrt((residual**2 + weight**2 * observed * (1 - observed)) / counts)


def independent_meat(
    likelihood: Likelihood, scores: Array, known: Information, counts: Array | None, jackknife: bool
) -> Array:
    """Sum the cases' squared gradients. `counts` says how many observations each stands for."""
    family = likelihood.family
    counts = np.ones((likelihood.n_rows, 1)) if counts is None else counts[:, None]
    if isinstance(family, Binary) and known.well_conditioned and not jackknife:
        # A weighted Gram matrix, which factors stored as codes make much quicker.
        residual = family.link(scores, likelihood.compiled)[1]
        weight = family.weighted(np.ones_like(residual))
        squares = _single_residuals(residual, family.observed(), weight, counts) ** 2
        outer = Curvature(likelihood, squares).hessian(known.centre)
        return _whitened_meat(outer, known.root, known.centre)

    def add(cases: Cases, out: Array) -> None:
        own = counts[cases.numbers]
        residual = _single_residuals(cases.residual, cases.observed, cases.weight, own)
        if jackknife:
            residual = cases.inflated(residual, cases.weight / own)
        gradients = cases.gradients(residual)
        out += gradients.T @ gradients

    return add_up_cases(likelihood, scores, known.root, add, (known.root.shape[2],) * 2)


def cluster_sums(likelihood: Likelihood, scores: Array, root: Array, clusters: Array) -> Array:
    """Sum the cases' gradients by their clusters, which are numbered from zero."""
    shape = (int(clusters.max()) + 1, root.shape[2])

    def add(cases: Cases, out: Array) -> None:
        members = Codes(clusters[cases.numbers], len(out), likelihood.design.compiled)
        members.add_totals(cases.gradients(), out)

    return add_up_cases(likelihood, scores, root, add, shape)


def _of_pseudo_counts(optimum: Optimum) -> Array:
    """Count Firth's pseudo-observations too.

    Separated rows have residuals near zero, and alone would claim a precision that is not there.
    """
    root = optimum.peak.information.root

    def add(cases: Cases, out: Array) -> None:
        gradients = cases.outcome_gradients() * np.sqrt(pseudo_counts(cases))[:, :, None]
        gradients = gradients.reshape(-1, len(out))
        out += gradients.T @ gradients

    return add_up_cases(optimum.plain, optimum.scores, root, add, (root.shape[2],) * 2)

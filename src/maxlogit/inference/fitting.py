"""From a sample to a fit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from maxlogit.arrays import Array
from maxlogit.design.dense import Dense
from maxlogit.errors import DependentColumnsWarning, SeparationWarning, warn
from maxlogit.inference import notes
from maxlogit.inference.estimates import Estimates
from maxlogit.inference.optimum import (
    SETTINGS,
    Optimum,
    firth_outcome,
    optimum_of,
    plain_outcome,
)
from maxlogit.inference.record import Totals
from maxlogit.inference.result import Fit
from maxlogit.inference.robust import robust_root
from maxlogit.inference.sample import Sample, unpenalised
from maxlogit.kernels import pool
from maxlogit.models.diagnostics import warn_if_short
from maxlogit.objective.choice import Choice
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.penalised import Objective
from maxlogit.solvers.checked import Outcome
from maxlogit.solvers.minimise import minimise
from maxlogit.solvers.starts import class_totals


def fit_sample(sample: Sample, firth: bool | str = False, outcome: Outcome | None = None) -> Fit:
    """Fit without a warning. `outcome` is the plain fit, if the caller has it already."""
    if not (isinstance(firth, bool | np.bool_) or firth == "auto"):
        raise ValueError(f"firth is {firth!r}; use True, False or 'auto'.")
    if not sample.objective.movable.any():
        raise ValueError("The formula leaves no coefficient to estimate. Add a term.")
    with pool.threads(), np.errstate(all="ignore"):
        if outcome is None and (firth == "auto" or not firth):
            outcome = plain_outcome(sample.objective)
        separation = outcome and outcome.separation
        if outcome is None or (firth and separation):
            sample = _for_firth(sample)
            outcome = firth_outcome(sample.objective)
        optimum = optimum_of(outcome, sample.objective.movable)
        totals = _totals(sample, optimum)
        if separation:
            columns = [*separation.columns, *separation.alternatives]
            totals = replace(totals, separating=[sample.inputs.names[j] for j in columns])
        df = totals.n_clusters and totals.n_clusters - 1
        root = robust_root(sample, optimum)
    estimates = Estimates(optimum.coef, root, optimum.status, df, optimum.unseen)
    return Fit(sample.inputs, sample.setup, estimates, totals, sample.left_out, (sample, optimum))


def warn_about(fit: Fit) -> Fit:
    sample, optimum = fit.training("Warnings")
    outcome = optimum.outcome
    for text in notes.numbers_as_text(sample):
        warn(text)
    if outcome.dependent:
        warn(notes.aliasing(fit, outcome.dependent), DependentColumnsWarning)
    if outcome.separation is not None:
        warn(notes.separation(fit), SeparationWarning)
    if not fit.totals.converged:
        warn_if_short(outcome.solution)
    return fit


def _for_firth(sample: Sample) -> Sample:
    """The penalty is worth half an observation, so sampling weights must average one."""
    sample, old = replace(sample, setup=replace(sample.setup, firth=True)), sample.likelihood
    if sample.setup.weights is None or sample.setup.cov == "model":
        return sample
    assert old.family.weight is not None
    family = old.family.reweighted(np.array(sample.count() / old.family.weight.sum()))
    return replace(sample, likelihood=Likelihood(old.design, family, old.offset))


def _totals(sample: Sample, optimum: Optimum) -> Totals:
    likelihood, firth = sample.likelihood, sample.setup.firth
    family, cases = likelihood.family, sample.first_rows
    n_cases = len(family.target[cases])
    totals = Totals(
        n=sample.count(),
        n_rows=likelihood.n_rows,
        weight=float(n_cases if family.weight is None else family.weight[cases].sum()),
        loss=float(family.link(optimum.scores, False)[0] if firth else optimum.peak.value),
        null_loss=null_loss(sample.objective, lambda: class_totals(family)),
        log_det=optimum.peak.information.log_det if firth else None,
        n_clusters=None if sample.clusters is None else int(sample.clusters.max()) + 1,
        converged=optimum.peak.converged,
        n_separated=optimum.n_separated,
    )
    if isinstance(family, Choice):
        n_events = sample.count(np.flatnonzero(family.target))
        return replace(totals, n_sets=n_cases, n_groups=sample.count(cases), n_events=n_events)
    if sample.trials is None or family.weight is None:
        return totals
    trials, share = sample.trials, family.target
    binomials = -np.log1p(trials) - special.betaln(1 + trials * share, 1 + trials * (1 - share))
    return replace(
        totals,
        saturated_loss=float(family.weight @ (special.entr(share) + special.entr(1 - share))),
        log_binomials=float(family.weight / trials @ binomials),
    )


def null_loss(objective: Objective, class_totals: Callable[[], Array]) -> float:
    """Return the loss with only the model's intercepts and offset."""
    likelihood, intercepts = objective.likelihood, objective.movable[-1:]
    if intercepts.any() and likelihood.at_hand.offset is None:
        totals = class_totals()
        return float(-special.xlogy(totals, totals / totals.sum()).sum())
    bare = unpenalised(likelihood.mapped(_without_columns), intercepts)
    if intercepts.any():
        return minimise(bare, SETTINGS).point.value
    return bare.evaluate(np.zeros(bare.shape)).value


def _without_columns(block: Likelihood) -> Likelihood:
    return Likelihood(Dense(np.empty((block.n_rows, 0))), block.family, block.offset)

"""Fitting a table without a penalty, for odds ratios and their errors."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from maxlogit.inference.encoded import Encoded
from maxlogit.inference.fitting import fit_sample
from maxlogit.inference.formula import Formula
from maxlogit.inference.optimum import SETTINGS
from maxlogit.inference.reading import Options, read_sample
from maxlogit.inference.sample import Sample
from maxlogit.kernels import pool
from maxlogit.models.diagnostics import warn_if_short
from maxlogit.models.encoding_learning import learn_encoding
from maxlogit.models.options import read_settings
from maxlogit.objective.likelihood import Likelihood
from maxlogit.solvers.checked import Outcome, solve
from maxlogit.workflow.bundle import Bundle, Fitted
from maxlogit.workflow.fitting.choice import INFERENCE_ONLY
from maxlogit.workflow.fitting.sample import table_classes
from maxlogit.workflow.fitting.table import TrainingTable
from maxlogit.workflow.labels import ClassIndex
from maxlogit.workflow.options import SOLVER_OPTIONS, ModelOptions, check_threshold

_SOLVER_OPTIONS = (*SOLVER_OPTIONS, "learning_rate")
_OTHER_OPTIONS = ("event", "missing", "threshold", "no_intercept", "C", "memory")


def fit_inference(
    table: TrainingTable, options: ModelOptions, reason: str, imputes: bool
) -> Fitted:
    """Fit by maximum likelihood or, if that has no finite optimum, by Firth's method."""
    options.allow_only((*INFERENCE_ONLY, *_SOLVER_OPTIONS, *_OTHER_OPTIONS), "a logit model")
    columns = table.columns
    if options.firth:
        options.refuse((*_SOLVER_OPTIONS, "C"), "Firth's fit")
    if columns.group is not None:
        options.refuse(("firth", "threshold", "no_intercept"), "a conditional logit")
    if imputes and (columns.formula or columns.group):
        raise ValueError("--missing indicator does not apply with --formula or --group.")
    # Whoever asks for no penalty or for a solver wants to see the plain fit, finite or not.
    plain = columns.group or options.given((*_SOLVER_OPTIONS, "C"))
    with pool.threads():
        sample = _read(table, options, imputes)
        if sample.setup.cov != "model":
            options.refuse(["profile"], "a fit with robust errors. Give --cov model")
        check_threshold(options.threshold, len(sample.setup.classes))
        fit = fit_sample(sample, options.firth or (not plain and "auto"), _solved(sample, options))
    fit.threshold = None if options.threshold is None else float(options.threshold)
    if fit.separated and fit.firth:
        reason = "the data are separated, so the plain maximum-likelihood fit does not exist"
    facts = {"reason": reason, "notes": table.notes}
    training = _as_arrays(table, sample) if imputes else table.frame
    return Fitted(Bundle(fit, table.schema, facts), training, table.subjects)


def _as_arrays(table: TrainingTable, sample: Sample) -> dict[str, Any]:
    """Return the data as a report takes it for a fit that has no formula."""
    family, classes = sample.likelihood.family, np.array(sample.setup.classes)
    given = {
        "X": table.frame.select(table.features),
        "y": classes[family.target],
        "sample_weight": family.weight,
        "offset": table.amounts(table.columns.offset),
        "groups": sample.clusters,
    }
    return {name: values for name, values in given.items() if values is not None}


def _read(table: TrainingTable, options: ModelOptions, imputes: bool) -> Sample:
    columns = table.columns
    given = columns.given(("weights", "frequency", "offset", "cluster", "group"))
    settings = Options(**given, **options.given(["cov"]), **_named_classes(table, options))
    if columns.formula is not None:
        options.refuse(["no_intercept"], "a formula. Write 0 + before its terms")
        return read_sample(columns.formula, table.frame, settings)
    target, intercept = table.schema.target or "", not options.no_intercept
    if not imputes:
        formula = replace(Formula.of_columns(target, table.features), intercept=intercept)
        return read_sample(formula, table.frame, settings)
    # A formula would drop incomplete rows, so it reads only the response, and an encoding the rest.
    sample = read_sample(Formula.of_columns(target, []), table.frame, settings)
    family, offset = sample.likelihood.family, sample.likelihood.offset
    encoding, design = learn_encoding(
        table.frame.select(table.features),
        weight_of=lambda _: family.weight,
        unpenalised=lambda inputs: np.ones(inputs.n_inputs, bool),
        intercept=intercept,
        allows_missing=True,
    )
    inputs = Encoded(encoding, intercept)
    return replace(sample, inputs=inputs, likelihood=Likelihood(design, family, offset))


def _named_classes(table: TrainingTable, options: ModelOptions) -> dict[str, Any]:
    """Return the event and the base as the labels that the user's words stand for."""
    given = options.given(("event", "base"))
    if table.schema.target is None:  # the response is computed: true or false, or a number
        return {name: _truth_or_number(text) for name, text in given.items()}
    classes = table_classes(table)[0]
    index, labels = ClassIndex(classes), classes.tolist()
    return {name: labels[index.named_by(f"--{name}", text)] for name, text in given.items()}


def _truth_or_number(text: str) -> Any:
    truth = {"true": 1, "false": 0}.get(text.lower(), text)
    return int(text) if text.removeprefix("-").isdecimal() else truth


def _solved(sample: Sample, options: ModelOptions) -> Outcome | None:
    """Run the solver that the user set up, if they did."""
    if not (given := options.given(_SOLVER_OPTIONS)):
        return None
    defaults = {"solver": "auto", "tol": SETTINGS.tol, "max_iter": None}
    outcome = solve(sample.objective, read_settings(SimpleNamespace(**defaults | given)))
    if outcome.separation is None:
        warn_if_short(outcome.solution)
    return outcome

"""Fitting a file that would not fit in memory: the same model, from passes over its blocks."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.files.tables.names import quoted
from maxlogit.models.fitting import LinearFit
from maxlogit.workflow.bundle import Bundle, Fitted
from maxlogit.workflow.fitting import choice, estimators
from maxlogit.workflow.fitting.sample import Outcome, with_event
from maxlogit.workflow.fitting.scanning import PreparedScan
from maxlogit.workflow.fitting.table import dropped_note, roles_of
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.labels import ClassIndex
from maxlogit.workflow.options import SOLVER_OPTIONS, ColumnOptions, ModelOptions, check_threshold

_NEED_THE_ROWS = ("formula", "text", "group", "firth", "profile", "cv", "rule", "scoring")
_MODEL_OPTIONS = (
    *(*SOLVER_OPTIONS, "learning_rate", "memory", "event", "missing", "threshold", "no_intercept"),
    *("base", "cov", "C", "l1_ratio", "standardize", "class_weight"),
)


def fit_streamed(
    file: DataFile, columns: ColumnOptions, options: ModelOptions, budget: int
) -> Fitted:
    """`columns` are resolved, or empty for a LIBSVM file."""
    subject = f"{file.name}, which is streamed since it needs more than {budget / 2**20:,.0f} MiB"
    for given in (columns, options):
        given.refuse(_NEED_THE_ROWS, f"{subject}. Leave it out, or raise --memory")
    options.allow_only(_MODEL_OPTIONS, subject)
    if columns.weights and columns.frequency:
        raise ValueError(f"--weights and --frequency cannot both apply to {subject}.")
    notes: list[str] = []
    scan = _scan(file, columns, budget, notes)
    label = (
        f"The target {quoted(columns.target)}" if columns.target else f"The label in {file.name}"
    )
    classes, shape = scan.survey(label, "Check that it holds labels.")
    event = options.event
    if len(classes) == 2 and options.base is not None and event is None:
        event = str(classes[1 - ClassIndex(classes).named_by("--base", options.base)])
    outcome = with_event(classes, np.arange(len(classes)), event)
    check_threshold(options.threshold, len(classes))
    scan.two_classes = outcome.classes if len(classes) == 2 else None
    chosen = choice.choose_model(shape if columns.target else None, len(classes), columns, options)
    imputes = choice.imputes(shape, options.missing, chosen.infers)
    if imputes:
        notes += choice.imputation_notes(shape)
    elif shape.n_incomplete and options.missing != "error":
        scan.drops_incomplete = True
        notes.append(dropped_note(shape.n_incomplete, shape.missing))
    options = replace(options, standardize=options.standardize or chosen.standardize)
    settings = estimators.linear_settings(options, imputes)
    if chosen.infers:
        model, facts = _inferred(scan, settings, columns, options, outcome), dict[str, Any]()
    else:
        for given in (columns, options):
            given.refuse(
                choice.INFERENCE_ONLY, f"a penalised model, chosen because {chosen.reason}"
            )
        if options.C is None:
            notes.append("C is 1, since cross-validation needs the rows in memory. --C sets it.")
        model, facts = _penalised(scan, settings, options, outcome)
    notes.append(f"Streamed the file in {scan.passes} passes, to stay within the memory.")
    facts |= {"reason": chosen.reason, "notes": notes}
    return Fitted(Bundle(model, scan.final_schema(), facts))


def _scan(file: DataFile, columns: ColumnOptions, budget: int, notes: list[str]) -> PreparedScan:
    def passing(number: int, share: float) -> None:
        file.begin(f"Pass {number}", lambda: share)

    clusters = columns.given(["cluster"]).values()  # only the errors read them
    return PreparedScan(
        [file],
        roles_of(replace(columns, cluster=None, drop=(*columns.drop, *clusters))),
        file.table_options,
        weight=columns.weights or columns.frequency,
        offset=[columns.offset] if columns.offset else (),
        budget=budget,
        tell=notes.append,
        progress=passing,
    )


def _inferred(
    scan: PreparedScan,
    settings: dict[str, Any],
    columns: ColumnOptions,
    options: ModelOptions,
    outcome: Outcome,
) -> Any:
    from maxlogit.inference.arrays import infer

    threshold = settings.pop("threshold", None)
    settings["C"] = math.inf
    model = LinearFit(**settings).fit(scan)
    if not model.converged_:
        raise ValueError(
            "The plain fit reached no finite optimum, and Firth's needs the rows in memory. "
            "Give a penalty with --C, or raise --memory."
        )
    given = columns.given(("weights", "frequency", "cluster")) | options.given(["cov"])
    labels = outcome.classes.tolist()
    if len(labels) > 2 and options.base is not None:
        given["base"] = labels[ClassIndex(outcome.classes).named_by("--base", options.base)]
    fit = infer(model, scan, **given)
    fit.setup = replace(fit.setup, classes=labels, event_reason=outcome.event_reason or "")
    fit.threshold = threshold
    return fit


def _penalised(
    scan: PreparedScan, settings: dict[str, Any], options: ModelOptions, outcome: Outcome
) -> tuple[Any, dict[str, Any]]:
    model, classes = LinearFit(**settings), outcome.classes
    estimators.weigh_classes(model, options.class_weight, classes, estimators.stand_ins(classes))
    model.fit(scan)
    index, loglik, n_rows = ClassIndex(model.classes_), 0.0, 0
    for rows in scan.blocks():
        codes: Array = index.numbers(rows.y)
        loglik += estimators.log_likelihood(model, rows.X, codes, rows.weight, rows.offset)
        n_rows += len(rows) if rows.weight is None else int(np.count_nonzero(rows.weight))
    facts = {"n_rows": n_rows, "loglik": loglik, "event_reason": outcome.event_reason or ""}
    return estimators.with_classes(model, classes, options.class_weight), facts

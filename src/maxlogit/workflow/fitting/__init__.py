"""From a file of any kind to a fitted model."""

import os
from dataclasses import replace

from maxlogit.workflow.bundle import Fitted
from maxlogit.workflow.fitting import choice, estimators, sample
from maxlogit.workflow.fitting.table import TrainingTable, read_training_table, resolve_columns
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.options import ColumnOptions, ModelOptions

_TEXT_COLUMNS = ("text", "target", "drop", "weights", "frequency", "exact_labels")
_TEXT_MODEL = "a model of text, which reads no other column"
_SURELY_FITS = 2**22  # bytes of a file, however well it is compressed


def fit_file(file: DataFile, columns: ColumnOptions, options: ModelOptions) -> Fitted:
    """Choose a model by the file and the options, and fit it. No option goes unheeded."""
    choice.check_missing_rule(options.missing)
    file.begin("Reading", file.share_read)
    if file.holds_table(named_columns=bool(columns.given())):
        return _fit_table(file, columns, options)
    subject = file.describe(file.format)
    columns.allow_only((), subject)
    options.refuse(["missing"], subject)
    if file.format == "libsvm":
        if streamed := _streamed(file, columns, options):
            return streamed
        rows = sample.libsvm_sample(file, options.event)
        file.begin("Fitting")
        chosen = choice.choose_model(None, len(rows.outcome.classes), columns, options)
        return estimators.fit_linear(rows, options, chosen.reason)
    if file.format == "events":
        events = sample.event_sample(file, options.event)
        file.begin("Fitting")
        return estimators.fit_maxent(events, options)
    if file.format == "conllu":
        from maxlogit.workflow.tagging import fit_tagger

        return fit_tagger(file, options)
    raise ValueError(f"{file.name} has no tags to learn from. Give a CoNLL-U file.")


def _fit_table(file: DataFile, columns: ColumnOptions, options: ModelOptions) -> Fitted:
    if columns.formula is not None:
        columns.refuse(("target", "text"), "a formula, which names its own columns")
        if asker := choice.penalty_asked_by(options):
            raise ValueError(f"{asker} does not apply to a formula, which gets no penalty.")
    if columns.text is not None:
        columns.allow_only(_TEXT_COLUMNS, _TEXT_MODEL)
    columns = resolve_columns(file, columns)
    fitted = None if columns.text else _streamed(file, columns, options)
    if fitted is None:
        table = read_training_table(file, columns, refuse_gaps=options.missing == "error")
        file.begin("Fitting")
        fitted = _fit_loaded(table, options)
    fitted.bundle.facts.update(columns.given(("weights", "frequency", "offset")))
    return fitted


def _streamed(file: DataFile, columns: ColumnOptions, options: ModelOptions) -> Fitted | None:
    """Return None if the file fits in memory."""
    if options.memory is None and os.path.getsize(file.path) < _SURELY_FITS:
        return None
    from maxlogit.files.scanning.budget import default_budget, fits_in_memory, parse_size

    budget = default_budget() if options.memory is None else parse_size(options.memory)
    if fits_in_memory([file], budget, file.options.format):
        return None
    from maxlogit.workflow.fitting.streaming import fit_streamed

    return fit_streamed(file, columns, options, budget)


def _fit_loaded(table: TrainingTable, options: ModelOptions) -> Fitted:
    columns = table.columns
    if columns.text is not None:
        columns.allow_only(_TEXT_COLUMNS, _TEXT_MODEL)
        return estimators.fit_text(sample.table_sample(table, options.event), options, columns.text)
    shape = table.shape()
    n_classes = 2 if columns.formula else len(sample.table_classes(table)[0])
    chosen = choice.choose_model(shape, n_classes, columns, options)
    rule = options.missing or ("drop" if columns.formula or columns.group else None)
    if imputes := choice.imputes(shape, rule, chosen.infers):
        table = replace(table, notes=table.notes + choice.imputation_notes(shape))
    if chosen.infers:
        from maxlogit.workflow.fitting.inferring import fit_inference

        return fit_inference(table, options, chosen.reason, imputes)
    columns.refuse(choice.INFERENCE_ONLY, f"a penalised model, chosen because {chosen.reason}")
    table = table if imputes else table.without_missing(table.features)
    options = replace(options, standardize=options.standardize or chosen.standardize)
    rows = sample.table_sample(table, options.event)
    return estimators.fit_linear(rows, options, chosen.reason, imputes)

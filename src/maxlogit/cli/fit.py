"""`maxlogit fit`."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from maxlogit.cli import flags, terminal
from maxlogit.cli.flags import COLUMNS, column, gather, option
from maxlogit.cli.progress import progress
from maxlogit.workflow.options import ColumnOptions, FileOptions, ModelOptions

_MODEL = "The model"
_INFERENCE = "Odds ratios (a table's default: no penalty)"
_PENALTY = "Penalties (for prediction)"
_MAXENT = "Event and CoNLL-U files"
_SOLVER = "The solver"


def _value(panel: str, metavar: str, help: str, *names: str) -> Any:
    return option(help, *names, panel=panel, metavar=metavar)


def fit(
    context: typer.Context,
    data: flags.Data,
    model: Annotated[
        str | None, option("Save the model here.", "--model", "-o", metavar="FILE")
    ] = None,
    report: Annotated[str | None, option("Write an HTML report here.", metavar="FILE")] = None,
    as_json: flags.Json = False,
    target: flags.Target = None,
    formula: Annotated[
        str | None, _value(COLUMNS, "TEXT", "Such as 'low ~ age + C(race)', in place of --target.")
    ] = None,
    text: Annotated[str | None, column("Predict from this free text.", COLUMNS)] = None,
    drop: flags.Drop = None,
    keep: flags.Keep = None,
    categorical: flags.Categorical = None,
    exact_labels: flags.ExactLabels = False,
    weights: flags.Weights = None,
    frequency: Annotated[str | None, column("How many cases a row stands for.", COLUMNS)] = None,
    offset: Annotated[str | None, column("Added to the log-odds.", COLUMNS)] = None,
    event: Annotated[str | None, _value(_MODEL, "LABEL", "Which of two classes to model.")] = None,
    missing: Annotated[str | None, _value(_MODEL, "RULE", "drop, indicator or error.")] = None,
    threshold: Annotated[
        str | None, _value(_MODEL, "P", "A probability, or f1, accuracy or balanced_accuracy.")
    ] = None,
    no_intercept: Annotated[bool, option("Fit none.", "--no-intercept", panel=_MODEL)] = False,
    firth: Annotated[
        bool, option("Use Firth's fit even without separation.", "--firth", panel=_INFERENCE)
    ] = False,
    profile: Annotated[
        bool, option("Give profile-likelihood intervals.", "--profile", panel=_INFERENCE)
    ] = False,
    base: Annotated[
        str | None, _value(_INFERENCE, "LABEL", "The class that others are compared with.")
    ] = None,
    cov: Annotated[
        str | None, _value(_INFERENCE, "NAME", "Errors: model, HC0, HC1 or HC3.")
    ] = None,
    cluster: Annotated[str | None, column("Cluster the errors by this.", _INFERENCE)] = None,
    group: Annotated[str | None, column("The sets of a conditional logit.", _INFERENCE)] = None,
    C: Annotated[
        float | None,
        _value(_PENALTY, "X", "The inverse of its strength; inf for none.", "--C", "-C"),
    ] = None,
    l1_ratio: Annotated[float | None, _value(_PENALTY, "X", "0 is ridge and 1 is lasso.")] = None,
    cv: Annotated[int | None, _value(_PENALTY, "N", "Choose C by this many folds.")] = None,
    rule: Annotated[
        str | None, _value(_PENALTY, "NAME", "min, or 1se for a simpler model.")
    ] = None,
    scoring: Annotated[
        str | None, _value(_PENALTY, "NAME", "What the folds judge, such as roc_auc.")
    ] = None,
    standardize: Annotated[
        bool, option("Penalise as if columns had unit variance.", "--standardize", panel=_PENALTY)
    ] = False,
    class_weight: Annotated[
        str | None, _value(_PENALTY, "TEXT", "balanced, or such as yes=5,no=1.")
    ] = None,
    cutoff: Annotated[int | None, _value(_MAXENT, "N", "Drop features seen less often.")] = None,
    pairs: Annotated[
        str | None, _value(_MAXENT, "NAME", "all or observed pairs of feature and label.")
    ] = None,
    tag_column: Annotated[str | None, _value(_MAXENT, "NAME", "Such as xpos, for upos.")] = None,
    solver: Annotated[
        str | None, _value(_SOLVER, "NAME", "auto, gd, newton, newton-cg, bfgs, lbfgs, gis or iis.")
    ] = None,
    tol: Annotated[float | None, _value(_SOLVER, "X", "The objective's relative accuracy.")] = None,
    max_iter: Annotated[int | None, _value(_SOLVER, "N", "The most iterations.")] = None,
    learning_rate: Annotated[float | None, _value(_SOLVER, "X", "A fixed step for gd.")] = None,
    memory: Annotated[
        str | None, _value(_SOLVER, "SIZE", "Stream a file that needs more, such as 1G.")
    ] = None,
    verbose: Annotated[bool, option("Print the iterations.", "--verbose", panel=_SOLVER)] = False,
    encoding: flags.Encoding = None,
    format: flags.Format = None,
    separator: flags.Separator = None,
    header: flags.Header = None,
    sheet: flags.Sheet = None,
    decimal: flags.Decimal = None,
    date_order: flags.DateOrder = None,
) -> None:
    """Fit a model to a table, or to a LIBSVM, event or CoNLL-U file."""
    with terminal.plain_warnings(), progress() as stage:
        from maxlogit.cli.model_view import model_lines
        from maxlogit.workflow.fitting import fit_file
        from maxlogit.workflow.inputs import DataFile
        from maxlogit.workflow.outputs import check_outputs, write_report

        check_outputs({"--model": model, "--report": report}, [data])
        options = replace(gather(ModelOptions, context), threshold=_number_or_name(threshold))
        file = DataFile(data, gather(FileOptions, context))
        fitted = fit_file(file, gather(ColumnOptions, context), options, stage)
        if model is not None:
            fitted.bundle.save(model)
        if report is not None:
            stage("Writing the report")
            write_report(fitted, file, report, profile)
        stage("Profiling" if profile else "Summing up")
        result = model_lines(fitted.bundle, as_json, profile=profile)
    terminal.show(result)
    if model is not None:
        terminal.tell(f"Saved the model to {model}.")
    elif not as_json:
        terminal.tell("To save the model, add --model FILE.")
    if report is not None:
        terminal.tell(f"Wrote the report to {report}.")


def _number_or_name(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text

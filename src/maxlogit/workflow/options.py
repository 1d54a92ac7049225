"""What a user may say about a file and about a fit. The command line makes a flag of each field."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

SOLVER_OPTIONS = ("solver", "tol", "max_iter", "verbose")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _option(heading: str, value: str | None, help: str, default: Any = None) -> Any:
    """`value` is what the help calls the flag's argument."""
    return field(default=default, metadata={"heading": heading, "metavar": value, "help": help})


_reading = partial(_option, "Reading the file (found from the file if not given)")
_column = partial(_option, "Columns", "COL")
_model = partial(_option, "The model")
_inference = partial(_option, "Odds ratios (a table's default: no penalty)")
_penalty = partial(_option, "Penalties (for prediction)")
_maxent = partial(_option, "Event and CoNLL-U files")
_solver = partial(_option, "The solver")
_race = partial(_option, "The race")


@dataclass(frozen=True, kw_only=True)
class Options:
    """A field at its default was not given. One that was given is used or refused."""

    def given(self, names: Collection[str] | None = None) -> dict[str, Any]:
        return {
            each.name: value
            for each in fields(self)
            if (value := getattr(self, each.name)) is not each.default
            and value != ()
            and (names is None or each.name in names)
        }

    def refuse(self, names: Collection[str], subject: str) -> None:
        for name in self.given(names):
            raise ValueError(f"{flag(name)} does not apply to {subject}.")

    def allow_only(self, names: Collection[str], subject: str) -> None:
        self.refuse(self.given().keys() - set(names), subject)


@dataclass(frozen=True, kw_only=True)
class FileOptions(Options):
    """How a file is written."""

    encoding: str | None = _reading("NAME", "Such as gb18030, if not UTF-8.")
    format: str | None = _reading(
        "NAME", "csv, xlsx, parquet, jsonl, libsvm, events, conllu or tokens."
    )
    separator: str | None = _reading("CHAR", "One character, tab or space.")
    header: bool | None = _reading(None, "Whether names stand above the data.")
    sheet: str | None = _reading("NAME", "A workbook's sheet.")
    decimal: str | None = _reading("CHAR", "The decimal mark: . or ,")
    date_order: str | None = _reading("ORDER", "dmy or mdy.")


@dataclass(frozen=True, kw_only=True)
class ColumnOptions(Options):
    """Which part each column of a table plays."""

    target: str | None = _column("The column to predict, by name or position.")
    formula: str | None = _option(
        "Columns", "TEXT", "Such as 'low ~ age + C(race)', in place of --target."
    )
    text: str | None = _column("Predict from this free text.")
    drop: Sequence[str] = _column("Leave out columns, as in a,b.", ())
    keep: Sequence[str] = _column("Use columns that would be left out, as identifiers are.", ())
    categorical: Sequence[str] = _column("Read columns as categories.", ())
    exact_labels: bool = _option("Columns", None, "Keep apart labels that differ in case.", False)
    weights: str | None = _column("Each row's weight.")
    frequency: str | None = _column("How many cases a row stands for.")
    offset: str | None = _column("Added to the log-odds.")
    cluster: str | None = _inference("COL", "Cluster the errors by this.")
    group: str | None = _inference("COL", "The sets of a conditional logit.")


@dataclass(frozen=True, kw_only=True)
class ModelOptions(Options):
    """Which model to fit, and how."""

    event: str | None = _model("LABEL", "Which of two classes to model.")
    missing: str | None = _model("RULE", "drop, indicator or error.")
    threshold: float | str | None = _model("P", "A probability, f1, accuracy or balanced_accuracy.")
    no_intercept: bool = _model(None, "Fit none.", False)
    base: str | None = _inference("LABEL", "The class that others are compared with.")
    firth: bool = _inference(None, "Use Firth's fit even without separation.", False)
    cov: str | None = _inference("NAME", "Errors: model, HC0, HC1 or HC3.")
    profile: bool = _inference(None, "Give profile-likelihood intervals.", False)
    C: float | None = _penalty("X", "The inverse of its strength; inf for none.")
    l1_ratio: float | None = _penalty("X", "0 is ridge and 1 is lasso.")
    cv: int | None = _penalty("N", "Choose C by this many folds.")
    rule: str | None = _penalty("NAME", "min, or 1se for a simpler model.")
    scoring: str | None = _penalty("NAME", "What the folds judge, such as roc_auc.")
    standardize: bool = _penalty(None, "Penalise as if columns had unit variance.", False)
    class_weight: str | None = _penalty("TEXT", "balanced, or such as yes=5,no=1.")
    cutoff: int | None = _maxent("N", "Drop features seen less often.")
    pairs: str | None = _maxent("NAME", "all or observed pairs of feature and label.")
    tag_column: str | None = _maxent("NAME", "Such as xpos, for upos.")
    solver: str | None = _solver("NAME", "auto, gd, newton, newton-cg, bfgs, lbfgs, gis or iis.")
    tol: float | None = _solver("X", "The objective's relative accuracy.")
    max_iter: int | None = _solver("N", "The most iterations.")
    learning_rate: float | None = _solver("X", "A fixed step for gd.")
    memory: str | None = _solver("SIZE", "Stream a file that needs more, such as 1G.")
    verbose: bool = _solver(None, "Print the iterations.", False)


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(Options):
    """What a user may say when applying a model."""

    threshold: float | None = _option("Options", "P", "Predict the event above this probability.")
    keep: Sequence[str] = _column("Copy columns to the output, in place of identifiers.", ())
    target: str | None = _column("The labels, if the model does not know where.")
    weights: str | None = _column("Each row's weight.")
    text: str | None = _column("The text, if not where it was in training.")
    offset: str | None = _column("The offset, if not where it was in training.")


@dataclass(frozen=True, kw_only=True)
class RaceOptions(Options):
    solvers: str | None = _race("NAMES", "Such as gd,newton; else all six.")
    C: float | None = _race("X", "The ridge penalty, else 1; inf for none.")
    learning_rate: float | None = _race("X", "A fixed step for gd.")
    max_iter: int | None = _race("N", "Each solver's iterations, else 1000.")
    seconds: float | None = _race("X", "Each solver's time, else 5.")


def check_threshold(threshold: float | str | None, n_classes: int) -> None:
    if threshold is None:
        return
    if n_classes != 2:
        raise ValueError(f"--threshold needs two classes, and there are {n_classes:,}.")
    if not (isinstance(threshold, str) or 0 <= threshold <= 1):
        raise ValueError(f"--threshold is {threshold:g}, but must lie between 0 and 1.")

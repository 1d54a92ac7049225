"""How well a model predicts the labels of a file."""

from itertools import chain
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.errors import listing
from maxlogit.files.sentences import read_conllu
from maxlogit.models.performance import Ranking, confusion_counts, log_loss
from maxlogit.workflow.applying.prediction import Predicted, Predictions
from maxlogit.workflow.bundle import Bundle
from maxlogit.workflow.inputs import DataFile
from maxlogit.workflow.labels import MISSING, UNSEEN, ClassIndex
from maxlogit.workflow.options import ApplyOptions

_MOST_CONFUSED_CLASSES = 200  # the confusion matrix is left out past this


def evaluate_file(bundle: Bundle, file: DataFile, options: ApplyOptions) -> dict[str, Any]:
    """Return the measures as plain values, with `notes` on the rows that they leave out."""
    if bundle.model.kind == "tagger":
        options.allow_only((), "a tagger")
        return _evaluate_tagger(bundle.model.with_features(None), file)
    predictions = Predictions(bundle, file, options, labelled=True)
    predictor, cases = predictions.predictor, list[Array]()
    n_scored = n_unlabelled = n_unseen = 0
    for predicted in predictions:
        outcomes, has_prediction = predicted.rows.outcomes, predicted.decisions >= 0
        assert outcomes is not None
        n_unlabelled += int(np.sum(has_prediction & (outcomes == MISSING)))
        n_unseen += int(np.sum(has_prediction & (outcomes == UNSEEN)))
        scored = has_prediction & (outcomes != MISSING)
        n_scored += int(scored.sum())
        cases.append(_cases(predicted, outcomes, scored))
    notes = predictions.notes
    if n_unlabelled:
        notes.append(f"Left out {n_unlabelled:,} row(s) with no label.")
    if n_unseen:
        notes.append(
            f"{n_unseen:,} row(s) have a label that is none of the model's classes. They count as "
            "errors in the accuracy, and in no other measure."
        )
    actual, decided, chance, risk, weight = np.hstack([np.empty((5, 0)), *cases])
    if not weight[actual >= 0].any():
        classes = listing(map(repr, predictor.classes.tolist()), len(predictor.classes))
        problem = f"No row of {file.name} has both a prediction and one of the classes {classes}."
        raise ValueError(" ".join([problem, *notes]))
    actual, decided = actual.astype(np.intp), decided.astype(np.intp)
    record: dict[str, Any] = {"n_rows": n_scored, "n_left_out": predictions.n_rows - n_scored}
    if predictor.group is not None:
        return record | _choice_measures(actual, decided, chance, weight) | {"notes": notes}
    measures = _class_measures(predictor.classes, actual, decided, weight)
    known = actual >= 0
    measures["log_loss"] = log_loss(chance[known], weight[known])
    if len(predictor.classes) == 2:
        threshold = 0.5 if predictor.threshold is None else predictor.threshold
        measures |= {"event": predictor.classes.tolist()[1], "threshold": threshold}
        measures |= _event_measures(actual[known], risk[known], weight[known])
    return record | measures | {"notes": notes}


def _evaluate_tagger(tagger: Any, file: DataFile) -> dict[str, Any]:
    if file.format != "conllu":
        raise ValueError(f"A tagger is scored on a CoNLL-U file, which {file.name} is not.")
    file.describe("conllu")
    sentences, tags = read_conllu(file, tagger.column_)
    index = ClassIndex(tagger.classes_)
    actual = index.numbers([*chain.from_iterable(tags)])
    decided = index.numbers([*map(str, chain.from_iterable(tagger.predict(sentences)))])
    if (actual < 0).all():
        raise ValueError(f"No {tagger.column_.upper()} tag in {file.name} is one of the tagger's.")
    is_new = ~np.fromiter(map(tagger.knows, chain.from_iterable(sentences)), bool)
    record = {"n_rows": len(actual), "n_sentences": len(sentences), "n_unknown_words": is_new.sum()}
    record |= _class_measures(tagger.classes_, actual, decided, np.ones(len(actual)))
    if is_new.any():
        record["unknown_word_accuracy"] = float(np.mean((actual == decided)[is_new]))
    return record | {"notes": []}


def _cases(predicted: Predicted, outcomes: Array, scored: Array) -> Array:
    """Return five rows: actual and predicted class, chances of the actual and the last, weight."""
    weights, rows = predicted.rows.weights, np.flatnonzero(scored)
    actual, weight = outcomes[rows], np.ones(len(rows)) if weights is None else weights[rows]
    if actual.dtype.kind == "f":  # counts: a row's failures and its successes are a case each
        weight = np.concatenate([weight * (1 - actual), weight * actual])
        actual, rows = np.repeat([0, 1], len(rows)), np.tile(rows, 2)
    chance = predicted.probabilities[rows, np.maximum(actual, 0)]
    risk = predicted.probabilities[rows, -1]
    return np.array([actual, predicted.decisions[rows], chance, risk, weight])


def _class_measures(classes: Array, actual: Array, decided: Array, weight: Array) -> dict[str, Any]:
    """Score decisions, given as class numbers. Classes that the model lacks are negative."""
    n_classes, known = len(classes), actual >= 0
    accuracy = np.average(actual == decided, weights=weight)
    actual, decided, weight = actual[known], decided[known], weight[known]
    support = np.bincount(actual, weight, n_classes)
    flagged = np.bincount(decided, weight, n_classes)
    hits = np.bincount(actual, weight * (actual == decided), n_classes)
    with np.errstate(invalid="ignore"):
        rates = {"precision": hits / flagged, "recall": hits / support}
        rates |= {"f1": 2 * hits / (flagged + support), "support": support}
    measures = {
        "classes": classes.tolist(),
        "accuracy": float(accuracy),
        "balanced_accuracy": float(np.nanmean(rates["recall"])),
        "macro_f1": float(np.nanmean(rates["f1"])),
        "by_class": {
            label: {name: float(values[k]) for name, values in rates.items()}
            for k, label in enumerate(classes.tolist())
        },
    }
    if n_classes <= _MOST_CONFUSED_CLASSES:
        measures["confusion"] = confusion_counts(actual, decided, n_classes, weight).tolist()
    return measures


def _event_measures(actual: Array, risk: Array, weight: Array) -> dict[str, float]:
    measures = {"brier": float(np.average((actual - risk) ** 2, weights=weight))}
    if np.bincount(actual, weight, 2).all():
        ranking = Ranking.of(actual, risk, weight)
        measures |= {"auc": ranking.auc, "average_precision": ranking.average_precision}
        measures["ks"] = float(np.abs(ranking.recall - ranking.false_positive_rate).max())
    return measures


def _choice_measures(actual: Array, decided: Array, chance: Array, weight: Array) -> dict[str, Any]:
    """Score the chosen alternatives: how often each led its set, and how likely it was."""
    chosen = actual == 1
    if not weight[chosen].any():
        raise ValueError("No set has a chosen row.")
    return {
        "n_choices": np.count_nonzero(chosen),
        "accuracy": float(np.average(decided[chosen], weights=weight[chosen])),
        "log_loss": log_loss(chance[chosen], weight[chosen]),
    }

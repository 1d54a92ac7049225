"""The report's section on predictions for rows that a fit did not see."""

from functools import partial

import numpy as np

from maxlogit.models.performance import Ranking, confusion_counts, log_loss
from maxlogit.report import text
from maxlogit.report.blocks import FULL, HALF, Block, Figures, Notes, Plot, Section, Table
from maxlogit.report.plots import performance as draw
from maxlogit.report.predictions import Predictions

_FEW_ROWS = 20
_MOST_CLASS_ROWS = 200
_MOST_MISTAKES = 10
_CALIBRATION = "Rows are grouped by predicted probability. On the dashed line, it comes true."


def performance_section(result: Predictions, badge: str, lead: str) -> Section:
    notes = list(result.notes)
    counts = np.bincount(result.actual, minlength=2)
    if result.in_sets:
        blocks = _choices(result)
    elif len(result.classes) != 2 or result.probabilities is None:
        blocks = _many_classes(result)
    elif counts.min() == 0:
        notes.append("These rows are all of one class, so ranking cannot be measured.")
        blocks = [Figures(_common_figures(result)), _confusion(result)]
    else:
        blocks = _two_classes(result)
    if counts.sum() - counts.max() < _FEW_ROWS:
        notes.append("With so few rows outside the commonest class, these figures are rough.")
    return Section("Performance", [Notes(notes), *blocks], lead, badge)


def _common_figures(result: Predictions) -> list[tuple[str, str, str]]:
    accuracy = np.average(result.actual == result.predicted, weights=result.weight)
    totals = np.bincount(result.actual, result.weight)
    shares = totals / totals.sum()
    figures = [("Accuracy", f"{accuracy:.1%}", f"commonest class: {shares.max():.1%}")]
    if result.chance_of_actual is not None:
        loss = log_loss(result.chance_of_actual, result.weight)
        plain = log_loss(shares, shares)
        figures.append(("Log loss", text.number(loss), f"base rates: {text.number(plain)}"))
    return figures


def _two_classes(result: Predictions) -> list[Block]:
    assert result.probabilities is not None
    outcome, probability, weight = result.actual, result.probabilities[:, 1], result.weight
    ranking, event = Ranking.of(outcome, probability, weight), f"“{result.classes[1]}”"
    rate, margin = ranking.precision[-1], 1.96 * ranking.auc_error
    interval = f"95%: {max(ranking.auc - margin, 0):.3f}–{min(ranking.auc + margin, 1):.3f}"
    ks = np.abs(ranking.recall - ranking.false_positive_rate).max()
    brier = np.average((probability - outcome) ** 2, weights=weight)
    figures = [
        ("AUC", f"{ranking.auc:.3f}", interval if weight is None and margin else "chance: 0.5"),
        ("Average precision", f"{ranking.average_precision:.3f}", f"chance: {text.number(rate)}"),
        *_common_figures(result),
        ("Brier score", text.number(brier), f"base rate: {text.number(rate * (1 - rate))}"),
    ]
    return [
        Figures(figures),
        Plot(
            "ROC curve",
            partial(draw.draw_roc, ranking),
            f"How well the model ranks {event} above the other class. Chance is the dashed line, "
            f"and the curve's greatest height above it, KS, is {ks:.3f}.",
        ),
        Plot(
            "Precision and recall",
            partial(draw.draw_precision_recall, ranking),
            f"The share of flagged rows that are {event}, against the share of {event} found.",
        ),
        Plot(
            "Calibration",
            partial(draw.draw_calibration, outcome, probability, weight),
            _CALIBRATION,
        ),
        _confusion(result),
        Plot(
            "Threshold trade-off",
            partial(draw.draw_trade_off, ranking, result.threshold),
            f"The model's threshold, {result.threshold:.3g}, is dashed.",
        ),
        _thresholds(ranking, result.threshold),
    ]


def _choices(result: Predictions) -> list[Block]:
    assert result.probabilities is not None
    weight = np.ones(len(result.actual)) if result.weight is None else result.weight
    picked, events, chance = result.predicted == 1, result.actual == 1, result.probabilities[:, 1]
    right = np.average(events[picked], weights=weight[picked])
    sizes = f"{picked.sum():,} sets, of {len(picked) / picked.sum():.3g} rows on average"
    figures = [("Sets whose likeliest row is an event", f"{right:.1%}", sizes)]
    if events.sum() > picked.sum():  # the probabilities are those of a single choice
        return [Figures(figures)]
    figures.append(("Log loss", text.number(log_loss(chance[events], weight[events])), "per set"))
    plot = partial(draw.draw_calibration, events, chance, result.weight)
    return [Figures(figures), Plot("Calibration", plot, _CALIBRATION)]


def _thresholds(ranking: Ranking, own: float) -> Table:
    flagged = ranking.true_positives + ranking.false_positives
    places = np.searchsorted(
        flagged, flagged[-1] * np.array([0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75])
    )
    cuts = {float(f"{cut:.2g}") for cut in ranking.thresholds[places]} | {own}
    precision, recall, false_alarms = ranking.precision, ranking.recall, ranking.false_positive_rate
    rows = []
    for cut in sorted(cuts - {1.0}, reverse=True):
        i = np.count_nonzero(ranking.thresholds > cut) - 1
        rates = [flagged[i] / flagged[-1], precision[i], recall[i], 1 - false_alarms[i]]
        cells = [f"{rate:.1%}" for rate in rates]
        cells[1] = cells[1] if i else "–"
        rows.append([f"{cut:.3g}" + " (model)" * (cut == own), *cells])
    headings = ["Threshold", "Flagged", "Precision", "Recall", "Specificity"]
    caption = "A row is flagged when its probability exceeds the threshold."
    return Table("Some thresholds", headings, rows, caption, half=True)


def _confusion(result: Predictions) -> Plot:
    n = len(result.classes)
    counts = confusion_counts(result.actual, result.predicted, n, result.weight)
    size = (HALF, 3.2) if n <= 5 else (FULL, 2.2 + 0.22 * n)
    caption = "Shaded by the share of each actual class."
    return Plot(
        "Confusion matrix", partial(draw.draw_confusion, counts, result.classes), caption, *size
    )


def _many_classes(result: Predictions) -> list[Block]:
    n, right = len(result.classes), result.actual == result.predicted
    weight = np.ones(len(right)) if result.weight is None else result.weight
    hits = np.bincount(result.actual, weight * right, n)
    support, called = (np.bincount(c, weight, n) for c in (result.actual, result.predicted))
    with np.errstate(invalid="ignore"):
        rates = np.column_stack([hits / called, hits / support, 2 * hits / (support + called)])
    mean_f1 = ("Macro F1", f"{np.nanmean(rates[:, 2]):.3f}", "mean over the classes")
    blocks: list[Block] = [Figures([*_common_figures(result), mean_f1])]
    if result.probabilities is not None:
        curves = {
            result.classes[k]: Ranking.of(result.actual == k, result.probabilities[:, k], weight)
            for k in np.flatnonzero((support > 0) & (support < support.sum()))
        }
        blocks.append(
            Plot(
                "ROC curves", partial(draw.draw_rocs, curves), "Each class against all the others."
            )
        )
    if result.confidence is not None:
        plot = partial(draw.draw_calibration, right, result.confidence, result.weight)
        blocks.append(Plot("Calibration of the predicted class", plot, _CALIBRATION))
    mistakes = [] if right.all() or n <= 8 else [_mistakes(result, weight * ~right)]
    confusion = [_confusion(result)] if n <= draw.MOST_CLASSES_DRAWN else []

    shown = np.sort(np.argsort(-support, kind="stable")[:_MOST_CLASS_ROWS])
    rows = [
        [str(result.classes[k]), text.count(support[k])]
        + ["–" if np.isnan(rate) else f"{rate:.1%}" for rate in rates[k]]
        for k in shown
    ]
    caption = f"The {len(shown)} commonest of {n:,} classes." if len(shown) < n else ""
    headings = ["Class", "Rows", "Precision", "Recall", "F1"]
    by_class = Table("By class", headings, rows, caption, half=n <= 5)
    return [*blocks, *mistakes, *confusion, by_class]


def _mistakes(result: Predictions, wrong: np.ndarray) -> Table:
    n = len(result.classes)
    pairs, codes = np.unique(result.actual * n + result.predicted, return_inverse=True)
    totals = np.bincount(codes, wrong)
    rows = [
        [*(str(result.classes[k]) for k in divmod(pairs[i], n)), text.count(totals[i])]
        for i in np.argsort(-totals, kind="stable")[:_MOST_MISTAKES]
        if totals[i]
    ]
    beside_calibration = result.confidence is not None
    headings = ["Actual", "Predicted", "Rows"]
    return Table("Commonest mistakes", headings, rows, text_columns=2, half=beside_calibration)

"""The report's section on what a model has learned."""

from functools import partial
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.errors import listing
from maxlogit.models.linear import LinearClassifier
from maxlogit.report import text
from maxlogit.report.blocks import FULL, HALF, Block, Plot, Section, Table
from maxlogit.report.plots.coefficients import draw_bars, draw_forest
from maxlogit.report.samples import take_rows
from maxlogit.report.weights import Weights, read_weights, top_features

MOST_ROWS = 300
MOST_CLASSES = 6
"""With more, a model is shown by each class's top features."""
_FOREST_POINTS = 30
_MOST_LISTED_CLASSES = 200
_INFLUENCE_CELLS = 500_000


def linear_section(model: LinearClassifier, X: Any = None) -> Section:
    """`X` is any rows at hand, on which the columns' influence can be compared."""
    weights = read_weights(model)
    if len(weights.labels) > MOST_CLASSES:
        return Section("Coefficients", [*_influence(model, X), *feature_blocks(model)])
    if weights.are_log_odds:
        lead = (
            f"An odds ratio multiplies the odds of “{weights.labels[0]}” for one more unit of its "
            "term, the others held fixed."
        )
        if any(column.levels and column.base is None for column in model.encoding_.columns or []):
            lead += " To compare two levels of a column, divide one's odds ratio by the other's."
    else:
        lead = "A weight adds to its class's score, and only differences between classes matter."
    blocks = [*_influence(model, X), *forest_blocks(weights), _linear_table(model, weights)]
    return Section("Coefficients", blocks, lead)


def forest_blocks(weights: Weights) -> list[Block]:
    n_classes = len(weights.labels)
    terms = weights.leading(max(_FOREST_POINTS // n_classes, 12))
    if not len(terms):
        return []
    caption = "Bars are 95% intervals. " if weights.limits else ""
    if np.isinf(weights.values).any():
        caption += "An arrow marks a value beyond the scale. "
    if len(terms) < len(weights.names):
        strongest = "best determined" if weights.limits else "largest, in their own units,"
        caption += f"The {len(terms)} {strongest} of {len(weights.names):,} terms."
    title = "Odds ratios" if weights.are_log_odds else "Weights"
    height = 0.75 + len(terms) * (0.12 + 0.08 * n_classes)
    return [
        Plot(title, partial(draw_forest, weights, terms, None), caption, FULL, max(height, 1.5))
    ]


def _linear_table(model: LinearClassifier, weights: Weights) -> Table:
    def cells(name: str, values: Array) -> list[str]:
        if not weights.are_log_odds:
            return [name, *map(text.number, values)]
        with np.errstate(over="ignore"):
            return [name, text.number(values[0]), text.ratio(np.exp(values[0]))]

    used = np.count_nonzero(weights.values, axis=1) > 0
    terms = [j for j in weights.leading(MOST_ROWS) if used[j]]
    rows = [["Intercept", *map(text.number, model.intercept_), *[""] * weights.are_log_odds]]
    rows += [cells(weights.names[j], weights.values[j]) for j in terms]
    columns = model.encoding_.columns or []
    bases = [f"{column.name}: {column.base}" for column in columns if column.base is not None]
    caption = f"Reference levels. {'; '.join(bases)}. " if bases else ""
    if len(terms) < used.sum():
        caption += f"The {len(terms)} largest of {used.sum():,} terms. "
    if not used.all():
        zeros = np.flatnonzero(~used).tolist()
        names = listing((weights.names[j] for j in zeros), len(zeros), 50)
        caption += f"Exactly zero, and not shown: {names}."
    headings = ["Coefficient", "Odds ratio"] if weights.are_log_odds else map(str, weights.labels)
    return Table("Coefficient table", ["Term", *headings], rows, caption)


def _influence(model: LinearClassifier, X: Any) -> list[Block]:
    """Compare columns by the spread of their contributions, which no choice of units affects."""
    encoding = model.encoding_
    most_rows = min(5000, _INFLUENCE_CELLS // (encoding.n_inputs * len(model.coef_)))
    if X is None or not encoding.named or encoding.n_inputs < 3 or most_rows < 200:
        return []
    rows = np.sort(np.random.default_rng(0).permutation(len(X))[:most_rows])
    offset = np.zeros((len(rows), len(model.coef_))) if model.uses_offset_ else None
    parts = model.explain(take_rows(X, rows), offset).to_numpy()
    parts = parts.reshape(len(rows), len(model.coef_), -1)[:, :, : encoding.n_inputs]
    if len(model.coef_) > 1:
        parts = parts - parts.mean(axis=1, keepdims=True)
    spread = parts.std(axis=0).mean(axis=0)
    order = np.argsort(-spread, kind="stable")[:15]
    names = np.array(encoding.input_names(), object)[order].tolist()
    caption = (
        f"How much each column's contribution to the log-odds varies over {len(rows):,} rows. "
        "Unlike coefficients, these can be compared whatever the units."
    )
    draw = partial(draw_bars, names, spread[order], "Standard deviation of the contribution")
    return [Plot("Influence of the columns", draw, caption, FULL, 0.7 + 0.19 * len(order))]


def feature_blocks(model: Any) -> list[Block]:
    """Show what speaks most for each class: as bars for a few classes, else as a list."""
    few = len(model.classes_) <= MOST_CLASSES
    groups = list(top_features(model, 15 if few else 8).groupby("label", dropna=False, sort=False))
    if few or len(groups) == 1:
        return [
            Plot(
                f"For “{label}”" if label in model.classes_.tolist() else "Largest weights",
                partial(draw_bars, top["feature"].tolist(), top["weight"].to_numpy(), "Weight"),
                width=HALF if len(groups) > 1 else FULL,
                height=0.7 + 0.19 * len(top),
            )
            for label, top in groups
        ]
    rows = [
        [str(label), "  ·  ".join(text.printable(name, 40) for name in top["feature"])]
        for label, top in groups[:_MOST_LISTED_CLASSES]
    ]
    caption = (
        f"The first {len(rows)} of {len(groups):,} classes." if len(rows) < len(groups) else ""
    )
    headings = ["Class", "Features, strongest first"]
    return [Table("What speaks for each class", headings, rows, caption, text_columns=2)]

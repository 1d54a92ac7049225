"""A table model as an ONNX graph, in double precision."""

import json
import os
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.export import spellings
from maxlogit.export.onnx_graph import Graph
from maxlogit.export.scorecard import Category, Number, Scorecard, read_scorecard
from maxlogit.files.tables.numbers import MISSING
from maxlogit.files.tables.schema import Schema
from maxlogit.store.atomic import atomic_path

# A string tensor has no null, and ONNX Runtime turns Python's missing values into these.
_MISSING_TEXT = ("", "None", "nan", "<NA>")
_LAST_AXIS = np.array([1])


def to_onnx(
    model: Any, path: str | os.PathLike[str] | None = None, *, schema: Schema | None = None
) -> Any:
    """Return an `onnx.ModelProto` with encoding, imputation and threshold; write it to `path`.

    A model fitted on a frame takes a vector per column, under the column's name: strings for text
    levels, else float64. One fitted on an array takes the float64 matrix `X`. The outputs are
    `prediction` and `probabilities`, which are NaN in a row that the library would refuse.

    `schema` is the table reader's, for a model that the command line fitted on a file.
    """
    card = read_scorecard(model, schema)
    names = [term.name for term in card.terms] if card.by_name else ["X"]
    if not all(names):
        raise ValueError("ONNX cannot have an input without a name. Name the column and refit.")
    graph = Graph(names)
    numbers = [term for term in card.terms if isinstance(term, Number)]
    parts = [_number_scores(graph, numbers, card.by_name)] if numbers else []
    parts += [_level_scores(graph, term) for term in card.terms if isinstance(term, Category)]
    _add_outputs(graph, card, graph.apply("Sum", *parts, card.intercept))
    proto = graph.to_model({"classes": json.dumps(card.classes, ensure_ascii=False, default=str)})
    if path is not None:
        with atomic_path(path) as temporary:
            temporary.write_bytes(proto.SerializeToString())
    return proto


def _number_scores(graph: Graph, numbers: list[Number], by_name: bool) -> str:
    if by_name:
        vectors = (graph.input(number.name, np.float64) for number in numbers)
        axis = graph.constant(_LAST_AXIS)
        X = graph.apply("Concat", *(graph.apply("Unsqueeze", x, axis) for x in vectors), axis=1)
    else:
        X = graph.input("X", np.float64, len(numbers))
    weights = np.array([number.weight for number in numbers])
    if numbers[0].missing is None:
        return graph.apply("MatMul", X, weights)
    gaps = graph.apply("IsNaN", X)
    present = graph.apply("MatMul", graph.apply("Where", gaps, 0.0, X), weights)
    flags = graph.apply("Where", gaps, 1.0, 0.0)
    absent = graph.apply("MatMul", flags, np.array([number.missing for number in numbers]))
    return graph.apply("Add", present, absent)


def _level_scores(graph: Graph, category: Category) -> str:
    """Pick a row of the levels' weights, after which come missing, unseen and refused."""
    missing, unseen, refused = range(len(category.levels), len(category.levels) + 3)
    nan = np.full(category.weights.shape[1], np.nan)
    extra = [nan if category.missing is None else category.missing, np.zeros_like(nan), nan]
    dtype = object if category.is_text else np.float64
    value = graph.input(category.name, dtype)
    other = refused if category.strict else unseen
    code = graph.look_up(value, _codes(category, missing), other, dtype)
    if category.read_as is not None and not category.strict:
        pattern = spellings.possible_respelling(category.levels)
        alike = graph.apply("RegexFullMatch", value, pattern=pattern)
        doubtful = graph.apply("And", alike, graph.apply("Equal", code, unseen))
        code = graph.apply("Where", doubtful, refused, code)
    return graph.apply("Gather", np.vstack([category.weights, *extra]), code)


def _codes(category: Category, missing: int) -> dict[Any, int]:
    codes = {level: code for code, level in enumerate(category.levels)}
    if not category.is_text:
        if any(isinstance(level, int) and abs(level) > 2**53 for level in codes):
            raise ValueError(
                f"Column {category.name!r} has levels too large for a double to tell apart. "
                "Make them text and refit."
            )
        return codes | {np.nan: missing}
    gaps = dict.fromkeys(_MISSING_TEXT, missing)
    if category.read_as is None:
        return gaps | codes
    respelt = {
        spelling: code
        for level, code in codes.items()
        for spelling in ([] if category.read_as.exact else spellings.usual_spellings(level))
    }
    return gaps | respelt | dict.fromkeys(sorted(MISSING), missing) | codes


def _add_outputs(graph: Graph, card: Scorecard, scores: str) -> None:
    # Zero times a score is NaN unless the score is finite.
    zero = graph.apply("ReduceSum", graph.apply("Mul", scores, 0.0), _LAST_AXIS)
    refused = graph.apply("IsNaN", zero)
    if card.is_binary:
        decision = graph.apply("Where", graph.apply("Greater", scores, card.cut), 1, 0)
        scores = graph.apply("Concat", zero, scores, axis=1)
    else:
        decision = graph.apply("ArgMax", scores, axis=1)
    decision = graph.apply("Where", refused, len(card.classes), decision)
    labels = _labels(card.classes)
    prediction = graph.apply("Gather", labels, graph.apply("Squeeze", decision, _LAST_AXIS))
    probabilities = graph.apply("Where", refused, np.nan, graph.apply("Softmax", scores, axis=1))
    graph.output("prediction", prediction, labels.dtype)
    graph.output("probabilities", probabilities, np.float64, len(card.classes))


def _labels(classes: list[Any]) -> Array:
    """Return the classes, and last what stands for no prediction."""
    if isinstance(classes[0], int):
        return np.array([*classes, min(0, *classes) - 1], np.int64)
    if isinstance(classes[0], float):
        return np.array([*classes, np.nan])
    return np.array([*map(str, classes), ""], object)

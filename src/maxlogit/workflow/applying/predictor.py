"""One view of every kind of classifier: the rows that it reads, and how it predicts."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from maxlogit.arrays import Array
from maxlogit.models import scoring
from maxlogit.models.encoding import Column, Encoding
from maxlogit.models.linear import LinearClassifier
from maxlogit.models.matrices import LARGEST_VALUE
from maxlogit.workflow.options import check_threshold


@dataclass
class Rows:
    """Consecutive rows of a file."""

    numbers: Array
    """Where each stands in the file."""
    features: Any
    """Of the rows that are `usable`, as `offset` is."""
    problems: dict[int, str] = field(default_factory=dict)
    """Why a row, given by its place here, can have no prediction."""
    offset: Array | None = None
    outcomes: Array | None = None
    """Class numbers, `MISSING` or `UNSEEN`; or, as floats, each row's share of events."""
    weights: Array | None = None
    carried: dict[str, Any] = field(default_factory=dict)

    @property
    def usable(self) -> Array:
        return usable_rows(len(self.numbers), self.problems)


def usable_rows(n_rows: int, problems: dict[int, str]) -> Array:
    usable = np.ones(n_rows, bool)
    usable[list(problems)] = False
    return usable


class Response:
    """The left side of a fitted formula."""

    def __init__(self, fit: Any) -> None:
        self._fit, self._expressions = fit, fit.inputs.formula.response
        first, *others = self._expressions
        self.column: str | None = first.text if first.is_column and not others else None
        self.variables: list[str] = [name for e in self._expressions for name in e.variables]

    def read(self, frame: Any) -> tuple[Array, Array | None]:
        """Return each row's class number, or its share of successes and its trials."""
        from maxlogit.inference import response, source

        read = response.Response(self._expressions, source.Source(frame))
        return read.places_among(self._fit.classes).astype(np.float64), read.trials


@dataclass(frozen=True)
class Predictor:
    model: Any
    reads: Literal["columns", "events", "text"]
    classes: Array
    """Of two, the event is last."""
    inputs: Encoding = field(default_factory=lambda: Encoding(0))
    threshold: float | None = None
    uses_offset: bool = False
    group: str | None = None
    """The column that gathers rows into the sets of a conditional logit."""
    response: Response | None = None

    def with_threshold(self, threshold: float | None) -> "Predictor":
        if threshold is None:
            return self
        if self.group is not None:
            raise ValueError("--threshold does not apply to a conditional logit.")
        check_threshold(threshold, len(self.classes))
        return replace(self, threshold=threshold)

    def predict(self, features: Any, offset: Array | None = None) -> tuple[Array, Array]:
        """Return each row's probabilities, NaN if it has none, and the number of its class."""
        try:
            return self._predict(features, offset)
        except ValueError:
            # The library refuses all rows for the sake of one, so look for those only now.
            if not isinstance(features, pa.Table) or (sound := self._sound_rows(features)).all():
                raise
        probabilities = np.full((len(sound), len(self.classes)), np.nan)
        decisions = np.full(len(sound), -1)
        if sound.any():
            offset = None if offset is None else offset[sound]
            probabilities[sound], decisions[sound] = self._predict(features.filter(sound), offset)
        return probabilities, decisions

    def _sound_rows(self, frame: pa.Table) -> Array:
        """Mark the rows with no huge value, and no term that is infinite or of a new level."""
        from maxlogit.inference.source import Labels, Source

        source = Source(frame)
        numeric = [name for name in frame.column_names if not source.is_categorical(name)]
        checks = [~(np.abs(source.number(name)) > LARGEST_VALUE) for name in numeric]
        layout = getattr(self.model, "inputs", None)
        for factor in getattr(layout, "factors", {}).values():
            if isinstance(value := factor.read(source), Labels):
                is_known = [level in factor.levels for level in value.levels]
                checks.append(np.array([*is_known, False])[value.codes])
            else:
                checks.append((np.abs(value) <= LARGEST_VALUE).all(axis=1))
        return np.all([np.ones(len(frame), bool), *checks], axis=0)

    def _predict(self, features: Any, offset: Array | None) -> tuple[Array, Array]:
        given = {} if offset is None else {"offset": offset}
        if self.model.kind != "logit":
            scores = self.model.decision_function(features, **given)
        elif self.group is None:
            scores = self.model.predict(features, kind="link", **given).to_numpy()
        else:
            chosen = self.model.predict(features, kind="class", **given).cat.codes.to_numpy()
            return self.model.predict_proba(features, **given), chosen
        scores = scores.reshape(len(scores), -1)
        return scoring.probabilities(scores), scoring.decisions(scores, self.threshold)


def predictor_of(model: Any) -> Predictor:
    """Refuse a model that needs the user's own feature function, which no file holds."""
    return _BY_KIND.get(model.kind, _linear)(model.with_features(None))


def _linear(model: LinearClassifier) -> Predictor:
    classes, inputs = model.classes_, model.encoding_
    return Predictor(model, "columns", classes, inputs, model.threshold_, model.uses_offset_)


def _logit(fit: Any) -> Predictor:
    setup, response = fit.setup, None if fit.formula is None else Response(fit)
    reads_offset = response is not None and all(setup.offset or [""])
    if not reads_offset:
        with suppress(ValueError):  # unless its terms are more than plain columns
            return replace(_linear(fit.to_classifier()), response=response)
    variables = dict.fromkeys(_offset_columns(setup.offset) if reads_offset else ())
    variables |= fit.inputs.variables
    columns = [Column(name, levels, strict=True) for name, levels in variables.items()]
    return Predictor(
        fit,
        "columns",
        np.array(fit.classes),
        Encoding(len(columns), columns, named=True),
        fit.threshold,
        uses_offset=setup.offset is not None and not reads_offset,
        group=setup.group,
        response=response,
    )


def _offset_columns(offsets: list[str]) -> Iterator[str]:
    """An offset is a column, or code such as `log(exposure)`."""
    from maxlogit.inference.expressions import Expression

    for text in offsets:
        try:
            yield from Expression.parse(text).variables if "(" in text else [text]
        except ValueError:
            yield text


def _text(model: Any) -> Predictor:
    inputs = Encoding(1, [Column(model.column or "text")], named=model.column is not None)
    return Predictor(model, "text", model.classes_, inputs, model.threshold_)


def _tagger(model: Any) -> Predictor:
    raise ValueError("This model is a tagger. Apply it with: maxlogit tag MODEL FILE")


_BY_KIND: dict[str, Callable[[Any], Predictor]] = {
    "logit": _logit,
    "text": _text,
    "maxent": lambda model: Predictor(model, "events", model.classes_),
    "tagger": _tagger,
}

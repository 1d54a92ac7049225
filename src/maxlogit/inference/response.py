"""The left side of a formula as classes and a target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.inference.events import choose_event, place_of
from maxlogit.inference.expressions import Expression
from maxlogit.inference.extras import refuse_rows
from maxlogit.inference.factors import Factor
from maxlogit.inference.source import Labels, Source
from maxlogit.models.frames import recode
from maxlogit.models.targets import read_labels

_FEW_CLASSES = 30
_MOST_CLASSES = 1000


@dataclass(frozen=True)
class Outcomes:
    classes: list[Any]
    base: int
    event_reason: str
    target: Array
    """Class numbers, or each row's share of successes."""


class Response:
    """Labels, or counts of successes and failures, on all the rows of the data."""

    def __init__(self, expressions: tuple[Expression, ...], source: Source) -> None:
        factors = [Factor(expression) for expression in expressions]
        self.name = " + ".join(factor.name for factor in factors)
        self._column = factors[0].column and source.find(factors[0].column)
        self._source = source
        values = [factor.read(source) for factor in factors]
        self._value = values[0] if isinstance(values[0], Labels) else values[0][:, 0]
        self.missing = {
            factor.name: value.codes < 0 if isinstance(value, Labels) else np.isnan(value[:, 0])
            for factor, value in zip(factors, values, strict=True)
        }
        self.successes: Array | None = None
        self.trials: Array | None = None
        if len(values) == 2:
            self.successes = _counts(factors[0].name, values[0])
            self.trials = self.successes + _counts(factors[1].name, values[1])

    def outcomes(self, rows: Array | slice, event: Any = None, base: Any = None) -> Outcomes:
        if self.trials is None:
            return self._classes(self.labels(rows), event, base)
        if event is not None or base is not None:
            raise ValueError(
                "event= and base= do not apply to counts. The event is the first term of "
                f"{self.name!r}; swap the two to model the other."
            )
        share = np.asarray(self._value)[rows] / self.trials[rows]
        if not 0 < share.mean() < 1:
            raise ValueError(f"{self.name} has only one class: it needs successes and failures.")
        return Outcomes(["failure", "success"], 0, "the first count", share)

    def places_among(self, classes: list[Any]) -> Array:
        """Return each row's class number or share of successes; NaN if missing or unknown."""
        if self.trials is not None:
            return np.asarray(self._value) / np.where(self.trials > 0, self.trials, np.nan)
        value = self._value
        codes, levels = (
            value if isinstance(value, Labels) else Source.of_column(value).labels("values")
        )
        known = [classes.index(level) if level in classes else np.nan for level in levels]
        return np.array([*known, np.nan])[codes]

    def labels(self, rows: Array | slice) -> Labels:
        if isinstance(self._value, Labels):
            return Labels(self._value.codes[rows], self._value.levels).seen()
        values = self._value[rows]
        remedy = "Give classes; for proportions, write 'successes + failures ~ ...'"
        if not (np.isfinite(values) & (values == np.rint(values))).all():
            used = np.zeros(len(self._value), bool)
            used[rows] = True
            bad = used & (np.isinf(self._value) | (self._value != np.rint(self._value)))
            refuse_rows(f"The response {self.name}", None, self._value, bad, "no class", remedy)
        if values.min() == values.max():
            return Labels(np.zeros(len(values), np.int8), [int(values[0])])
        classes, codes = read_labels(values)
        is_flag = self._column is not None and self._source.frame.holds(self._column) == "boolean"
        return Labels(codes, [(bool if is_flag else int)(label) for label in classes])

    def _classes(self, labels: Labels, event: Any, base: Any) -> Outcomes:
        codes, classes = labels
        if len(classes) < 2:
            raise ValueError(
                f"The response {self.name} has only one class, {classes}, in the rows that can "
                "be used. It needs at least two."
            )
        if len(classes) > min(_MOST_CLASSES, max(_FEW_CLASSES, len(codes) / 2)):
            raise ValueError(
                f"The response {self.name} has {len(classes):,} classes in {len(codes):,} rows, "
                f"and the limit is half the rows or {_MOST_CLASSES:,}. Check that it is a label, "
                "not an identifier or an amount."
            )
        base_place = 0 if base is None else place_of(base, classes, "base")
        if len(classes) > 2:
            if event is not None:
                raise ValueError(
                    f"event= needs two classes, but {self.name} has {len(classes)}. Use base=, "
                    f"or model I({self.name} == {event!r})."
                )
            return Outcomes(classes, base_place, "", codes.astype(np.intp))
        if event is None and base is not None:
            event = classes[1 - base_place]
        declared = self._column is not None and self._source.frame.declares_levels(self._column)
        place, reason = choose_event(classes, event, declared)
        if base is not None and place == base_place:
            raise ValueError(f"event and base are both {event!r}. Leave out one of them.")
        target = recode(codes, np.array([1 - place, place])).view(np.uint8)
        return Outcomes([classes[1 - place], classes[place]], 0, reason, target)


def _counts(name: str, value: Labels | Array) -> Array:
    if isinstance(value, Labels):
        raise ValueError(f"{name} holds labels, but 'successes + failures' needs two counts.")
    counts = value[:, 0].astype(np.float64)
    with np.errstate(invalid="ignore"):
        bad = (counts < 0) | np.isinf(counts) | (np.abs(counts - np.rint(counts)) > 1e-6)
    remedy = "Successes and failures are whole numbers, not negative"
    refuse_rows(name, None, counts, bad, "no count", remedy)
    return counts

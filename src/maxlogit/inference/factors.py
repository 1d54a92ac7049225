"""One factor of a term: a column or expression, with what it learnt from the training rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.errors import listing
from maxlogit.inference import transforms
from maxlogit.inference.expressions import Call, Constant, Expression, Node, evaluate
from maxlogit.inference.record import Label, checked
from maxlogit.inference.source import Labels, Source
from maxlogit.models.frames import recode


@dataclass(frozen=True)
class Coding:
    """How a factor becomes columns. Indicators have `places`; other contrasts have a `matrix`."""

    names: list[str]
    places: Array | None = None
    """Each level's column, or -1 for the reference level."""
    matrix: Array | None = None


@dataclass
class Factor:
    expression: Expression
    learnt: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Knots, means and the like, for each transform."""
    levels: list[Label] | None = None
    fields: list[str] | None = None
    """The names of a basis's columns."""
    spans_intercept: bool = False
    holds: str = "number"
    """Or "boolean" or "time", for a plain column. Exports must know."""

    @cached_property
    def _parts(self) -> dict[str, Node]:
        """The arguments of `C(data, contrasts, levels=)`; just the data for any other factor."""
        tree = self.expression.tree
        if not (isinstance(tree, Call) and tree.function == "C"):
            return {"data": tree}
        parts = dict(zip(("data", "contrasts"), tree.arguments, strict=False)) | tree.options
        if not (0 < len(tree.arguments) <= 2 and set(parts) <= {"data", "contrasts", "levels"}):
            raise ValueError(f"{self.name} must be written C(column, contrast, levels=[...]).")
        return {"contrasts": Constant(None), **parts}

    @property
    def name(self) -> str:
        return self.expression.text

    @cached_property
    def variables(self) -> list[str]:
        return Expression(self.name, self._parts["data"]).variables

    @property
    def column(self) -> str | None:
        """The column that this factor is, as it stands or inside `C()`."""
        data = self._parts["data"]
        return data if isinstance(data, str) else None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"Cannot compute {self.name}: {str(error).rstrip('.')}.") from None

    def read(self, source: Source) -> Labels | Array:
        """Return labels, or n x c numbers. Either is missing wherever one of its columns is."""
        as_labels = "contrasts" in self._parts or self.levels is not None
        for name in self.variables:
            source.find(name)
        if self.column is not None:
            if as_labels or source.is_categorical(self.column):
                return source.labels(self.column)
            return source.numbers([self.column])
        with self._explained():
            value = evaluate(self._parts["data"], source, self.learnt)
            if isinstance(value, transforms.Basis):
                value, self.fields, self.spans_intercept = value
            elif not isinstance(value, Labels):
                value = np.broadcast_to(value, source.n_rows)
                as_labels |= value.dtype.kind in "OU"
                value = _labels_of(value) if as_labels else value.astype(np.float64)[:, None]
        for lacking in map(source.missing, self.variables):
            if lacking is not None and isinstance(value, Labels):
                value = Labels(np.where(lacking, -1, value.codes), value.levels)
            elif lacking is not None:
                value[lacking] = np.nan
        return value

    def learn_levels(self, labels: Labels) -> None:
        """Keep the levels that some row has, in the order of `levels=` if that is given."""
        self.levels, self.spans_intercept = labels.seen().levels, True
        if "levels" in self._parts:
            with self._explained():
                order = list(dict.fromkeys(evaluate(self._parts["levels"], None, {})))
                if strays := [level for level in self.levels if level not in order]:
                    raise ValueError(f"levels= lacks {listing(map(repr, strays), len(strays))}")
            self.levels = [level for level in order if level in self.levels]

    def codes(self, labels: Labels, source: Source) -> Array:
        """Return each row's place among the training levels."""
        places = {level: place for place, level in enumerate(self.levels or [])}
        known = np.array([places.get(level, -1) for level in labels.levels], np.int64)
        codes = recode(labels.codes, known)
        if (known < 0).any() and len(rows := np.flatnonzero((codes < 0) & (labels.codes >= 0))):
            unseen = [labels.levels[code] for code in np.unique(labels.codes[rows])]
            raise ValueError(
                f"{self.name} has levels unseen in training, first in row "
                f"{source.position(rows[0])}: {listing(map(repr, unseen), len(unseen))}. The model "
                f"knows {listing(map(repr, places), len(places))}. Drop or recode those rows."
            )
        return codes

    def coding(self, reduced: bool) -> Coding:
        """Return the columns, less one if `reduced`, under formulaic's names."""
        if self.levels is None:
            names = [f"{self.name}[{field}]" for field in self.fields or []]
            return Coding(names[reduced:] if self.fields else [self.name])
        fields, pattern = self.levels[reduced:], "{name}[T.{field}]"
        with self._explained():
            contrasts = self._contrasts()
            if contrasts is not None and reduced and fields:
                fields = list(contrasts.get_coding_column_names(self.levels, reduced_rank=True))
                pattern = contrasts.get_factor_format(self.levels, reduced_rank=True)
            pattern = pattern if reduced else "{name}[{field}]"
            names = [pattern.format(name=self.name, field=field) for field in fields]
            if contrasts is not None and reduced and fields and "[T." not in pattern:
                return Coding(names, matrix=np.asarray(contrasts.get_coding_matrix(self.levels)))
        places = {level: place for place, level in enumerate(fields)}
        return Coding(names, np.array([places.get(level, -1) for level in self.levels], np.int64))

    def _contrasts(self) -> Any:
        node = self._parts.get("contrasts", Constant(None))
        if isinstance(node, str):
            return transforms.contrast_named(node)
        contrasts = evaluate(node, None, {})
        if contrasts is not None and not hasattr(contrasts, "get_coding_matrix"):
            raise ValueError("name a reference level as C(x, contr.treatment(base='level'))")
        return contrasts

    def to_state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SAVED}

    @classmethod
    def from_state(cls, expression: Expression, state: dict[str, Any]) -> "Factor":
        return checked(cls(expression, **{name: state[name] for name in _SAVED}))


_SAVED = ("learnt", "levels", "fields", "spans_intercept", "holds")


def _labels_of(values: Array) -> Labels:
    codes, levels = Source.of_column(values).labels("values")
    # Columns are read as floats, but `C(age // 10)` should name its levels 2 and 3.
    if values.dtype.kind == "f" and all(level.is_integer() for level in levels):
        levels = [int(level) for level in levels]
    return Labels(codes, levels)

"""A fitted model together with the way its training file was read."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from maxlogit.arrays import Array
from maxlogit.files.libsvm import LibsvmSchema
from maxlogit.files.model import KINDS, rebuild
from maxlogit.files.tables.names import split_names
from maxlogit.files.tables.schema import Schema
from maxlogit.store.archive import read_archive, write_archive

Subjects: TypeAlias = Callable[[], tuple[Array, str] | None]
"""Numbers the training rows that belong in one fold, if any do, and gives a note on it."""

_KEY = "workflow"
_SCHEMAS: dict[str, Any] = {"table": Schema, "libsvm": LibsvmSchema}
# These do as the estimators do, without the second that scikit-learn takes to import.
_LIGHT_KINDS = KINDS | {
    "logistic": ("maxlogit.models.fitting", "LinearFit"),
    "logistic-cv": ("maxlogit.models.searching", "LinearSearch"),
    "maxent": ("maxlogit.models.maxent.fitting", "MaxEntFit"),
    "tagger": ("maxlogit.models.language.tagger_fitting", "TaggerFit"),
    "text": ("maxlogit.models.language.text_fitting", "TextFit"),
}


@dataclass
class Bundle:
    """Its file is the model's own with one more entry, so `maxlogit.load` returns the model."""

    model: Any
    schema: Schema | LibsvmSchema | None = None
    """None for a model saved from Python, and where the file's format needs none."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Plain values about the fit, such as `reason`, `n_rows` and `notes`."""

    @property
    def table_schema(self) -> Schema | None:
        return self.schema if isinstance(self.schema, Schema) else None

    def save(self, path: str | os.PathLike[str]) -> None:
        entry: dict[str, Any] = {"facts": self.facts}
        for name, schema_class in _SCHEMAS.items():
            if self.schema and isinstance(self.schema, schema_class):
                entry[name] = self.schema.to_state()
        write_archive(path, self.model.kind, {**self.model.to_state(), _KEY: entry})

    def to_sql(self, dialect: str | None, table: str | None, keep: Sequence[str]) -> str:
        from maxlogit.export.sql import to_sql

        return to_sql(
            self.model,
            dialect or "duckdb",
            table=(table or "data").split("."),
            keep=[name for names in keep for name in split_names(names)],
            schema=self.table_schema,
        )

    def to_onnx(self) -> bytes:
        try:
            from maxlogit.export.onnx import to_onnx

            return to_onnx(self.model, schema=self.table_schema).SerializeToString()
        except ImportError as error:
            raise ValueError(str(error)) from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Bundle":
        """Open any model file."""
        kind, state = read_archive(path)
        model = rebuild(kind, state, path, _LIGHT_KINDS)
        try:
            entry = state.get(_KEY, {})
            schemas = [_SCHEMAS[name].from_state(entry[name]) for name in _SCHEMAS if name in entry]
            return cls(model, schemas[0] if schemas else None, _checked(entry.get("facts", {})))
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged or was edited: {error}") from error


@dataclass(frozen=True)
class Fitted:
    bundle: Bundle
    training: Any = None
    """The data, as a report takes it to cross-validate the model."""
    subjects: Subjects = lambda: None

    def report(self, path: str, source: str, profile: bool) -> None:
        """Write the page, with performance that is cross-validated on the training rows."""
        model, schema, facts = self.bundle.model, self.bundle.schema, self.bundle.facts
        notes = [f"Fitted on {os.path.basename(source)}.", f"Why this model: {facts['reason']}."]
        if isinstance(schema, LibsvmSchema):
            notes.append(f"The terms count from x0, which is index {schema.first_index}.")
        intervals = ("profile" if profile else "wald") if model.kind == "logit" else None
        notes += facts.get("notes", [])
        training = self.training
        if found := self.subjects():
            from maxlogit.report.formula_rows import Grouped

            groups, note = found
            is_frame = not isinstance(training, dict)
            training = Grouped(training, groups) if is_frame else training | {"groups": groups}
            notes += [note] * (note not in notes)
        model.report(path, training=training, notes=notes, intervals=intervals)


def _checked(facts: dict[str, Any]) -> dict[str, Any]:
    for name, value in facts.items():
        wanted = {"n_rows": int, "n_sentences": int, "loglik": float, "notes": list}.get(name, str)
        texts = value if isinstance(value, list) else ()
        if not (isinstance(value, wanted) and all(isinstance(text, str) for text in texts)):
            raise ValueError(f"its {name} is {value!r:.60}")
    return facts

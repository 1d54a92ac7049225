"""A fitted classifier of raw text. It does not import scikit-learn."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models import scoring
from maxlogit.models.base import Model, require_fitted
from maxlogit.models.language.ngrams import NGrams
from maxlogit.models.linear import LinearClassifier
from maxlogit.models.maxent.inputs import all_are, read_column
from maxlogit.models.maxent.vocabulary import weighted_sums
from maxlogit.models.maxent.weights import explanation, top_features

_SHOWN = ("classes_", "coef_", "intercept_", "threshold_", "converged_", "n_iter_", "history_")


class TextModel(Model):
    kind = "text"

    column: str | None
    classes_: Array
    coef_: Array
    intercept_: Array
    threshold_: float | None

    def _hold(self, grams: NGrams, linear: LinearClassifier, C: Any) -> None:
        self._grams, self._linear, self.C_ = grams, linear, float(C)
        for name in _SHOWN:
            setattr(self, name, getattr(linear, name))

    @property
    def coef_names_(self) -> Array:
        """The n-gram of each column of `coef_`."""
        require_fitted(self)
        return np.array(self._grams.names, object)

    def _map_scores(self, texts: Any, finish: Callable[[Array], Array]) -> Array:
        require_fitted(self)
        grid, runs = (
            np.ascontiguousarray(self.coef_.T),
            self._grams.read(read_texts(texts, self.column)),
        )
        parts = [finish(weighted_sums(entries, grid) + self.intercept_) for entries in runs]
        return np.concatenate(parts) if parts else finish(grid[:0])

    def predict(self, texts: Any) -> Array:
        best = self._map_scores(texts, lambda scores: scoring.decisions(scores, self.threshold_))
        return self.classes_.take(best)

    def predict_proba(self, texts: Any) -> Array:
        return self._map_scores(texts, scoring.probabilities)

    def predict_log_proba(self, texts: Any) -> Array:
        return self._map_scores(texts, scoring.log_probabilities)

    def decision_function(self, texts: Any) -> Array:
        """Return the last class's log-odds for two classes, else a score per class."""
        scores = self._map_scores(texts, np.asarray)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def most_informative(self, n: int = 10) -> Any:
        """Return a frame of the `n` n-grams that most favour each class."""
        require_fitted(self)
        return top_features(
            sparse.csr_array(_by_class(self.coef_)), self._grams.names, self.classes_, n
        )

    def explain(self, text: str) -> Any:
        """Return a frame of what each n-gram of one text adds to each class's score."""
        require_fitted(self)
        _, columns, values = next(self._grams.read(read_texts([text], None)))
        parts = np.column_stack([self.coef_[:, columns] * values, self.intercept_])
        # A binary model's log-odds are shared between its two classes.
        parts = _by_class(parts) / (2 if len(parts) == 1 else 1)
        return explanation(parts.T, [self._grams.names[j] for j in columns], self.classes_.tolist())

    def to_state(self) -> dict[str, Any]:
        require_fitted(self)
        own = {"threshold": self.threshold_, "ngrams": self._grams.to_state(), "C": self.C_}
        return LinearClassifier.to_state(self._linear) | {"classes": self.classes_} | own

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        grams, linear = NGrams.from_state(state["ngrams"]), LinearClassifier.from_state(state)
        if linear.n_features_in_ != len(grams.idf):
            raise ValueError("its weights do not match its n-grams")
        model = cls()
        model.column = state["options"].get("column")
        model._hold(grams, linear, state["C"])
        return model


def _by_class(weights: Array) -> Array:
    return np.concatenate([-weights, weights]) if len(weights) == 1 else weights


def read_texts(given: Any, column: str | None) -> Sequence[str]:
    if hasattr(given, "columns"):
        names = list(getattr(given, "column_names", given.columns))
        if column not in names and (column is not None or len(names) != 1):
            raise ValueError(
                f"column is {column!r}, but must name the text among the columns {names!r:.200}."
            )
        given = given[names[0] if column is None else column]
    texts = read_column(given, "texts")
    return texts if all_are(texts, str) else list(map(_as_text, texts, range(len(texts))))


def _as_text(cell: Any, row: int) -> str:
    """A missing text is an empty one. A spreadsheet gives a text such as 666 as a number."""
    if isinstance(cell, str):
        return cell
    from pandas import isna

    if isna(cell) is True:
        return ""
    if not isinstance(cell, int | float):
        raise ValueError(f"The text in row {row} is {cell!r:.60}. Give a string for each row.")
    return str(cell).removesuffix(".0")

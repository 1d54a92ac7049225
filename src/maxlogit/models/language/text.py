"""A classifier of raw text."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.base import require_fitted
from maxlogit.models.cross_validated import LogisticRegressionCV
from maxlogit.models.estimator import Estimator
from maxlogit.models.language.ngrams import NGrams
from maxlogit.models.linear import LinearClassifier
from maxlogit.models.logistic import LogisticRegression
from maxlogit.models.maxent.inputs import all_are, check_count, read_rows
from maxlogit.models.maxent.weights import explanation, top_features
from maxlogit.models.targets import read_weights
from maxlogit.solvers.method import DEFAULT_TOL

_PASSED_ON = ("class_weight", "solver", "tol", "max_iter", "verbose", "n_jobs")
_SHOWN = ("classes_", "coef_", "intercept_", "threshold_", "converged_", "n_iter_", "history_")
_CANDIDATE_CS = (1.0, 5.0, 20.0, 100.0)
# Held-out losses then agree with exact fits' to about 1%, in a third of the time.
_SEARCH_TOL = 1e-2
# Texts are turned into vectors this many at a time, which bounds a prediction's memory.
_BATCH = 20_000


class TextClassifier(Estimator):
    """Logistic regression on the tf-idf of word and character n-grams, in any language.

    Parameters
    ----------
    C : float, list of floats, or "cv"
        Inverse strength of the penalty. A list, or "cv" for a standard one, is cross-validated.
    cv : int or splitter or None
        The folds for that; None means five.
    column : str or None
        The column that holds the text, when a data frame has several.
    l1_ratio, class_weight, threshold, solver, tol, max_iter, verbose, n_jobs
        As in `LogisticRegression`.
    """

    kind = "text"

    classes_: Array
    coef_: Array
    intercept_: Array

    def __init__(
        self,
        *,
        C: float | str | Sequence[float] = 20.0,
        cv: Any = None,
        column: str | None = None,
        l1_ratio: float = 0.0,
        class_weight: Any = None,
        threshold: float | str | None = None,
        solver: str = "auto",
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        verbose: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.cv = cv
        self.column = column
        self.l1_ratio = l1_ratio
        self.class_weight = class_weight
        self.threshold = threshold
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(self, texts: Any, labels: Any, sample_weight: Any = None) -> Self:
        """Fit to strings. A missing text counts as an empty one."""
        texts = _read_texts(texts, self.column)
        check_count("labels", len(labels), len(texts))
        grams, vectors = NGrams.learn(texts, read_weights(sample_weight, len(texts)))
        if not vectors.shape[1]:
            raise ValueError("Every text is empty. Check that the right column was given.")
        C = self._choose_C(vectors, labels, sample_weight)
        linear = LogisticRegression(C=C, l1_ratio=self.l1_ratio, threshold=self.threshold)
        linear.set_params(**self._shared_options()).fit(vectors, labels, sample_weight)
        self._hold(grams, linear, C)
        return self

    def _shared_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PASSED_ON}

    def _choose_C(self, *data: Any) -> Any:
        C: Any = _CANDIDATE_CS if isinstance(self.C, str) and self.C == "cv" else self.C
        if not np.ndim(C):
            if self.cv is not None:
                raise ValueError(f"cv has no use with C={C!r}. Give C='cv' or a list of values.")
            return C
        search = LogisticRegressionCV(Cs=C, l1_ratios=(self.l1_ratio,), cv=self.cv)
        return search.set_params(**self._shared_options() | {"tol": _SEARCH_TOL}).fit(*data).C_

    def _hold(self, grams: NGrams, linear: LinearClassifier, C: Any) -> None:
        self._grams, self._linear, self.C_ = grams, linear, float(C)
        for name in _SHOWN:
            setattr(self, name, getattr(linear, name))

    @property
    def coef_names_(self) -> Array:
        """The n-gram of each column of `coef_`."""
        require_fitted(self)
        return np.array(self._grams.names(), object)

    def _apply(self, method: str, texts: Any) -> Array:
        require_fitted(self)
        texts, finish = _read_texts(texts, self.column), getattr(self._linear, method)
        if not texts:
            return finish(self._grams.vectors([""]))[:0]
        batches = (texts[first : first + _BATCH] for first in range(0, len(texts), _BATCH))
        return np.concatenate([finish(self._grams.vectors(batch)) for batch in batches])

    def predict(self, texts: Any) -> Array:
        return self._apply("predict", texts)

    def predict_proba(self, texts: Any) -> Array:
        return self._apply("predict_proba", texts)

    def predict_log_proba(self, texts: Any) -> Array:
        return self._apply("predict_log_proba", texts)

    def decision_function(self, texts: Any) -> Array:
        """Return the last class's log-odds for two classes, else a score per class."""
        return self._apply("decision_function", texts)

    def _by_class(self, weights: Array) -> Array:
        """Share a binary model's one row of weights between its two classes."""
        return np.concatenate([-weights, weights]) / 2 if len(weights) == 1 else weights

    def most_informative(self, n: int = 10) -> Any:
        """Return a frame of the `n` n-grams that most favour each class."""
        require_fitted(self)
        coef = np.concatenate([-self.coef_, self.coef_]) if len(self.coef_) == 1 else self.coef_
        return top_features(sparse.csr_array(coef), self._grams.names(), self.classes_, n)

    def explain(self, text: str) -> Any:
        """Return a frame of what each n-gram of one text adds to each class's score."""
        require_fitted(self)
        vector, names = self._grams.vectors(_read_texts([text], None)), self._grams.names()
        parts = np.column_stack([self.coef_[:, vector.indices] * vector.data, self.intercept_])
        active = [names[j] for j in vector.indices]
        return explanation(self._by_class(parts).T, active, self.classes_.tolist())

    def to_state(self) -> dict[str, Any]:
        require_fitted(self)
        own = {"ngrams": self._grams.to_state(), "C": self.C_, "options": self.saved_options()}
        return LinearClassifier.to_state(self._linear) | own

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = cls().restore_options(state["options"])
        grams, linear = NGrams.from_state(state["ngrams"]), LinearClassifier.from_state(state)
        if linear.n_features_in_ != len(grams):
            raise ValueError("its weights do not match its n-grams")
        model._hold(grams, linear, state["C"])
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _read_texts(given: Any, column: str | None) -> Sequence[str]:
    if hasattr(given, "columns"):
        names = list(getattr(given, "column_names", given.columns))
        if column not in names and (column is not None or len(names) != 1):
            raise ValueError(
                f"column is {column!r}, but must name the text among the columns {names!r:.200}."
            )
        given = given[names[0] if column is None else column]
    texts = read_rows(given.to_pylist() if hasattr(given, "to_pylist") else given, "texts")
    if all_are(texts, str):
        return texts
    from pandas import isna

    for row, text in enumerate(texts):
        if not isinstance(text, str) and isna(text) is not True:
            raise ValueError(f"The text in row {row} is {text!r:.60}. Give a string for each row.")
    return [text if isinstance(text, str) else "" for text in texts]

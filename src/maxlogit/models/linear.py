"""A fitted linear classifier over table columns. It does not import scikit-learn."""

import math
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.design.device import DeviceDense, to_host
from maxlogit.design.sparse import Sparse
from maxlogit.models import scoring
from maxlogit.models.base import Model, require_fitted
from maxlogit.models.blocks import as_source, predicting
from maxlogit.models.encoding import Encoding, side_by_side
from maxlogit.models.matrices import matrix_design, refuse_non_finite
from maxlogit.models.targets import check_length, places_among, read_offset, read_weights, shares_of
from maxlogit.models.threshold import best_threshold, check_threshold

_FEW_VALUES = 20_000


class LinearClassifier(Model):
    kind = "logistic"

    coef_: Array
    """One row for a binary model, else one per class."""
    intercept_: Array
    classes_: Array
    encoding_: Encoding
    threshold_: float | None
    """The probability that the event must exceed; None means one half."""
    uses_offset_: bool
    converged_: bool
    n_iter_: Array
    history_: dict[str, Array]

    @property
    def n_features_in_(self) -> int:
        return self.encoding_.n_inputs

    @property
    def feature_names_in_(self) -> Array:
        if not self.encoding_.named:
            raise AttributeError("The model was fitted on data without column names.")
        return np.array(self.encoding_.input_names(), object)

    @property
    def coef_names_(self) -> Array:
        """A name for each column of `coef_`, such as `age` or `region[north]`."""
        return np.array(self.encoding_.coefficient_names(), object)

    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """Return the event's log-odds for two classes, else a score per class."""
        scores = self._map_scores(X, offset, np.asarray)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        return self._map_scores(X, offset, scoring.probabilities)

    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        return self._map_scores(X, offset, scoring.log_probabilities)

    def predict(self, X: Any, offset: Any = None) -> Array:
        require_fitted(self)
        classes, threshold = self.classes_, self.threshold_
        return self._map_scores(X, offset, lambda s: classes.take(scoring.decisions(s, threshold)))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """Return the accuracy; for soft labels, the mean share that they give the decision."""
        if (source := as_source(X, y, sample_weight, offset)) is not None:
            return predicting.mean_score(source, self.score)
        require_fitted(self)
        decide = partial(scoring.decisions, threshold=self.threshold_)
        decided = to_host(self._map_scores(X, offset, decide))
        weight = read_weights(to_host(sample_weight), len(decided))
        actual = self._outcomes(y, len(decided), weight)
        right = actual == decided if actual.ndim == 1 else actual[np.arange(len(actual)), decided]
        return float(np.average(right, weights=weight))

    def _outcomes(self, y: Any, n_rows: int, weight: Array | None) -> Array:
        """Return each row's class number, -1 for another label, or its shares of the classes."""
        read = shares_of if getattr(self, "soft_labels", False) else places_among
        outcomes = read(to_host(y), self.classes_, weight)
        check_length(len(outcomes), n_rows)
        return outcomes

    def tune_threshold(
        self, X: Any, y: Any, metric: str = "f1", sample_weight: Any = None, offset: Any = None
    ) -> Self:
        """Set `threshold_` to the best "f1", "balanced_accuracy" or "accuracy" on held-out data."""
        scores = self.decision_function(X, offset)
        check_threshold(metric, len(self.classes_))
        if not isinstance(metric, str):
            raise ValueError(
                f"metric is {metric!r}. Name a metric, or fit with threshold={metric}."
            )
        weight = read_weights(sample_weight, len(scores))
        actual = self._outcomes(y, len(scores), weight)
        if actual.min() < 0:
            raise ValueError(f"y needs one of {self.classes_.tolist()} for each row of X.")
        event = actual if actual.ndim == 1 else actual[:, 1]
        self.threshold_ = best_threshold(scores, event, weight, metric)
        return self

    def explain(self, X: Any, offset: Any = None) -> Any:
        """Return each row's contribution per input column; with `intercept` they sum to its score.

        The result is a pandas frame, whose columns are (class, column) pairs when multinomial.
        For sparse X it is a sparse array with the intercept last, or a dict of them by class.
        """
        from maxlogit.models.contributions import contributions

        require_fitted(self)
        parts = self.encoding_.parts(to_host(X), type(self).__name__)
        self._finish(side_by_side(parts), offset, np.asarray)  # It checks X and the offset.
        offset = read_offset(to_host(offset), parts[0].shape[0], len(self.coef_), self.classes_)
        return contributions(self, parts, offset, getattr(X, "index", None))

    def _map_scores(self, X: Any, offset: Any, finish: Callable[[Array], Array]) -> Array:
        require_fitted(self)
        coef, encoding = self.coef_, self.encoding_
        if type(X) is not np.ndarray and (source := as_source(X, offset=offset)) is not None:
            # A copy, since Dask may compute the result after this model has been fitted again.
            predictor = partial(copy(self)._map_scores, finish=finish)
            return predicting.predict(source, encoding, predictor, finish(np.zeros((0, len(coef)))))
        storage = "dense" if type(X) is np.ndarray else sparse.issparse(X) and X.format
        as_it_is = storage and X.dtype.char in "fd" and X.shape[1:] == coef.shape[1:] and X.shape[0]
        if not (as_it_is and encoding.is_plain):
            return self._finish(encoding.transform(X, type(self).__name__), offset, finish)
        # Serving a few rows should not pay for the general route, nor CSC for being converted.
        if offset is None and not self.uses_offset_:
            if storage == "dense" and X.size < _FEW_VALUES and math.isfinite(np.vdot(X, X)):
                return finish(X @ coef.T + self.intercept_)
            if storage == "csc" and np.isfinite(scores := X @ coef.T + self.intercept_).all():
                return finish(scores)
        # Unlike a fit, a product needs no order among a row's columns.
        return self._finish(Sparse(X) if storage == "csr" else matrix_design(X), offset, finish)

    def _finish(self, design: Design, offset: Any, finish: Callable[[Array], Array]) -> Array:
        if self.uses_offset_ and offset is None:
            raise ValueError("The model was fitted with an offset. Pass offset= to predict too.")
        offset = read_offset(to_host(offset), design.shape[0], len(self.coef_), self.classes_)
        n_jobs = getattr(self, "n_jobs", None)
        result = scoring.map_scores(design, self.coef_.T, self.intercept_, offset, finish, n_jobs)
        if result is None:
            refuse_non_finite(design, self.encoding_.coefficient_names)
            raise ValueError("The scores overflow. Check X and the coefficients for huge values.")
        if isinstance(design, DeviceDense) and result.dtype.kind in "biuf":
            return design.send(result)
        return result

    def to_state(self) -> dict[str, Any]:
        require_fitted(self)
        return {
            "classes": self.classes_,
            "coef": self.coef_,
            "intercept": self.intercept_,
            "encoding": self.encoding_.to_state(),
            "threshold": self.threshold_,
            "uses_offset": self.uses_offset_,
            "converged": self.converged_,
            "n_iter": int(self.n_iter_.max()),
            "history": self.history_,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = cls()
        model.classes_ = np.asarray(state["classes"])
        model.coef_ = np.asarray(state["coef"], np.float64, order="F")
        model.intercept_ = np.asarray(state["intercept"], np.float64)
        model.encoding_ = encoding = Encoding.from_state(state["encoding"])
        model.threshold_ = None if state["threshold"] is None else float(state["threshold"])
        model.uses_offset_ = bool(state["uses_offset"])
        model.converged_ = bool(state["converged"])
        model.n_iter_ = np.array([state["n_iter"]])
        model.history_ = dict(state["history"])
        n_scores = 1 if len(model.classes_) == 2 else len(model.classes_)
        width = encoding.n_inputs if encoding.columns is None else encoding.widths.sum()
        if model.coef_.shape != (n_scores, width) or model.intercept_.shape != (n_scores,):
            raise ValueError("its weights do not match its columns and classes")
        if not np.isfinite(model.coef_.sum() + model.intercept_.sum()):
            raise ValueError("its weights are not finite")
        if len(set(model.classes_.tolist())) < len(model.classes_):
            raise ValueError("its classes are repeated")
        check_threshold(model.threshold_, len(model.classes_))
        return model

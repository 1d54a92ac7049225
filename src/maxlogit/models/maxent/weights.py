"""Weights on named features: what a classifier and a tagger both hold, show and save."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.base import Model, require_fitted
from maxlogit.models.maxent.features import Computed, Crossed
from maxlogit.models.maxent.vocabulary import Entries, saved_vocabulary, weighted_sums

FUNCTION_NEEDED = (
    "This model was fitted with your own feature function, which a file cannot hold. "
    "Pass it again: maxlogit.load(path, features=f)."
)

# Predictions use a table of predicates by labels, unless it would be large and mostly empty.
_MOST_WASTE = 8
_SMALL_GRID = 2**23


class WeightedFeatures(Model):
    classes_: Array
    coef_: Array
    """One weight for each feature, in the order of `weights()`."""
    intercept_: Array
    converged_: bool
    n_iter_: int
    history_: dict[str, Array]

    def _hold(self, features: Crossed | Computed, coef: Array) -> None:
        self._features, self.coef_ = features, coef
        self._grid: Array | None = None
        if isinstance(features, Crossed):
            size = len(features.vocabulary) * features.n_labels
            if size <= max(_MOST_WASTE * len(features), _SMALL_GRID):
                self._grid = features.grid(coef)

    def _sum_weights(self, entries: Entries) -> Array:
        """Return each row's score for each label, without the intercepts."""
        assert self._grid is not None
        return weighted_sums(entries, self._grid)

    def weights(self) -> Any:
        """Return a pandas Series of the weights, by predicate and label or by feature name."""
        import pandas as pd

        require_fitted(self)
        return pd.Series(self.coef_, named_index(self._features, self.classes_), name="weight")

    def most_informative(self, n: int = 10) -> Any:
        """Return a frame of the `n` features that most favour each label.

        Feature functions belong to no one label, so theirs are the `n` largest in size.
        """
        require_fitted(self)
        names, (owners, labels) = self._features.vocabulary.names, self._features.owners()
        if labels is None:
            top = _largest(np.abs(self.coef_), n)
            return _ranking([(None, names[j], self.coef_[j]) for j in top])
        by_label = sparse.csc_array(
            (self.coef_, (owners, labels)), (len(names), len(self.classes_))
        )
        return top_features(by_label.T, names, self.classes_, n)

    def to_state(self) -> dict[str, Any]:
        require_fitted(self)
        features = self._features
        kind: dict[str, Any]
        if isinstance(features, Computed):
            kind = {"features": features.vocabulary.names, "functions": features.part_names}
        else:
            some = features.some
            pairs = None if some is None else {"starts": some.indptr, "classes": some.indices}
            kind = {"predicates": features.vocabulary.names, "pairs": pairs}
        return {
            "classes": self.classes_,
            **kind,
            "coef": self.coef_,
            "intercept": self.intercept_,
            "converged": self.converged_,
            "n_iter": self.n_iter_,
            "history": self.history_,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = cls()
        model.classes_ = np.asarray(state["classes"])
        model.intercept_ = np.asarray(state["intercept"], np.float64)
        features = _saved_features(state, len(model.classes_))
        coef = np.asarray(state["coef"], np.float64)
        if coef.shape != (len(features),) or model.intercept_.shape != model.classes_.shape:
            raise ValueError("its weights do not match its features and classes")
        if model.classes_.ndim != 1 or len(model.classes_) < 2:
            raise ValueError("it has fewer than two classes")
        if not (np.isfinite(coef).all() and np.isfinite(model.intercept_).all()):
            raise ValueError("its weights are not finite")
        model._hold(features, coef)
        model.converged_, model.n_iter_ = bool(state["converged"]), int(state["n_iter"])
        model.history_ = dict(state["history"])
        return model


def _saved_features(state: dict[str, Any], n_labels: int) -> Crossed | Computed:
    if "features" in state:
        functions = state["functions"]
        if not isinstance(functions, list | None):
            raise ValueError("its feature functions are not a list of names")
        return Computed(saved_vocabulary(state["features"]), functions)
    vocabulary, pairs = saved_vocabulary(state["predicates"]), state["pairs"]
    if pairs is not None:
        parts = (np.ones(len(pairs["classes"]), bool), pairs["classes"], pairs["starts"])
        pairs = sparse.csr_array(parts, shape=(len(vocabulary), n_labels))
        pairs.check_format()  # The kernels trust these numbers.
    return Crossed(vocabulary, n_labels, pairs)


def named_index(features: Crossed | Computed, classes: Array) -> Any:
    import pandas as pd

    names, owners = features.vocabulary.names, features.owners()
    if isinstance(features, Computed):
        return pd.Index(names, name="feature")
    return pd.MultiIndex([names, classes], owners, names=["predicate", "label"])


def explanation(parts: Array, names: list[str], labels: list[Any]) -> Any:
    """Return a frame of each feature's part in each label's score; the last row is the intercept.

    The likeliest label comes first, as do the features that most favour it over the second.
    """
    import pandas as pd

    ranking = np.argsort(-parts.sum(axis=0), kind="stable")
    lead = parts[:, ranking[0]] - parts[:, ranking[min(1, len(ranking) - 1)]]
    frame = pd.DataFrame(parts, [*names, "intercept"], labels)
    return frame.iloc[np.argsort(-lead, kind="stable"), ranking]


def top_features(weights: sparse.csr_array, names: Sequence[str], classes: Array, n: int) -> Any:
    """Return a frame of the `n` largest positive weights in each class's row."""
    rows = []
    for k, label in enumerate(classes.tolist()):
        span = slice(weights.indptr[k], weights.indptr[k + 1])
        columns, values = weights.indices[span], weights.data[span]
        rows += [(label, names[columns[i]], values[i]) for i in _largest(values, n)]
    return _ranking(rows)


def _largest(values: Array, n: int) -> Array:
    if not isinstance(n, int | np.integer) or n < 1:
        raise ValueError(f"n is {n!r}, but must be a count of at least 1.")
    least = np.partition(values, -n)[-n] if n < len(values) else 0.0
    top = np.flatnonzero((values >= least) & (values > 0))
    return top[np.argsort(-values[top], kind="stable")[:n]]


def _ranking(rows: list[tuple[Any, str, float]]) -> Any:
    import pandas as pd

    return pd.DataFrame(rows, columns=["label", "feature", "weight"])

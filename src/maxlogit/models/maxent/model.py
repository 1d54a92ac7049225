"""A fitted maximum-entropy classifier. It does not import scikit-learn."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.information import in_base
from maxlogit.models import scoring
from maxlogit.models.base import require_fitted
from maxlogit.models.maxent.choices import Choices, read_choices, read_examples
from maxlogit.models.maxent.contexts import row_number
from maxlogit.models.maxent.features import Computed, Crossed, FeatureFunction
from maxlogit.models.maxent.inputs import check_count, read_column
from maxlogit.models.maxent.tables import entries_of, read_contexts
from maxlogit.models.maxent.weights import (
    FUNCTION_NEEDED,
    WeightedFeatures,
    explanation,
    named_index,
)
from maxlogit.models.targets import read_weights


class MaxEntModel(WeightedFeatures):
    """`candidates`, wherever it is taken, lists for each example the labels that it may have."""

    kind = "maxent"

    def predict(self, contexts: Any, candidates: Any = None) -> Array:
        """Return the likeliest labels. Ties go to the first of `classes_`."""
        if candidates is None:
            best = self._map_scores(contexts, None, scoring.decisions)
            return self.classes_.take(best)
        choices, scores = self._scores(contexts, candidates)
        known = len(choices.labels) == len(self.classes_)
        return (self.classes_ if known else np.fromiter(choices.labels, object))[
            choices.best(scores)
        ]

    def predict_proba(self, contexts: Any, candidates: Any = None) -> Array:
        """Return a column for each of `classes_`; labels that are not candidates get zero."""
        return self._map_scores(contexts, candidates, scoring.probabilities)

    def predict_log_proba(self, contexts: Any, candidates: Any = None) -> Array:
        return self._map_scores(contexts, candidates, scoring.log_probabilities)

    def decision_function(self, contexts: Any, candidates: Any = None) -> Array:
        """Return the last class's log-odds for two classes, else a score per class."""
        scores = self._map_scores(contexts, candidates, np.asarray)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def distributions(self, contexts: Any, candidates: Any = None) -> list[dict[Any, float]]:
        """Return each example's probabilities by candidate, those new since training included."""
        choices, scores = self._scores(contexts, candidates)
        prob = np.exp(choices.log_probabilities(scores)).tolist()
        pairs = list(zip(map(choices.labels.__getitem__, choices.codes), prob, strict=True))
        return [dict(pairs[first:stop]) for first, stop in pairwise(choices.edges)]

    def score(
        self, contexts: Any, labels: Any, sample_weight: Any = None, candidates: Any = None
    ) -> float:
        """Return the accuracy."""
        predicted, labels = self.predict(contexts, candidates), read_column(labels, "labels")
        check_count("labels", len(labels), len(predicted))
        if not labels:
            raise ValueError("There are no examples. Give at least one context and its label.")
        right = predicted.astype(object) == np.fromiter(labels, object)
        return float(np.average(right, weights=read_weights(sample_weight, len(right))))

    def conditional_entropy(
        self,
        contexts: Any,
        sample_weight: Any = None,
        candidates: Any = None,
        base: float | None = None,
    ) -> float:
        """Return the model's H(Y | X) over these contexts: what training maximised. In nats."""
        choices, scores = self._scores(contexts, candidates)
        log_prob = choices.log_probabilities(scores)
        each = np.bincount(choices.cases, -np.exp(log_prob) * log_prob)
        return in_base(
            float(np.average(each, weights=read_weights(sample_weight, len(each)))), base
        )

    def expectations(
        self, contexts: Any, labels: Any, sample_weight: Any = None, candidates: Any = None
    ) -> Any:
        """Return a frame of each feature's `empirical` and `model` mean over these examples.

        On the training data of an unpenalised fit the two are equal.
        """
        import pandas as pd

        require_fitted(self)
        contexts = self._read(contexts)
        examples = read_examples(contexts, labels, sample_weight, candidates, self.classes_)
        choices = examples.choices
        design = self._features.design(examples.contexts, choices, examples.place)
        weight = np.ones(choices.n_cases) if examples.weight is None else examples.weight
        prob = np.exp(choices.log_probabilities(self._score_design(design, choices)))
        means = {}
        for name, share in (("empirical", examples.chosen), ("model", prob)):
            totals = np.zeros((len(self.coef_), 1))
            design.add_totals((share * weight[choices.cases])[:, None], totals)
            means[name] = totals[:, 0] / weight.sum()
        return pd.DataFrame(means, named_index(self._features, self.classes_))

    def explain(self, context: Any, candidates: Any = None) -> Any:
        """Return a frame of what each active feature adds to each label's score, for one example.

        The likeliest label comes first, as do the features that most favour it over the second.
        """
        require_fitted(self)
        choices = read_choices(None if candidates is None else [candidates], 1, self.classes_)
        active = self._features.design([context], choices).to_sparse().tocoo()
        names, rows = np.unique(self._features.owners()[0][active.col], return_inverse=True)
        parts = np.zeros((len(names) + 1, len(choices)))
        parts[rows, active.row] = active.data * self.coef_[active.col]
        parts[-1] = self._intercepts(choices)
        shown = [self._features.vocabulary.names[j] for j in names]
        return explanation(parts, shown, [choices.labels[k] for k in choices.codes])

    def _map_scores(
        self, contexts: Any, candidates: Any, finish: Callable[[Array], Array]
    ) -> Array:
        """Return `finish` of the table of scores by example and class."""
        require_fitted(self)
        if candidates is None and self._grid is not None:
            return finish(self._grid_scores(self._read(contexts)))
        choices, scores = self._scores(contexts, candidates)
        if len(choices.labels) > len(self.classes_):
            raise ValueError(
                f"The candidate {choices.labels[-1]!r} is not among classes_, so it has no "
                "column. Use distributions, which gives probabilities by label."
            )
        return finish(choices.table(scores))

    def _scores(self, contexts: Any, candidates: Any) -> tuple[Choices, Array]:
        """Return the alternatives and their scores."""
        require_fitted(self)
        contexts = self._read(contexts)
        choices = read_choices(candidates, len(contexts), self.classes_)
        features, n_cells = self._features, len(contexts) * len(self.classes_)
        # Scoring every label is quicker than picking out the candidates, unless those are few.
        if isinstance(features, Crossed) and self._grid is not None and n_cells <= 8 * len(choices):
            features.refuse_new_labels(choices, row_number)
            scores = self._grid_scores(contexts)
            every = candidates is None
            return choices, scores.ravel() if every else scores[choices.cases, choices.codes]
        return choices, self._score_design(features.design(contexts, choices), choices)

    def _grid_scores(self, contexts: Any) -> Array:
        entries = entries_of(contexts, row_number, self._features.vocabulary)
        return self._sum_weights(entries) + self.intercept_

    def _read(self, contexts: Any) -> Any:
        return read_contexts(contexts, isinstance(self._features, Crossed))

    def _score_design(self, design: Design, choices: Choices) -> Array:
        scores = self._intercepts(choices)[:, None]
        design.add_scores(self.coef_[:, None], scores)
        return scores[:, 0]

    def _intercepts(self, choices: Choices) -> Array:
        """Return each alternative's intercept; a new label gets zero, which is their mean."""
        unknown = np.zeros(len(choices.labels) - len(self.classes_))
        return np.append(self.intercept_, unknown)[choices.codes]

    def with_features(self, features: Any) -> Self:
        if not isinstance(self._features, Computed):
            return super().with_features(features)
        if features is None:
            raise ValueError(FUNCTION_NEEDED)
        function, expected = FeatureFunction(features), self._features.part_names
        if function.part_names != expected:
            raise ValueError(
                f"This model was fitted with {_described(expected)}, but features= gives "
                f"{_described(function.part_names)}. Pass the same as in training."
            )
        self.features, self._features = features, replace(self._features, function=function)
        return self


def _described(part_names: list[str] | None) -> str:
    return "one function" if part_names is None else f"the functions {part_names!r:.200}"

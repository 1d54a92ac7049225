"""The two kinds of feature f_i(x, y): predicates crossed with labels, and the user's functions."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.base import Design
from maxlogit.design.pairs import Pairs
from maxlogit.design.sparse import Sparse
from maxlogit.models.maxent.choices import Choices
from maxlogit.models.maxent.contexts import Place, as_context, row_number
from maxlogit.models.maxent.tables import encode
from maxlogit.models.maxent.vocabulary import Vocabulary


@dataclass(frozen=True)
class Crossed:
    """f(x, y) is a predicate's value in x if y is one particular label, and else zero."""

    vocabulary: Vocabulary
    n_labels: int
    some: sparse.csr_array | None = None
    """Predicates by labels, with an entry for each feature. None stands for all the pairs."""

    def __len__(self) -> int:
        return len(self.vocabulary) * self.n_labels if self.some is None else self.some.nnz

    @cached_property
    def pairs(self) -> sparse.csr_array:
        if self.some is None:
            return sparse.csr_array(np.ones((len(self.vocabulary), self.n_labels), bool))
        return self.some

    def owners(self) -> tuple[Array, Array | None]:
        """Return each feature's name and label, as numbers."""
        pairs = self.pairs
        return np.repeat(np.arange(pairs.shape[0]), np.diff(pairs.indptr)), pairs.indices

    def design(
        self, contexts: Sequence[Any], choices: Choices, place: Place = row_number
    ) -> Design:
        """Return a row for each alternative and a column for each feature."""
        self.refuse_new_labels(choices, place)
        matrix = encode(contexts, place, self.vocabulary)
        return Pairs(matrix, self.pairs, choices.cases, choices.codes).cheapest()

    def refuse_new_labels(self, choices: Choices, place: Place) -> None:
        if len(choices.labels) > self.n_labels:
            case = choices.cases[(choices.codes >= self.n_labels).argmax()]
            raise ValueError(
                f"The candidate {choices.labels[self.n_labels]!r} in {place(int(case))} was not "
                "seen in training, so it has no weights. Leave it out."
            )

    def grid(self, coef: Array) -> Array:
        """Arrange the weights by predicate and label, with zeros for the pairs that have none."""
        if self.some is None:
            return coef.reshape(len(self.vocabulary), self.n_labels)
        parts = (coef, self.some.indices, self.some.indptr)
        return sparse.csr_array(parts, self.some.shape).toarray()


class FeatureFunction:
    """One function that returns features by name, or several that return a value each."""

    def __init__(self, given: Any) -> None:
        self._whole = given if callable(given) else None
        self._parts = {} if callable(given) else _named(given)
        self.part_names = None if callable(given) else list(self._parts)

    def evaluate(self, contexts: Sequence[Any], choices: Choices) -> Iterator[Any]:
        """Yield the features of each alternative in turn."""
        function, labels = self._whole or self._gathered, choices.labels
        for x, (first, stop) in zip(contexts, pairwise(choices.edges.tolist()), strict=True):
            some = choices.allowed is not None
            for y in [labels[k] for k in choices.codes[first:stop].tolist()] if some else labels:
                yield as_context(function(x, y))

    def _gathered(self, x: Any, y: Any) -> dict[str, Any]:
        return {name: value for name, part in self._parts.items() if (value := part(x, y))}


def _named(given: Any) -> dict[str, Callable[[Any, Any], Any]]:
    """Name functions by their dict's keys, by their own names if those differ, or by position."""
    if isinstance(given, list | tuple):
        names = [getattr(function, "__name__", "<lambda>") for function in given]
        if "<lambda>" in names or len(set(names)) < len(names):
            names = [f"f{position}" for position in range(len(names))]
        given = dict(zip(names, given, strict=True))
    if not (isinstance(given, Mapping) and given and all(map(callable, given.values()))):
        raise ValueError(
            "features must be None, a function f(x, y) that returns names or {name: value}, "
            "or a list or dict of functions f(x, y) that each return a number."
        )
    return {str(name): function for name, function in given.items()}


def alternative_place(choices: Choices, place: Place) -> Place:
    """Turn a description of cases into one of alternatives."""
    return lambda row: (
        f"{place(int(choices.cases[row]))} with label {choices.labels[choices.codes[row]]!r}"
    )


@dataclass(frozen=True)
class Computed:
    """f(x, y) is whatever the user's function says."""

    vocabulary: Vocabulary
    part_names: list[str] | None
    function: FeatureFunction | None = None
    """None only while a model is being loaded."""

    def __len__(self) -> int:
        return len(self.vocabulary)

    def owners(self) -> tuple[Array, Array | None]:
        return np.arange(len(self)), None

    def design(
        self, contexts: Sequence[Any], choices: Choices, place: Place = row_number
    ) -> Design:
        assert self.function is not None
        found = self.function.evaluate(contexts, choices)
        return Sparse(encode(found, alternative_place(choices, place), self.vocabulary))

"""The labels that each example may take, and the one that it did."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, repeat
from typing import Any

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.maxent.inputs import all_are, check_count, read_column, read_rows
from maxlogit.models.maxent.vocabulary import numbering
from maxlogit.models.targets import (
    MOST_CLASSES,
    factorise_labels,
    read_labels,
    read_weights,
    refuse_oversized,
)
from maxlogit.objective.choice import Choice


@dataclass(frozen=True)
class Choices:
    """An alternative is one case with one label. They are listed by case, and then by label."""

    n_cases: int
    labels: list[Any]
    allowed: sparse.csr_array | None = None
    """Cases by labels, with an entry for each alternative. None allows every label."""

    def __len__(self) -> int:
        return self.n_cases * len(self.labels) if self.allowed is None else self.allowed.nnz

    @cached_property
    def edges(self) -> Array:
        """Each case's first alternative, and then their number."""
        if self.allowed is None:
            return np.arange(self.n_cases + 1) * len(self.labels)
        return self.allowed.indptr.astype(np.intp)

    @cached_property
    def codes(self) -> Array:
        """Each alternative's label number."""
        if self.allowed is None:
            return np.tile(np.arange(len(self.labels), dtype=np.int32), self.n_cases)
        return self.allowed.indices.astype(np.int32, copy=False)

    @cached_property
    def cases(self) -> Array:
        """Each alternative's case number."""
        return np.repeat(np.arange(self.n_cases, dtype=np.int32), np.diff(self.edges))

    def table(self, scores: Array) -> Array:
        """Arrange the alternatives' scores by case and label, with -inf for what is ruled out."""
        if self.allowed is None:
            return scores.reshape(self.n_cases, len(self.labels))
        table = np.full((self.n_cases, len(self.labels)), -np.inf)
        table[self.cases, self.codes] = scores
        return table

    def log_probabilities(self, scores: Array) -> Array:
        return Choice(scores, edges=self.edges).log_probabilities(scores)

    def best(self, scores: Array) -> Array:
        """Return each case's best label number. Ties go to the first."""
        if self.allowed is None:
            return self.table(scores).argmax(axis=1)
        firsts = self.edges[:-1]
        winners = np.flatnonzero(scores == np.maximum.reduceat(scores, firsts)[self.cases])
        return self.codes[winners[np.searchsorted(winners, firsts)]]


def read_classes(labels: Sequence[Any], offered: Iterable[Any] = ()) -> Array:
    """Return the distinct labels and candidates, sorted.

    Candidates lift the limit on classes, since then no example has a score for each.
    """
    with _single_labels():
        extra = set(offered)
        distinct = extra.union(labels)
    sound = len(distinct) >= 2 and (extra or len(distinct) <= MOST_CLASSES)
    if sound and all_are(distinct, str):  # These need no pandas, which takes a while to import.
        return np.array(sorted(distinct), object)
    listed = np.fromiter(chain(labels, extra), object)
    return (factorise_labels(listed) if sound else read_labels(listed))[0]


def label_numbers(labels: Sequence[Any], known: list[Any]) -> Array:
    """Return each label's place among those known, or -1."""
    numbers = dict(zip(known, count()))
    with _single_labels():
        return np.fromiter(map(numbers.get, labels, repeat(-1)), np.intp, len(labels))


def read_choices(candidates: Any, n_cases: int, classes: Array) -> Choices:
    """Read each example's candidate labels. Those not among `classes` are numbered after them."""
    labels = classes.tolist()
    if candidates is None:
        return Choices(n_cases, labels)
    lists = [labels if some is None else some for some in _candidate_lists(candidates, n_cases)]
    refuse_oversized(sum(map(len, lists)), 0, 1)
    numbers = numbering()
    with _single_labels():
        listed = chain(labels, chain.from_iterable(lists))
        codes = np.fromiter(map(numbers.__getitem__, listed), np.int32)[len(labels) :]
    edges = np.cumsum([0, *map(len, lists)])
    allowed = sparse.csr_array((np.ones(len(codes), bool), codes, edges), (n_cases, len(numbers)))
    allowed.sum_duplicates()
    return Choices(n_cases, list(numbers), allowed)


def _candidate_lists(candidates: Any, n_cases: int) -> Sequence[Collection[Any] | None]:
    rows = read_rows(candidates, "candidates")
    check_count("candidates", len(rows), n_cases)
    if set(map(type, rows)) <= {list, tuple, set} and all(rows):
        return rows
    lists: list[Collection[Any] | None] = []
    for row, given in enumerate(rows):
        listed = isinstance(given, Iterable) and not isinstance(given, str)
        lists.append(list(given) if listed else None)
        if given is not None and not lists[-1]:
            raise ValueError(
                f"candidates is {given!r} in row {row}. Give each example a list of one or more "
                "labels, or None for them all."
            )
    return lists


@contextmanager
def _single_labels() -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise ValueError(f"Each label must be one string or number ({error}).") from None


@dataclass(frozen=True)
class Examples:
    """Labelled examples of positive weight."""

    contexts: Any
    """As `read_contexts` returns them."""
    classes: Array
    target: Array
    """Each case's label number."""
    choices: Choices
    weight: Array | None = None
    rows: Array | None = None
    """The cases' rows in the user's data, if some were left out."""

    def place(self, case: int) -> str:
        return f"row {case if self.rows is None else self.rows[case]}"

    @cached_property
    def chosen(self) -> Array:
        """Whether each alternative is its case's label."""
        return self.choices.codes == self.target[self.choices.cases]

    def choice_family(self) -> Choice:
        choices = self.choices
        weight = None if self.weight is None else self.weight[choices.cases]
        return Choice(self.chosen.astype(np.float64), weight, edges=choices.edges)


def read_examples(
    contexts: Any, labels: Any, sample_weight: Any, candidates: Any, classes: Array | None = None
) -> Examples:
    """Check labelled data. Without `classes`, they are all the labels and candidates, sorted."""
    labels = read_column(labels, "labels")
    check_count("labels", len(labels), len(contexts))
    if not len(contexts):
        raise ValueError("There are no examples. Give at least one context and its label.")
    weight, rows = read_weights(sample_weight, len(contexts)), None
    lists = None if candidates is None else _candidate_lists(candidates, len(contexts))
    if weight is not None and not weight.all():
        rows = np.flatnonzero(weight)
        listed = isinstance(contexts, list | tuple)
        contexts = [contexts[row] for row in rows] if listed else contexts[rows]
        labels, weight = [labels[row] for row in rows], weight[rows]
        lists = lists and [lists[row] for row in rows.tolist()]
    if classes is None:
        classes = read_classes(labels, chain.from_iterable(filter(None, lists or ())))
    choices = read_choices(lists, len(contexts), classes)
    refuse_oversized(len(choices), 0, 1)
    target = label_numbers(labels, choices.labels)
    examples = Examples(contexts, classes, target, choices, weight, rows)
    known = target >= 0 if lists is None else np.add.reduceat(examples.chosen, choices.edges[:-1])
    if not known.all():
        case = int(known.argmin())
        raise ValueError(
            f"The label {labels[case]!r} in {examples.place(case)} is not among "
            f"{'the classes' if lists is None else 'its candidates'}. Correct it, or drop the row."
        )
    return examples

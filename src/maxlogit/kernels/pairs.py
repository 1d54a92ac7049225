"""Products with predicates crossed with labels, when only some pairs have a weight.

Each run of rows that belong to one case reads that case's predicates once.
"""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel

Contexts = tuple[Array, Array, Array]
"""Row starts, predicates and values."""
Partners = tuple[Array, Array, int]
"""Each predicate's first pair, each pair's label, and the number of labels."""


@kernel
def _run_end(cases: Array, first: int) -> int:
    stop = first + 1
    while stop < cases.size and cases[stop] == cases[first]:
        stop += 1
    return stop


@kernel
def gather(
    contexts: Contexts, partners: Partners, cases: Array, labels: Array, coef: Array, out: Array
) -> None:
    """Add each row's score to `out`."""
    starts, predicates, values = contexts
    firsts, paired, n_labels = partners
    by_label, first = np.zeros(n_labels), 0
    while first < cases.size:
        stop, case = _run_end(cases, first), cases[first]
        for row in range(first, stop):
            by_label[labels[row]] = 0.0
        for entry in range(starts[case], starts[case + 1]):
            predicate, value = predicates[entry], values[entry]
            for pair in range(firsts[predicate], firsts[predicate + 1]):
                by_label[paired[pair]] += value * coef[pair]
        for row in range(first, stop):
            out[row] += by_label[labels[row]]
        first = stop


@kernel
def scatter(
    contexts: Contexts,
    partners: Partners,
    cases: Array,
    labels: Array,
    mass: Array,
    squared: bool,
    out: Array,
) -> None:
    """Add to `out` each pair's values, or their squares, times the rows' mass."""
    starts, predicates, values = contexts
    firsts, paired, n_labels = partners
    by_label, first = np.zeros(n_labels), 0
    while first < cases.size:
        stop, case = _run_end(cases, first), cases[first]
        for row in range(first, stop):
            by_label[labels[row]] += mass[row]
        for entry in range(starts[case], starts[case + 1]):
            predicate, value = predicates[entry], values[entry] ** 2 if squared else values[entry]
            for pair in range(firsts[predicate], firsts[predicate + 1]):
                out[pair] += value * by_label[paired[pair]]
        for row in range(first, stop):
            by_label[labels[row]] = 0.0
        first = stop

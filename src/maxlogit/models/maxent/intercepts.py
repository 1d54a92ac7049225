"""Which labels' intercepts the examples can determine."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.models.maxent.choices import Examples


@dataclass(frozen=True)
class Intercepts:
    anchors: Array
    """One label of each group that competes; only differences within a group matter."""
    infinite: Array
    """Labels that, alone or as a group, only win or only lose against the others."""


def study_intercepts(examples: Examples) -> Intercepts:
    """Draw an arrow from each example's label to its rivals.

    Intercepts are finite just when every arrow lies on a cycle.
    Source: Ford (1957), Amer. Math. Monthly 64(8).
    """
    choices, n_labels = examples.choices, len(examples.classes)
    groups, infinite = np.zeros(n_labels, np.intp), np.zeros(n_labels, bool)
    wins = np.bincount(examples.target, examples.weight, n_labels)
    if choices.allowed is not None:
        from scipy.sparse.csgraph import connected_components

        ends = (examples.target[choices.cases], choices.codes)
        arrows = sparse.coo_array((np.ones(len(choices)), ends), (n_labels, n_labels))
        groups = connected_components(arrows, connection="strong")[1]
        winners, losers = groups[ends[0]], groups[ends[1]]
        lopsided = winners != losers
        infinite = np.isin(groups, np.union1d(winners[lopsided], losers[lopsided]))
        # The others are infinite as seen from the largest group.
        infinite &= groups != np.bincount(groups, 1 + wins / (1 + wins.sum())).argmax()
    commonest_first = np.argsort(-wins, kind="stable")
    anchors = np.zeros(n_labels, bool)
    anchors[commonest_first[np.unique(groups[commonest_first], return_index=True)[1]]] = True
    return Intercepts(anchors & ~infinite, infinite)

"""Exact decoding of a first-order maximum-entropy Markov model.

Source: McCallum, Freitag and Pereira (2000), ICML.
"""

import numpy as np

from maxlogit import kernels
from maxlogit.arrays import Array

# Rough nanoseconds: NumPy's cost for each pair of tags and each step, and loading the kernel.
_PAIR_COST, _STEP_COST, _LOADING_COST = 2.0, 15_000.0, 3e8
_MOST_PAIRS_AT_ONCE = 2**17


class Decoder:
    """P(tag | previous tag, words) is the softmax of a word's scores plus a row of transitions."""

    def __init__(self, opening: Array, transitions: Array) -> None:
        self._opening, self._transitions = opening, transitions
        self._tops = transitions.max(axis=1)
        self._odds = np.exp(transitions - self._tops[:, None]).T
        self._plain_cost = 0.0

    def decode(self, scores: Array, edges: Array) -> Array:
        """Return the tags of the likeliest sequences. No sentence may be empty."""
        scores -= scores.max(axis=1, keepdims=True)
        # The next word's normaliser depends only on this word's tag, so it is charged here.
        normalisers = np.log(np.exp(scores) @ self._odds + 1e-300) + self._tops
        normalisers[edges[:-1]] = 0.0
        scores[:-1] -= normalisers[1:]
        scores[edges[:-1]] += self._opening
        # The kernel is loaded once doing without it has cost as much as loading it.
        if self._plain_cost < _LOADING_COST:
            self._plain_cost += _PAIR_COST * scores.size * scores.shape[1]
            self._plain_cost += _STEP_COST * np.diff(edges).max()
        return best_paths(scores, self._transitions, edges, self._plain_cost >= _LOADING_COST)


def best_paths(nodes: Array, transitions: Array, edges: Array, compiled: bool) -> Array:
    """Maximise each sentence's sum of node and transition scores, by Viterbi's algorithm."""
    tags = np.empty(len(nodes), np.intp)
    if compiled:
        kernels.viterbi.best_paths(nodes, transitions, edges, tags)
        return tags
    lengths = np.diff(edges)
    longest_first = np.argsort(-lengths, kind="stable")
    step = max(1, _MOST_PAIRS_AT_ONCE // transitions.size)
    for first in range(0, len(lengths), step):
        some = longest_first[first : first + step]
        _side_by_side(nodes, transitions, edges[some], lengths[some], tags)
    return tags


def _side_by_side(
    nodes: Array, transitions: Array, firsts: Array, lengths: Array, tags: Array
) -> None:
    """Decode sentences, longest first, a position at a time."""
    unfinished = np.searchsorted(-lengths, -np.arange(1, lengths[0]))
    steps = [firsts[:count] + position for position, count in enumerate(unfinished.tolist(), 1)]
    for words in steps:
        reached = np.ascontiguousarray(nodes[words - 1].T)
        nodes[words] += (reached[:, None] + transitions[:, :, None]).max(axis=0).T
    lasts = firsts + lengths - 1
    tags[lasts] = nodes[lasts].argmax(axis=1)
    for words in reversed(steps):
        tags[words - 1] = (nodes[words - 1] + transitions.T[tags[words]]).argmax(axis=1)

"""Exact decoding of a first-order maximum-entropy Markov model.

Source: McCallum, Freitag and Pereira (2000), ICML.
"""

import numpy as np

from maxlogit import kernels
from maxlogit.arrays import Array

_MOST_PAIRS_AT_ONCE = 2**17


class Decoder:
    """P(tag | previous tag, words) is the softmax of a word's scores plus a row of transitions."""

    def __init__(self, opening: Array, transitions: Array) -> None:
        self._opening, self._transitions = opening, transitions
        self._tops = transitions.max(axis=1)
        self._odds = np.exp(transitions - self._tops[:, None])
        # No choice of earlier tag changes a tag's chance by more than the two rows' ranges.
        self._swing = 0.99 * np.exp(-np.ptp(transitions - transitions.mean(axis=0), axis=1))

    def decode(self, scores: Array, edges: Array, compiled: bool) -> Array:
        """Return the tags of the likeliest sequences, by Viterbi's algorithm.

        No sentence may be empty, and `scores` is overwritten.
        """
        if compiled:
            return kernels.tagging.best_paths(scores, edges, self._opening, self._odds, self._swing)
        scores -= scores.max(axis=1, keepdims=True)
        # The next word's normaliser depends only on this word's tag, so it is charged here.
        normalisers = np.log(np.exp(scores) @ self._odds.T + 1e-300) + self._tops
        normalisers[edges[:-1]] = 0.0
        scores[:-1] -= normalisers[1:]
        scores[edges[:-1]] += self._opening
        tags, lengths = np.empty(len(scores), np.intp), np.diff(edges)
        longest_first = np.argsort(-lengths, kind="stable")
        step = max(1, _MOST_PAIRS_AT_ONCE // self._odds.size)
        for first in range(0, len(lengths), step):
            some = longest_first[first : first + step]
            _side_by_side(scores, self._transitions, edges[some], lengths[some], tags)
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

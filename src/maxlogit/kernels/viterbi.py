"""The best path through each sentence."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import ordered_kernel


@ordered_kernel
def best_paths(nodes: Array, transitions: Array, edges: Array, out: Array) -> None:
    """Write what `models.language.decoding.best_paths` returns. `nodes` is overwritten."""
    n_tags = nodes.shape[1]
    best = np.empty(n_tags)
    for sentence in range(edges.size - 1):
        first, stop = edges[sentence], edges[sentence + 1]
        for i in range(first + 1, stop):
            best[:] = -np.inf
            for before in range(n_tags):
                reached = nodes[i - 1, before]
                for k in range(n_tags):
                    offer = reached + transitions[before, k]
                    best[k] = offer if offer > best[k] else best[k]
            for k in range(n_tags):
                nodes[i, k] += best[k]
        # Finding each step's origin again on the way back costs less than recording them all.
        for i in range(stop - 1, first - 1, -1):
            top, out[i] = -np.inf, 0
            for k in range(n_tags):
                offer = nodes[i, k] + (transitions[k, out[i + 1]] if i + 1 < stop else 0.0)
                if offer > top:
                    top, out[i] = offer, k

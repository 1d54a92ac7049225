"""A tagger's loops. `edges` holds each sentence's first word, and then the number of words."""

import numpy as np

from maxlogit.arrays import Array
from maxlogit.kernels.compiler import kernel, ordered_kernel
from maxlogit.kernels.elementary import exp_negative, prefetch


@kernel
def columns(
    numbers: Array,
    edges: Array,
    n_views: int,
    reach: int,
    digits: Array,
    bases: Array,
    table: Array,
    keys: Array,
    found: Array,
) -> Array:
    """Return what `TemplateIndex.columns` does. `digits` holds template, step and stride."""
    out, key = np.empty((edges[-1], bases.size), np.int32), np.empty(bases.size, np.int64)
    for sentence in range(edges.size - 1):
        for i in range(edges[sentence], edges[sentence + 1]):
            place = (i + reach * (sentence + 1)) * n_views
            for t in range(bases.size):
                key[t] = bases[t]
            for part in range(digits.shape[1]):
                key[digits[0, part]] += numbers[place + digits[1, part]] * digits[2, part]
            for t in range(bases.size):
                if key[t] < table.size:
                    out[i, t] = table[key[t]]
                    continue
                # Bisection without branches. The last key is above any that is sought.
                low, size = 0, keys.size
                while size > 1:
                    half = size // 2
                    low += half * (keys[low + half - 1] < key[t])
                    size -= half
                out[i, t] = found[low] if keys[low] == key[t] else -1
    return out


@kernel
def sum_rows(columns: Array, grid: Array) -> Array:
    """Return for each word the sum of its predicates' rows of weights; -1 stands for none."""
    n_words, n_tags = columns.shape[0], grid.shape[1]
    out = np.zeros((n_words, n_tags))
    for i in range(n_words):
        for t in range(columns.shape[1]):
            ahead = np.intp(columns[min(i + 1, n_words - 1), t]) * n_tags
            for k in range(0, min(n_tags + 7, 32), 8):
                prefetch(grid, ahead + k)
            if columns[i, t] >= 0:
                row = np.uintp(columns[i, t])
                for k in range(n_tags):
                    out[i, k] += grid[row, k]
    return out


@ordered_kernel
def best_paths(scores: Array, edges: Array, opening: Array, odds: Array, swing: Array) -> Array:
    """Return what `Decoder.decode` does, from products rather than sums of logarithms.

    A tag whose path is below swing[tag] * swing[leader] of the leader's cannot catch up.
    """
    n_tags = scores.shape[1]
    tags, path, own = np.zeros(scores.shape[0], np.intp), np.empty(n_tags), np.empty(n_tags)
    for sentence in range(edges.size - 1):
        first, stop, leader = edges[sentence], edges[sentence + 1], 0
        for i in range(first, stop):
            top = -np.inf
            for k in range(n_tags):
                own[k] = scores[i, k] + (opening[k] if i == first else 0.0)
                top = own[k] if own[k] > top else top
            for k in range(n_tags):
                own[k] = exp_negative(own[k] - top)
            if i > first:
                _step(path, leader, own, odds, swing, scores[i])
            leader = 0
            for k in range(n_tags):
                path[k] = own[k]
                leader = k if own[k] > own[leader] else leader
        # Finding each step's origin again on the way back costs less than recording them all.
        tags[stop - 1] = leader
        for i in range(stop - 1, first, -1):
            top = 0.0
            for k in range(n_tags):
                if scores[i, k] > 0.0 and scores[i, k] * odds[k, tags[i]] > top:
                    top, tags[i - 1] = scores[i, k] * odds[k, tags[i]], k
    return tags


@kernel
def _step(path: Array, leader: int, own: Array, odds: Array, swing: Array, before: Array) -> None:
    """Extend the paths into `own`, and write each earlier tag's path over its normaliser."""
    scale = 1.0 / max(path[leader], 1e-300)
    for j in range(own.size):
        before[j] = 0.0
        if path[j] * scale >= swing[j] * swing[leader]:
            total = 1e-300
            for k in range(own.size):
                total += own[k] * odds[j, k]
            before[j] = path[j] * scale / total
    for k in range(own.size):
        path[k] = 0.0
    for j in range(own.size):
        if before[j] > 0.0:
            for k in range(own.size):
                offer = before[j] * odds[j, k]
                path[k] = offer if offer > path[k] else path[k]
    for k in range(own.size):
        own[k] *= path[k]

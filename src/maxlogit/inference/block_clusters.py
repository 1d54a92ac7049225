"""Gradients summed by cluster, when a cluster's rows may lie in any of the blocks."""

from functools import partial
from typing import NamedTuple

import numpy as np

from maxlogit.arrays import Array
from maxlogit.design.table import Codes
from maxlogit.inference.reading import numbered
from maxlogit.inference.robust import cluster_sums
from maxlogit.models.blocks.rows import Rows
from maxlogit.models.blocks.training import BlockTraining, Encoder


class _Sums(NamedTuple):
    labels: Array
    gradients: Array


def cluster_meat(training: BlockTraining, coef: Array, root: Array) -> tuple[Array, int]:
    """Return the clusters' summed outer products, in the units of `root`, and their number."""
    parts = training.likelihood.source.fold(partial(_of_block, training.encoder, coef, root), _add)
    assert parts is not None
    sums = _pooled(parts).gradients
    numbered(np.arange(len(sums)))  # Refuses a single cluster.
    return sums.T @ sums, len(sums)


def _of_block(encoder: Encoder, coef: Array, root: Array, block: Rows) -> list[_Sums] | None:
    from pandas import factorize

    rows = encoder.reading.counted(block)
    if rows is None:
        return None
    codes, labels = factorize(rows.cluster)
    with rows.locating_errors():
        if codes.min() < 0:
            raise ValueError(
                f"cluster is NaN (a missing value) in row {codes.argmin()}. Fill it in."
            )
    likelihood = encoder.encode(rows)
    return [
        _Sums(np.asarray(labels), cluster_sums(likelihood, likelihood.scores(coef), root, codes))
    ]


def _add(first: list[_Sums], second: list[_Sums]) -> list[_Sums]:
    """Pool only when the waiting parts outgrow the pooled one, which keeps the work linear."""
    parts = first + second
    waiting = sum(len(part.labels) for part in parts[1:])
    return [_pooled(parts)] if waiting >= len(parts[0].labels) else parts


def _pooled(parts: list[_Sums]) -> _Sums:
    from pandas import factorize

    codes, labels = factorize(np.concatenate([part.labels for part in parts]))
    gradients = np.zeros((len(labels), parts[0].gradients.shape[1]))
    Codes(codes, len(labels)).add_totals(np.vstack([part.gradients for part in parts]), gradients)
    return _Sums(labels, gradients)

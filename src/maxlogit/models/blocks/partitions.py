"""Dask arrays and data frames. Each pass is one round: a task per partition, then a tree of sums.

Tasks keep no state, so Dask can redo whatever a lost worker held.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from itertools import pairwise
from operator import getitem
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask import config
from dask.base import compute, get_scheduler, is_dask_collection, persist
from dask.delayed import Delayed, delayed
from dask.highlevelgraph import HighLevelGraph
from dask.sizeof import sizeof
from dask.task_spec import List, Task, TaskRef
from scipy import sparse

from maxlogit.arrays import Array
from maxlogit.design.device import namespace_of
from maxlogit.kernels import pool
from maxlogit.models.blocks.rows import Result, Rows, RowSource, fold_in_order, for_rows
from maxlogit.models.encoding import Encoding

_NAMES = ("X", "y", "sample_weight", "offset", "cluster")
_FAN_IN = 32
# Dask would merge small Parquet partitions, and differently for X and for y.
_KEEP_PARTITIONS = {"optimization.tune.active": False}


class DaskRows(RowSource):
    block_cost = 1.5e6
    is_remote = True

    def __init__(self, X: Any, y: Any, weight: Any, offset: Any) -> None:
        if X.ndim != 2:
            raise ValueError(f"Expected 2D array, but X has {X.ndim} dimension(s). Reshape it.")
        if isinstance(X, da.Array):
            if namespace_of(X._meta) is not None:
                raise ValueError("Dask blocks on a GPU cannot be used. Call X.to_backend('numpy').")
            X = _whole_rows(X)
            self._lengths = X.chunks[0]
        else:
            self._lengths = (np.nan,) * X.npartitions
        self._X = X
        # Settled now, since a round may be started from another thread.
        self._scheduler = get_scheduler(collections=[X])
        self._parts = [X, *map(self._aligned, (y, weight, offset), _NAMES[1:]), None]
        self.roles = {"target": None if isinstance(y, da.Array) else getattr(y, "name", None)}

    def with_clusters(self, cluster: Any) -> "DaskRows":
        other = copy(self)
        other._parts = [*self._parts[:-1], other._aligned(cluster, "cluster")]
        return other

    def _aligned(self, values: Any, name: str) -> Any:
        """Cut labels, weights or offsets where X is cut."""
        if values is None or np.isscalar(values):
            return values
        if isinstance(values, da.Array):
            values = _whole_rows(values)
        if is_dask_collection(values):
            lengths = values.chunks[0] if isinstance(values, da.Array) else (np.nan,)
            unknown = np.isnan(sum(lengths) + sum(self._lengths))
            if unknown and values.npartitions == len(self._lengths):
                return values  # Each block checks that its parts are equally long.
            if not isinstance(values, da.Array):
                values = values.to_dask_array(lengths=True)
            elif np.isnan(sum(lengths)):
                values = values.copy().compute_chunk_sizes()
        if np.isnan(sum(self._lengths)):
            self._lengths = compute(*map(delayed(_length), _partitions(self._X)))
        if isinstance(values, da.Array):
            for_rows(np.empty((len(values), 0)), sum(self._lengths), name)
            return values.rechunk({0: self._lengths})
        values = for_rows(values, sum(self._lengths), name)
        return da.from_array(values, (self._lengths, *values.shape[1:]), name=False)

    @cached_property
    def _inputs(self) -> "_Inputs":
        on_cluster = hasattr(getattr(self._scheduler, "__self__", None), "scheduler_info")
        return _Inputs(self._parts, self._lengths, hold=on_cluster)

    def fold(
        self, work: Callable[[Rows], Result | None], combine: Callable[[Result, Result], Result]
    ) -> Result | None:
        name, tasks = self._inputs.tasks(work)
        keys, level = [(name, i) for i in range(len(self._lengths))], 0
        while len(keys) > 1:
            level += 1
            groups = [keys[start : start + _FAN_IN] for start in range(0, len(keys), _FAN_IN)]
            keys = [(f"{name}-sum{level}", i) for i in range(len(groups))]
            tasks |= {
                key: Task(key, fold_in_order, List(*map(TaskRef, group)), combine)
                for key, group in zip(keys, groups, strict=True)
            }
        graph = self._inputs.graph(name, tasks)
        return Delayed(keys[0], graph, layer=name).compute(
            optimize_graph=False, scheduler=self._scheduler
        )

    def hold(self, change: Callable[[Rows], Rows | None]) -> "DaskRows":
        name, tasks = self._inputs.tasks(change)
        chunks = ((np.nan,) * len(self._lengths),)
        # An array in name only: each of its blocks is a `Rows`, or None.
        changed = da.Array(self._inputs.graph(name, tasks), name, chunks, meta=np.empty(0))
        other = copy(self)
        held = changed.persist(optimize_graph=False, scheduler=self._scheduler)
        other._inputs = _Inputs([held], chunks[0], hold=False)
        return other

    def predict(self, encoding: Encoding, work: Callable[[Rows], Array], like: Array) -> Any:
        inputs = _Inputs(self._parts, self._lengths, hold=False)
        name, tasks = inputs.tasks(work, like.ndim)
        chunks = (self._lengths, *((size,) for size in like.shape[1:]))
        return da.Array(inputs.graph(name, tasks), name, chunks, meta=like)


class _Inputs:
    """The partitions of X, y, weights and offsets, and the graphs of tasks over them."""

    def __init__(self, parts: list[Any], lengths: tuple[float, ...], hold: bool) -> None:
        """With `hold`, workers keep the partitions between rounds, on disk if need be."""
        count = len(lengths)
        arrays = [i for i, part in enumerate(parts) if isinstance(part, da.Array)]
        frames = [i for i, part in enumerate(parts) if i not in arrays and is_dask_collection(part)]
        groups = [
            [parts[i] for i in arrays],
            [_bundled([parts[i] for i in frames])] if frames else [],
        ]
        with config.set(_KEEP_PARTITIONS):
            # Workers let go of what no collection refers to any more.
            self._held = [each for group in groups for each in (persist(*group) if hold else group)]
        partitions = [*map(_partitions, self._held)]
        self._lazy: list[Any] = [each[0] for each in partitions]
        columns = [[part] * count for part in parts]
        for i, each in zip(arrays, partitions, strict=False):
            columns[i] = [TaskRef(block.key) for block in each]
        for place, i in enumerate(frames):
            columns[i] = [Task(None, getitem, TaskRef(both.key), place) for both in partitions[-1]]
        self._arguments = list(zip(*columns, strict=True))
        if np.isnan(sum(lengths)):
            self._places = [(1 / count, f"Partition {i}", 0) for i in range(count)]
        else:
            edges = np.cumsum([0, *lengths]).tolist()
            self._places = [((b - a) / max(edges[-1], 1), "", a) for a, b in pairwise(edges)]

    def tasks(self, work: Callable[[Rows], Any], ndim: int = 1) -> tuple[str, dict[Any, Any]]:
        """Return a task for each partition. Many share one copy of `work`, which costs a wait."""
        name = f"maxlogit-{uuid4().hex}"
        tasks: dict[Any, Any] = {}
        job: Any = work
        if len(self._places) > _FAN_IN:
            job = TaskRef(f"{name}-work")
            tasks[job.key] = Task(job.key, _itself, work)
        for i, (place, arguments) in enumerate(zip(self._places, self._arguments, strict=True)):
            key = (name, i, *[0] * (ndim - 1))
            tasks[key] = Task(key, _run, *place, job, *arguments)
        return name, tasks

    def graph(self, name: str, tasks: dict[Any, Any]) -> HighLevelGraph:
        return HighLevelGraph.from_collections(name, tasks, dependencies=self._lazy)


def _bundled(frames: list[Any]) -> Any:
    """Make one collection whose partitions are tuples of the frames' partitions.

    Optimised apart, X and y would each get a shuffle of their own, and so their own order of rows.
    """
    options = {"align_dataframes": False, "enforce_metadata": False, "transform_divisions": False}
    return frames[0].map_partitions(_tuple_of, *frames[1:], meta=frames[0]._meta, **options)


def _tuple_of(*partitions: Any) -> tuple[Any, ...]:
    return partitions


def _whole_rows(array: Any) -> Any:
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def _partitions(collection: Any) -> list[Delayed]:
    with config.set(_KEEP_PARTITIONS):
        partitions = collection.to_delayed()
    return list(partitions.ravel() if isinstance(collection, da.Array) else partitions)


def _length(block: Any) -> int:
    return int(block.shape[0])


def _itself(value: Any) -> Any:
    return value


def _run(
    share: float, place: str, first: int, work: Callable[[Rows], Any], X: Any, *others: Any
) -> Any:
    if X is None:
        return None
    rows = X if isinstance(X, Rows) else _as_rows(share, place, first, X, others)
    with pool.threads(1):  # Dask's own threads fill the cores.
        return work(rows)


@sizeof.register(Rows)
def _bytes_of(rows: Rows) -> int:
    """Dask moves whatever seems small to the task, rather than the task to it."""
    return int(sizeof(rows.X))


def _as_rows(share: float, place: str, first: int, X: Any, others: tuple[Any, ...]) -> Rows:
    n = _length(X)
    others = tuple(np.full(n, part) if np.isscalar(part) else part for part in others)
    X = sparse.csr_array(X) if sparse.issparse(X) else X
    rows = Rows(X, *others, share=share, place=place, numbers=range(first, first + n))
    with rows.locating_errors():
        for part, name in zip(others, _NAMES[1:], strict=True):
            if part is not None and len(part) != n:
                raise ValueError(
                    f"X has {n} rows here and {name} has {len(part)}. Partition them alike."
                )
    return rows

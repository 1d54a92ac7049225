"""A plain thread pool for serial kernels, with BLAS held to one thread meanwhile.

Numba's own threading layers abort after a fork or on concurrent calls; this one does not.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  Loads SciPy's BLAS, so that the controller sees it.
from threadpoolctl import ThreadpoolController

from maxlogit.arrays import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

_budget: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _keep_freed_memory() -> None:
    """glibc hands back every block larger than any yet freed, so each pass would fault anew."""
    np.empty(30 * 2**20, np.uint8)


class _Job(Generic[Result]):
    """A call on another thread. Futures would add 30 microseconds to every pass."""

    def __init__(self, call: Callable[[], Result]) -> None:
        self._call = call
        self._error: BaseException | None = None
        self._running = threading.Lock()
        self._running.acquire()
        try:
            inbox = _shared.idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            threading.Thread(target=_serve, args=(inbox,), name="maxlogit", daemon=True).start()
        inbox.put(self)

    def run(self, inbox: "SimpleQueue[_Job[Any]]") -> None:
        try:
            self._result = self._call()
        except BaseException as error:
            self._error = error
        del self._call
        _shared.idle.append(inbox)
        self._running.release()

    def wait(self) -> None:
        with self._running:
            pass

    def result(self) -> Result:
        self.wait()
        if self._error is not None:
            raise self._error
        return self._result


def _serve(inbox: SimpleQueue[_Job[Any]]) -> None:
    while True:
        inbox.get().run(inbox)


class _Shared:
    """What concurrent fits share: the workers, and the BLAS settings to restore."""

    def __init__(self) -> None:
        self.blas_threads: list[int] = []
        self.users = 0
        self.reset()

    def reset(self) -> None:
        """Start afresh; a forked child inherits neither threads nor their fits."""
        if self.users:
            self._restore_blas()
        self.users = 0
        self.lock = threading.Lock()
        self.idle: list[SimpleQueue[_Job[Any]]] = []
        """The inboxes of workers that have nothing to do."""

    def enter(self) -> None:
        with self.lock:
            if not self.users:
                _keep_freed_memory()
                self.blas_threads = [library.num_threads for library in _blas_libraries()]
                for library in _blas_libraries():
                    library.set_num_threads(1)
            self.users += 1

    def leave(self) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self._restore_blas()

    def _restore_blas(self) -> None:
        for library, count in zip(_blas_libraries(), self.blas_threads, strict=True):
            library.set_num_threads(count)


_shared = _Shared()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.reset)


@contextmanager
def threads(n_jobs: int | None = None) -> Iterator[None]:
    """Let `fan_out` use `n_jobs` threads; negative numbers count back from all cores.

    None takes what BLAS was allowed, so OMP_NUM_THREADS and joblib's limits are honoured.
    Inside another `threads` block or a worker, the outer budget stands.
    """
    if _budget.get() is not None:
        yield
        return
    _shared.enter()
    if n_jobs is None:
        n_jobs = max(_shared.blas_threads, default=-1)
    token = _budget.set(n_jobs if n_jobs > 0 else max(1, (os.cpu_count() or 1) + 1 + n_jobs))
    try:
        yield
    finally:
        _budget.reset(token)
        _shared.leave()


def thread_count() -> int:
    return _budget.get() or 1


def fan_out(work: Callable[[Iterator[Item]], Result], items: Sequence[Item]) -> list[Result]:
    """Give each thread one run of consecutive items; return the results in order.

    The split depends only on the thread count, so sums come out the same to the bit.
    """
    count = min(thread_count(), len(items))
    if count <= 1:
        return [work(iter(items))]
    abandoned = False

    def run(part: int) -> Result:
        share = items[len(items) * part // count : len(items) * (part + 1) // count]
        token = _budget.set(1)
        try:
            return work(item for item in share if not abandoned)
        finally:
            _budget.reset(token)

    others = [_Job(partial(run, part)) for part in range(1, count)]
    try:
        return [run(0), *(other.result() for other in others)]
    except BaseException:
        abandoned = True
        for other in others:
            other.wait()
        raise


def map_items(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `[function(item) for item in items]`, computed on the pool."""
    runs = fan_out(lambda run: [function(item) for item in run], items)
    return [result for run in runs for result in run]


def sum_runs(
    work: Callable[[Iterator[Item]], tuple[float, Array]], items: Sequence[Item]
) -> tuple[float, Array]:
    """Fan out work that returns a number and an array, and add up both in order."""
    (number, array), *others = fan_out(work, items)
    for more, other in others:
        number += more
        with np.errstate(invalid="ignore"):
            array += other
    return number, array


def interruptibly(call: Callable[[], Result]) -> Result:
    """Run a long foreign call on a thread of its own, so that Ctrl-C need not wait for it."""
    return _Job(call).result()

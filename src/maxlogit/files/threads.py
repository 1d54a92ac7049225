"""Work on a stream of blocks with several threads, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 8  # about as many as one thread that reads the file can feed


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but a few items ahead, on threads. Arrow and NumPy release the GIL."""
    n_threads = min(pa.cpu_count(), _MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(n_threads)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > n_threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # No waiting: a dropped generator is closed by a finaliser, where Python ignores Ctrl-C.
        pool.shutdown(wait=False, cancel_futures=True)

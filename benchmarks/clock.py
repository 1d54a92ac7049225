"""Time and peak memory of one block of code."""

import ctypes
import re
import signal
import time
from pathlib import Path

_PROCESS = Path("/proc/self")


class Clock:
    """Times a `with` block, and ends the process if that takes over `limit` seconds.

    The limit is SIGALRM's default action, the one thing that stops compiled code at once.
    `extra_bytes` is the rise in peak resident memory; it stays None off Linux.
    """

    def __init__(self, limit: float | None = None, *, watch_memory: bool = False) -> None:
        self.limit = limit
        self.watch_memory = watch_memory and (_PROCESS / "clear_refs").exists()
        self.seconds = 0.0
        self.extra_bytes: int | None = None

    def __enter__(self) -> None:
        if self.watch_memory:
            _reset_peak()
            self._peak_before = _peak_bytes()
        signal.setitimer(signal.ITIMER_REAL, self.limit or 0)
        self._start = time.perf_counter()

    def __exit__(self, *exception: object) -> None:
        self.seconds = time.perf_counter() - self._start
        signal.setitimer(signal.ITIMER_REAL, 0)
        if self.watch_memory:
            self.extra_bytes = _peak_bytes() - self._peak_before


def _reset_peak() -> None:
    # Pages that the allocator kept from earlier work would be reused unseen.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    (_PROCESS / "clear_refs").write_text("5")


def _peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", (_PROCESS / "status").read_text())[0])

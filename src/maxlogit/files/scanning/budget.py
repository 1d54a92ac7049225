"""How much memory there is to use, and whether some files would fit in it."""

import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from maxlogit.files.formats import detect_format
from maxlogit.files.scanning.tables import parquet_shape
from maxlogit.files.source import Readable, Source, as_source

# The interpreter with NumPy, SciPy, Numba, scikit-learn and Arrow loaded.
_LIBRARY_BYTES = 400 * 2**20
# Blocks being read, typed and summed, the sample, and what the allocators hold on to.
_BYTES_PER_BLOCK_VALUE = 256
# A loaded value is held as read, as typed and in the design, and a fit adds a little.
_BYTES_PER_LOADED_VALUE = 28
_UNITS = "BKMGT"


def parse_size(size: str | float) -> int:
    """Return the bytes in a size such as "1G", "512 MB" or "1.5GiB". K is 1,024."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([KMGT])I?)?B?\s*", str(size).upper())
    n_bytes = int(float(match[1]) * 1024 ** _UNITS.index(match[2] or "B")) if match else 0
    if n_bytes < 1024:
        raise ValueError(f"{size!r} is not an amount of memory. Give one such as 800M or 2G.")
    return n_bytes


def default_budget() -> int:
    """Return half of the machine's memory, or of the container's if that is less."""
    total = 8 * 2**30  # Windows cannot be asked this way.
    if hasattr(os, "sysconf"):
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total // 2


def block_values(budget: int) -> int:
    """Return how many values a block may hold."""
    return max(4096, _room(budget) // _BYTES_PER_BLOCK_VALUE)


def _room(budget: int) -> int:
    return budget - min(_LIBRARY_BYTES, budget // 2)


def fits_in_memory(sources: Sequence[Readable], budget: int, format: str | None = None) -> bool:
    """Estimate, from the files' sizes and first lines, whether loading them stays in the budget."""
    n_values = sum(_count_values(as_source(source), format) for source in sources)
    return n_values * _BYTES_PER_LOADED_VALUE <= _room(budget)


def _count_values(source: Source, format: str | None) -> float:
    size, format = os.path.getsize(source.path), detect_format(source, format)
    if format == "parquet" and not source.gzipped:
        n_rows, n_columns = parquet_shape(source)
        return n_rows * n_columns
    if format in ("parquet", "xlsx"):
        return size / 2
    head = source.head().encode()
    stored = len(zlib.compress(head)) if source.gzipped else len(head)
    return size / max(stored, 1) * sum(map(head.count, b",;\t| \n"))

"""Parsed blocks on disk, so that text is parsed once however many passes follow."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

from maxlogit.models.blocks.rows import Rows


class Spool:
    """The file has no name, so nothing else can alter it, and it goes when the process does."""

    def __init__(self, blocks: Iterable[Rows]) -> None:
        self.n_rows = 0
        self._starts: list[int] = []
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile(prefix="maxlogit-")  # noqa: SIM115
        close = weakref.finalize(self, _discard, self._file)
        try:
            for rows in blocks:
                self._append(rows)
        except BaseException:
            close()
            raise

    def _append(self, rows: Rows) -> None:
        self._starts.append(self._file.tell())
        self.n_rows += len(rows)
        try:
            pickle.dump(rows, self._file, protocol=5)
            self._file.flush()
        except OSError as error:
            message = (
                f"Cannot keep the parsed rows in {tempfile.gettempdir()}: "
                f"{os.strerror(error.errno or 0)}. Set TMPDIR to a folder with room for 8 bytes "
                "a value, or convert to Parquet, which needs none"
            )
            raise OSError(error.errno, message, rows.place) from error

    def __iter__(self) -> Iterator[Rows]:
        for start in self._starts:
            with self._lock:
                self._file.seek(start)
                rows = pickle.load(self._file)
            yield rows


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing retries a write that a full disk refused.
        file.close()

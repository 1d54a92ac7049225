"""A file of data, opened with the user's options."""

import os
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any

from maxlogit.files.formats import TABLE_FORMATS, detect_format
from maxlogit.files.source import Source
from maxlogit.files.tables.grid import TableOptions
from maxlogit.workflow.options import FileOptions

_FORMAT_NAMES = {"libsvm": "a LIBSVM", "events": "an event", "conllu": "a CoNLL-U"}


class DataFile(Source):
    """A source that knows its format, and how far the work on it has come.

    Work calls `begin` with the name of each stage, and perhaps a function that any thread may ask
    for the share of that stage that is done.
    """

    def __init__(self, path: str, options: FileOptions, begin: Callable[..., None]) -> None:
        self.options, self.begin = options, begin
        self._open_files: list[IO[bytes]] = []
        self._remembered: dict[Hashable, Any] = {}
        super().__init__(path, self.options.encoding)

    def remembered(self, key: Hashable, find: Callable[[], Any]) -> Any:
        if key not in self._remembered:
            self._remembered[key] = find()
        return self._remembered[key]

    @cached_property
    def format(self) -> str:
        return detect_format(self, self.options.format)

    def holds_table(self, named_columns: bool) -> bool:
        """Lines of words are a table too, where the user or the model speaks of its columns."""
        guessed_events = self.format == "events" and self.suffix != ".events"
        if guessed_events and named_columns and self.options.format is None:
            return True
        return self.format in TABLE_FORMATS

    @property
    def table_options(self) -> TableOptions:
        given = self.options.given()
        return TableOptions(**{name: given[name] for name in given if name != "encoding"})

    def describe(self, format: str) -> str:
        """Return words for a file that is no table, and refuse the options of tables."""
        subject = f"{self.name}, which is read as {_FORMAT_NAMES.get(format, 'a text')} file"
        self.options.allow_only(("encoding", "format"), subject)
        return subject

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with super().open() as file:
            self._open_files.append(file)
            try:
                yield file
            finally:
                self._open_files.remove(file)

    def share_read(self) -> float | None:
        """Return how far the latest reader has come, if known. Any thread may ask."""
        try:
            descriptor = self._open_files[-1].fileno()
            return os.lseek(descriptor, 0, os.SEEK_CUR) / os.fstat(descriptor).st_size
        except (ArithmeticError, IndexError, OSError, ValueError, AttributeError):
            return None

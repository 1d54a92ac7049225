"""Where results go: a file written atomically, gzipped if its name says so, or standard output."""

import gzip
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, TypeAlias, cast

from maxlogit.files.source import Readable, Source
from maxlogit.store.atomic import atomic_path, check_writable

Destination: TypeAlias = str | os.PathLike[str] | None  # None and "-" are standard output


def check_not_input(path: Destination, inputs: Iterable[Readable]) -> None:
    """Refuse an output that is one of the inputs, under any name or link."""
    if path is None or path == "-" or not os.path.isfile(path):
        return
    for source in inputs:
        name = source.name if isinstance(source, Source) else source
        from_stdin = name in ("-", "standard input")
        try:
            same = os.path.samestat(
                os.stat(path), os.stat(sys.stdin.fileno() if from_stdin else name)
            )
        except OSError:
            continue  # its reader will say what is wrong with it
        if same:
            raise ValueError(f"{path} is also an input, and would be lost. Choose another name.")


@contextmanager
def open_output(path: Destination, inputs: Iterable[Readable] = ()) -> Iterator[IO[bytes]]:
    """Yield a binary stream. A file appears whole or not at all, and never replaces an input."""
    if path is None or path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    check_not_input(path, inputs)
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        if os.fspath(path).lower().endswith(".gz"):
            # Digits barely shrink at the slower levels.
            with gzip.GzipFile("", "wb", 1, file, mtime=0) as zipped:
                yield cast(IO[bytes], zipped)
        else:
            yield file


def check_outputs(outputs: Mapping[str, str | None], inputs: Sequence[Readable]) -> None:
    """Refuse, before any work is done, an output that could not or must not be written."""
    taken: dict[str, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        if path in ("", "-"):
            raise ValueError(f"{option} needs the name of a file.")
        check_not_input(path, inputs)
        check_writable(path)
        if (other := taken.setdefault(os.path.realpath(path), option)) != option:
            raise ValueError(f"{other} and {option} both name {path}. Give each its own file.")

"""An input file or standard input, gzipped or not, as UTF-8 text or as bytes."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

BLOCK_BYTES = 4 * 2**20
HEAD_BYTES = 2**19
MAX_LINE_BYTES = 256 * 2**20
BOM = "\ufeff"


class Source:
    """Something to read, any number of times. `path` is taken literally; "-" is standard input.

    Every reader takes a path or a `Source`. Make one to give an encoding, or to read standard
    input twice, as in `detect_format` and then a reader: it is kept in a temporary file for as
    long as the `Source` lives. Gzip is recognised by content.
    """

    def __init__(self, path: str | os.PathLike[str], encoding: str | None = None) -> None:
        self.path = self.name = os.fspath(path)
        self.encoding = encoding
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"Unknown --encoding {encoding!r}. Usual ones are gb18030, cp1252 and utf-16."
            ) from None
        if self.path == "-":
            self.name = "standard input"
            self._keep(sys.stdin.buffer)
        elif not os.path.isfile(self.path):  # a pipe; anything else fails here, with its name
            with open(self.path, "rb") as pipe:
                self._keep(pipe)
        with open(self.path, "rb") as file:
            self.gzipped = file.read(2) == b"\x1f\x8b"

    def _keep(self, stream: IO[bytes]) -> None:
        descriptor, self.path = tempfile.mkstemp(prefix="maxlogit-")
        weakref.finalize(self, os.unlink, self.path)
        with open(descriptor, "wb") as copy:
            shutil.copyfileobj(stream, copy)

    def remembered(self, key: Hashable, find: Callable[[], Any]) -> Any:
        """Return what `find` learns from the file. A subclass may keep it; a scan has too many."""
        return find()

    @property
    def suffix(self) -> str:
        return format_suffix(self.name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield the unzipped bytes. Faults of gzip or encoding in the block become ValueError."""
        try:
            with gzip.open(self.path) if self.gzipped else open(self.path, "rb") as file:
                yield cast(IO[bytes], file)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{self.name} is a damaged or truncated gzip file: {error}") from None
        except UnicodeError:
            raise ValueError(
                f"{self.name} is not {self.encoding or 'UTF-8'} text. Name its encoding with "
                "--encoding: gb18030 for Chinese from Windows or Excel, cp1252 for Western "
                "European, utf-16 for Excel's 'Unicode text'."
            ) from None

    def _pieces(self, size: int) -> Iterator[bytes]:
        """Yield UTF-8 in pieces that end with a line, the last perhaps without its line end."""
        with self.open() as file:
            text = io.TextIOWrapper(file, self.encoding, newline="") if self.encoding else None
            rest = b""
            while new := (text.read(size).encode() if text else file.read(size)):
                # A final CR may be half of a CRLF.
                end = new.rfind(b"\n") + 1 or new.rfind(b"\r", 0, -1) + 1
                if end:
                    yield _checked(b"".join([rest, memoryview(new)[:end]]))
                    rest = b""
                rest += new[end:]
                self.check_line_size(len(rest))
                size = max(size, len(rest))  # doubling keeps a very long line linear in time
            if rest:
                yield _checked(rest)

    def check_line_size(self, n_bytes: int) -> None:
        if n_bytes > MAX_LINE_BYTES:
            limit = MAX_LINE_BYTES // 2**20
            raise ValueError(f"{self.name} has a line longer than the limit of {limit} MiB.")

    def blocks(self, size: int | None = None) -> Iterator[bytes]:
        """Yield valid UTF-8 without byte-order marks, about `size` bytes of whole lines at a time.

        Each block ends with LF. Other line ends inside it may remain: see `unix_lines`.
        """
        for block in self._pieces(size or BLOCK_BYTES):
            if b"\xef" in block:
                block = block.replace(BOM.encode(), b"")  # joined files have several
            if not block.endswith(b"\n"):
                block = unix_lines(block + b"\n")
            yield block

    def head(self) -> str:
        """Return the first half megabyte or so of whole lines, each ending with LF."""
        head = b""
        for block in self.blocks(HEAD_BYTES):
            head += block
            if len(head) > HEAD_BYTES // 2 and head.count(b"\n") > 20:
                break
        return unix_lines(head).decode()

    def lines(self) -> Iterator[str]:
        """Yield each line exactly as it is, with its line end and any byte-order mark."""
        for piece in self._pieces(HEAD_BYTES):
            yield from io.StringIO(piece.decode(), newline="")


Readable: TypeAlias = str | os.PathLike[str] | Source


def as_source(source: Readable) -> Source:
    return source if isinstance(source, Source) else Source(source)


def format_suffix(name: str | os.PathLike[str]) -> str:
    """Return the extension in lower case, ignoring `.gz`."""
    return Path(os.fspath(name).lower().removesuffix(".gz")).suffix


def unix_lines(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _checked(piece: bytes) -> bytes:
    if not piece.isascii():
        piece.decode()
    if b"\0" in piece:  # valid UTF-8, but really UTF-16 or no text at all
        raise UnicodeError
    return piece

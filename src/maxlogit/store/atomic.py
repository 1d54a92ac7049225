"""Write a file all at once, or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_writable(name: str) -> None:
    """Raise the `OSError` that writing would, where that can be known beforehand."""
    if os.path.isdir(name):
        raise IsADirectoryError(errno.EISDIR, "Cannot write a file over a folder", name)
    if os.path.isfile(name) and not os.access(name, os.W_OK):
        raise PermissionError(errno.EACCES, "Cannot write over a read-only file", name)
    if not os.path.exists(name) and not Path(os.path.realpath(name)).parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "Cannot write: the folder does not exist", name)


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block ends without error.

    On an error or Ctrl-C the temporary file is removed and an existing file stays whole. An
    `OSError` (a full disk, a missing folder) names `path`. A symbolic link is followed, and a
    replaced file keeps its permissions.
    """
    name = os.fspath(path)
    check_writable(name)
    if os.path.exists(name) and not os.path.isfile(name):
        yield Path(name)  # a pipe or a device, such as /dev/null, must not be replaced
        return
    target = Path(os.path.realpath(name))
    # The suffix is kept for writers that choose a format by it.
    temporary = target.with_name(f".maxlogit-{os.urandom(6).hex()}{target.suffix[:20]}")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, temporary, str(temporary)):
            raise  # about some other file
        raise OSError(error.errno, f"Cannot write: {os.strerror(error.errno)}", name) from error
    finally:
        if temporary.exists():
            temporary.unlink()

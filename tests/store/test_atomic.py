import errno
import os

import pytest

from maxlogit.store.atomic import atomic_path


def write(path, text, then=None):
    with atomic_path(path) as temporary:
        temporary.write_text(text)
        if then:
            raise then


def test_new_file_has_the_usual_permissions(tmp_path):
    write(tmp_path / "a", "new")
    (tmp_path / "b").write_text("new")
    assert (tmp_path / "a").read_text() == "new"
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "b").stat().st_mode


def test_link_and_permissions_of_a_replaced_file_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write(link, "new")
    assert link.is_symlink()
    assert real.read_text() == "new"
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_failure_leaves_the_old_file_and_nothing_else(tmp_path, error):
    write(tmp_path / "a", "old")
    with pytest.raises(error):
        write(tmp_path / "a", "new", then=error)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_errors_name_the_file(tmp_path):
    with pytest.raises(OSError, match=r"No space.*model\.bin"):
        write(tmp_path / "model.bin", "", then=OSError(errno.ENOSPC, "full"))
    with pytest.raises(FileNotFoundError, match=r"folder does not exist.*model\.bin"):
        write(tmp_path / "absent" / "model.bin", "")
    with pytest.raises(IsADirectoryError):
        write(tmp_path, "")


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with atomic_path(tmp_path / "pipe") as path:
        assert path == tmp_path / "pipe"
    assert path.is_fifo()

import pytest


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    """Return a function that writes text or bytes to a file and gives its path."""
    folder = tmp_path_factory.mktemp("files")

    def write(content, name="data.csv"):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a small file span many blocks."""
    monkeypatch.setattr("maxlogit.files.source.BLOCK_BYTES", 64)
    monkeypatch.setattr("maxlogit.files.libsvm._BLOCK_BYTES", 64)


@pytest.fixture(scope="session")
def result_or_none():
    """Return a function that runs a reader, and allows only an error that names the file."""

    def run(reader, path):
        try:
            return reader(path)
        except ValueError as error:
            message = str(error)
        assert path.name in message
        return None

    return run

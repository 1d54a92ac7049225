import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from maxlogit.store.archive import read_archive, write_archive

STATE = {"coef": np.arange(6.0).reshape(2, 3).T, "C": np.inf, "classes": np.array(["否", "是"])}
KEYS = st.sampled_from(["$", "dtype", "shape", "member", "values", "keys", "value"]) | st.text()
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
ARRAYS = arrays.arrays(
    arrays.floating_dtypes(endianness="<")
    | arrays.integer_dtypes(endianness="<")
    | arrays.datetime64_dtypes(endianness="<")
    | arrays.boolean_dtypes(),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
)


def nested(leaves, keys):
    return st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("archive") / "model.mlg"


def write_document(path, members=(), **fields):
    document = {"format": "maxlogit", "version": 1, "kind": "k", "state": {}} | fields
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in [("model.json", json.dumps(document)), *members]:
            archive.writestr(name, data)


@given(nested(SCALARS | ARRAYS, KEYS | st.integers()))
def test_round_trip(path, value):
    write_archive(path, "kind", {"value": value})
    assert repr(read_archive(path)) == repr(("kind", {"value": value}))


@pytest.mark.parametrize(
    "array",
    [
        np.array([["a", "好瓜"], ["", "\ud800"]]),
        np.array(["a", "b\0"], dtype="T"),
        np.array(["a", 1, None, np.inf, True], dtype=object),
        np.array([], dtype=str),
        np.arange(12.0).reshape(3, 4)[::2, ::-1],
    ],
)
def test_arrays_keep_dtype_and_are_writable(path, array):
    write_archive(path, "kind", {"array": array})
    loaded = read_archive(path)[1]["array"]
    np.testing.assert_array_equal(loaded, array, strict=True)
    assert loaded.flags.writeable


def test_equal_states_give_equal_bytes(path):
    write_archive(path, "kind", STATE)
    first = path.read_bytes()
    write_archive(path, "kind", read_archive(path)[1])
    assert path.read_bytes() == first


@pytest.mark.parametrize("value", [print, {1}, np.array([print]), np.zeros(1, "i4,i4")])
def test_code_and_unknown_objects_are_not_stored(tmp_path, value):
    with pytest.raises(TypeError, match="cannot hold"):
        write_archive(tmp_path / "model", "kind", {"value": value})
    assert not list(tmp_path.iterdir())


def test_foreign_newer_and_truncated_files_are_told_apart(path):
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a maxlogit model"):
        read_archive(path)
    write_document(path, version=2, state={"$": "unknown"})
    with pytest.raises(ValueError, match=r"newer maxlogit.*Upgrade"):
        read_archive(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="damaged or truncated"):
        read_archive(path)


def test_file_that_claims_terabytes_is_refused(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", "{}")
        archive.filelist[0].file_size = 2**42
    with pytest.raises(ValueError, match=r"unpacks to more than.*16 GiB"):
        read_archive(path)


@pytest.mark.parametrize(
    "entries",
    [
        [{"dtype": "U", "values": ["x" * 10**5] + [""] * 10**5}],
        [{"dtype": "|u1", "member": "zeros"}] * 1000,
    ],
)
def test_small_members_cannot_multiply_past_the_limit(path, entries):
    state = {"a": [{"$": "array", "shape": [-1]} | entry for entry in entries]}
    write_document(path, [("zeros", bytes(2**20))], state=state)
    with pytest.raises(ValueError, match="unpacks to more than"):
        read_archive(path)


def state_or_none(path):
    try:
        return read_archive(path)[1]
    except ValueError as error:
        message = str(error)
    assert str(path) in message
    return None


@settings(max_examples=200)
@given(st.integers(0, 10**4), st.integers(0, 255))
def test_a_changed_byte_never_changes_the_model_silently(path, position, byte):
    write_archive(path, "kind", STATE)
    data = bytearray(path.read_bytes())
    data[position % len(data)] = byte
    path.write_bytes(data)
    assert repr(state_or_none(path)) in (repr(None), repr(STATE))


@given(
    st.sampled_from(["array", "dict", "float"]),
    st.dictionaries(KEYS, nested(SCALARS | st.sampled_from(["<f8", "O", "U", "a"]), KEYS)),
)
def test_any_document_gives_a_state_or_a_clear_error(path, tag, entry):
    write_document(path, [("a", bytes(8))], state={"value": entry | {"$": tag}})
    state = state_or_none(path)
    assert state is None or list(state) == ["value"]

import gzip
import io

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from maxlogit.files.libsvm import LibsvmSchema, infer_libsvm_schema, libsvm_batches, read_libsvm


@pytest.mark.parametrize("zero_based", [False, True])
def test_agrees_with_scikit_learn(write, rng, small_blocks, zero_based):
    X, content = rng.normal(size=(60, 9)) * (rng.random((60, 9)) < 0.3), io.BytesIO()
    y, queries = rng.integers(-1, 2, 60), np.arange(60)
    dump_svmlight_file(X, y, content, zero_based=zero_based, comment="a:b", query_id=queries)
    path = write(gzip.compress(content.getvalue()), "data.gz")
    data = read_libsvm(path)
    assert data.schema == infer_libsvm_schema(path) == LibsvmSchema(int(not zero_based), 9)
    assert LibsvmSchema.from_state(data.schema.to_state()) == data.schema
    assert (data.features != load_svmlight_file(path)[0]).nnz == 0
    np.testing.assert_array_equal(data.labels, y, strict=True)
    streamed = sparse.vstack([batch.features for batch in libsvm_batches(path, data.schema)])
    assert (streamed != data.features).nnz == 0


def test_untidy_lines(write):
    data = read_libsvm(write("\ufeff+1\t3:1e1  1:.5 \r\n\r\n-1\r0\u00a02:－2 # why"))
    assert data.features.toarray().tolist() == [[0.5, 0, 10], [0, 0, 0], [0, -2, 0]]
    assert data.features.has_canonical_format
    assert (data.labels.tolist(), data.rows.tolist()) == ([1, -1, 0], [1, 3, 4])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"1 {2**40}:1", "limit of 268,435,456"),
        ("1 2:1 2:3", "occurs twice"),
        ("1,2 2:1", "not one number"),
        ("2:1", "no label"),
        *(
            (f"1 {pair}", "not a pair")
            for pair in ["2:", ":2", "2", "2:3:4", "2.5:1", "-2:1", "2:nan"]
        ),
    ],
)
def test_bad_lines_are_named(write, line, message):
    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        read_libsvm(write(f"1 1:1\n{line}\n1 1:1\n"))


def test_prediction_keeps_every_row_at_the_training_width(write):
    (batch,) = libsvm_batches(write("1 1:5 9:1\n1 0:1\n2:7\n1 x\n"), LibsvmSchema(1, 3))
    assert batch.features.toarray().tolist() == [[5, 0, 0], [0, 0, 0], [0, 7, 0], [0, 0, 0]]
    assert list(batch.problems) == [1, 3]


def test_a9a(shared):
    train = read_libsvm(shared / "data/libsvm/a9a.gz")
    test = read_libsvm(shared / "data/libsvm/a9a.t.gz", train.schema)
    assert (train.features.shape, test.features.shape) == ((32_561, 123), (16_281, 123))

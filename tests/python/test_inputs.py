"""Arrays, lists, sparse matrices, labels and weights."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from support import make_estimator, serialize_model

import weald


def make_unaligned_view(X):
    """Returns a view whose elements are not aligned in memory."""
    records = np.zeros(X.shape, dtype=[("flag", "u1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


def make_read_only_view(X):
    return np.broadcast_to(X, X.shape)


def make_noncanonical_csr(X):
    halved_matrix = scipy.sparse.csr_array(X[:, ::-1] / 2)
    indices = X.shape[1] - 1 - halved_matrix.indices
    return scipy.sparse.csr_array(
        (halved_matrix.data.repeat(2), indices.repeat(2), halved_matrix.indptr * 2), shape=X.shape
    )


def make_int64_csc(X):
    matrix = scipy.sparse.csc_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


CONVERTERS = {
    "fortran": np.asfortranarray,
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "unaligned": make_unaligned_view,
    "read_only": make_read_only_view,
    "list": np.ndarray.tolist,
    "unnamed_frame": pd.DataFrame,
    **{
        dtype: lambda X, dtype=dtype: X.astype(dtype)
        for dtype in ("f4", "f2", ">f8", "i1", "i8", "O", "g")
    },
    "csr": scipy.sparse.csr_matrix,
    "csc_float32": lambda X: scipy.sparse.csc_array(X, dtype=np.float32),
    "coo_integers": lambda X: scipy.sparse.coo_array(X, dtype=np.int16),
    "lil": scipy.sparse.lil_array,
    "duplicate_entries": make_noncanonical_csr,
    "int64_indices": make_int64_csc,
}


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_all_input_formats_produce_the_same_forest(convert, numeric_data):
    X, y = numeric_data[0].round() + 0.0, numeric_data[1]
    baseline = make_estimator(weald.RandomForestClassifier).fit(X, y)
    assert serialize_model(
        make_estimator(weald.RandomForestClassifier).fit(convert(X), y)
    ) == serialize_model(baseline)
    for rows in (X, X[:1]):
        assert_array_equal(baseline.predict_proba(convert(rows)), baseline.predict_proba(rows))
        assert_array_equal(baseline.apply(convert(rows)), baseline.apply(rows))


def test_input_sparse_matrix_is_not_modified(numeric_data):
    X = make_noncanonical_csr(numeric_data[0])
    indices = X.indices.copy()
    make_estimator(weald.RandomForestRegressor).fit(X, numeric_data[2])
    assert_array_equal(X.indices, indices)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "convert", [np.asarray, np.asfortranarray, lambda X: X[::-1, ::2], pd.DataFrame]
)
def test_floats_are_not_copied(dtype, convert):
    X = convert(np.random.default_rng(0).random((10_000, 60), dtype=dtype))
    forest = make_estimator(weald.ExtraTreesRegressor, n_estimators=1, max_depth=1)
    y = np.arange(10_000.0)
    tracemalloc.start()
    forest.fit(X, y).predict(X)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < np.asarray(X).nbytes / 4


def test_masked_values_are_missing():
    X = np.ma.array([[1], [1], [1], [1]], mask=[0, 0, 1, 1])
    assert list(weald.DecisionTreeClassifier().fit(X, [0, 0, 1, 1]).predict([[1], [None]])) == [
        0,
        1,
    ]


@pytest.mark.parametrize(
    "pair",
    [
        np.array([1, np.nextafter(np.float32(1), np.float32(2))], dtype=np.float32),
        np.array([1, np.nextafter(1, 2)]),
        np.array([3e38, 3.4e38], dtype=np.float32),
        np.array([2**24, 2**24 + 1]),
        np.array([0, 1e-9]),
    ],
)
def test_adjacent_values_can_be_split(pair):
    for X in (pair[:, None], pd.DataFrame({"x": pair, "other": np.float32(0)})):
        assert list(weald.DecisionTreeClassifier().fit(X, [0, 1]).predict(X)) == [0, 1]


@pytest.mark.parametrize(
    "y",
    [
        np.array([30, 10, 20]),
        np.array([30, 10, 20], dtype=np.uint8),
        np.array([2**62 + 1, -5, 2**62]),
        np.array([30, -10, 2], dtype=np.float32),
        np.array([1e300, 1, 2]),
        np.array([True, False, True]),
        np.array(["10", "9", "é"]),
        np.array(["b", "B", "nan"], dtype=object),
    ],
)
def test_labels_keep_their_order_and_type(y, tmp_path):
    X = [[0], [1], [2]]
    weald.DecisionTreeClassifier().fit(X, y).save(tmp_path / "tree.weald")
    tree = weald.load(tmp_path / "tree.weald")
    assert_array_equal(tree.classes_, np.unique(y), strict=True)
    assert_array_equal(tree.predict(X), y, strict=True)
    assert_array_equal(tree.predict_proba(X), y[:, None] == np.unique(y))


@pytest.mark.parametrize("dtype", ["Int64", "category", "object", "boolean"])
def test_series_labels_of_any_dtype_are_accepted(dtype):
    X, y = [[0], [1], [2]], pd.Series([1, 0, 1], dtype=dtype)
    assert weald.DecisionTreeClassifier().fit(X, y).score(X, [1, 0, 1]) == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"X": [[0, 0], [0, 0], [0, np.inf]]}, "row 2, column 1: the value is infinite"),
        ({"X": np.zeros((4, 2))}, "3 entries, but the data has 4 rows"),
        ({"y": [0, np.nan, 1]}, "row 1"),
        ({"y": [0, 1, np.inf]}, "row 2"),
        ({"y": [0, None, 1]}, "row 1"),
        ({"sample_weight": [1, np.nan, 1]}, "row 1: the weight"),
        ({"sample_weight": [1, 1, -1]}, "row 2: the weight"),
        ({"sample_weight": [0, 0, 0]}, "all weights are zero"),
        ({"sample_weight": []}, "sample_weight has shape"),
        ({"groups": []}, "groups has shape"),
        ({"groups": ["a", None, "b"]}, "row 1 of groups: the group is missing"),
    ],
)
@pytest.mark.parametrize(
    "estimator_class", [weald.RandomForestClassifier, weald.RandomForestRegressor]
)
def test_invalid_data_is_rejected_with_its_location(estimator_class, overrides, message):
    with pytest.raises(weald.DataError, match=message):
        estimator_class().fit(**{"X": np.zeros((3, 2)), "y": [0, 1, 1]} | overrides)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", np.nan], "row 1.*missing"),
        (pd.Series(["a", None], dtype="string", name="kind"), "row 1 of target 'kind'.*missing"),
        (np.array(["a", 1], dtype=object), "int and str"),
        ([1, 2.5], "continuous. Row 1"),
        (np.array([1, 2**63], dtype=np.uint64), "row 1.*64-bit"),
    ],
)
def test_invalid_labels_are_rejected(y, message):
    with pytest.raises(weald.DataError, match=message):
        weald.DecisionTreeClassifier().fit([[0], [1]], y)


def test_invalid_prediction_input_is_rejected(numeric_data):
    forest = make_estimator(weald.RandomForestRegressor).fit(*numeric_data[::2])
    with pytest.raises(ValueError, match="row 0, column 3: the value is infinite"):
        forest.predict(np.array([[0, 0, 0, np.inf, 0]]))
    with pytest.raises(ValueError, match="X has 4 features"):
        forest.predict(np.zeros((1, 4)))
    with pytest.raises(ValueError, match="Reshape your data"):
        forest.predict(np.zeros(5))


def test_zero_weight_rows_do_not_affect_predictions():
    forest = weald.RandomForestRegressor().fit(np.eye(4), [5, 1, 1, 1], [1, 0, 0, 0])
    assert list(forest.predict(np.eye(4))) == [5] * 4


def test_small_weights_do_not_reduce_the_bag_size():
    forest = make_estimator(weald.RandomForestRegressor).fit(np.eye(100), np.arange(100), 0.01)
    assert [len(bag) for bag in forest.estimators_samples_] == [100] * 5

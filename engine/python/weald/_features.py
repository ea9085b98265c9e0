"""Converts X to engine input: a numeric array, a sparse matrix or a table of typed columns.

All rules for interpreting values are implemented in the engine.
"""

import sys
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from weald._column_labels import check_column_labels, get_feature_names, make_column_label_metadata
from weald._core import DataError, Table
from weald._errors import make_option_error
from weald._types import Array, Categorical, Data, Features, SparseMatrix

_NATIVE_FLOAT_DTYPES = frozenset([np.dtype(np.float32), np.dtype(np.float64)])


def is_native_float_array(X: Data) -> bool:
    """Whether X is an array that the engine can read without conversion."""
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype in _NATIVE_FLOAT_DTYPES
        and X.size > 0
        and X.flags.aligned
    )


def is_from_dtype(categorical_features: Categorical) -> bool:
    return isinstance(categorical_features, str) and categorical_features == "from_dtype"


def is_pandas_frame(X: Data) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(X, pandas.DataFrame)


def read_for_fit(
    X: Data, categorical_features: Categorical, thread_count: int
) -> tuple[Features, list[int] | None, dict[str, str]]:
    """Returns the features, the categorical indices (None to infer them) and model metadata."""
    if is_pandas_frame(X):
        labels = X.columns.tolist()
        table = Table.from_pandas(X, get_feature_names(labels), True, thread_count)
    elif _has_arrow_stream(X):
        table = Table.from_arrow(X, True, thread_count)
        labels = table.column_names
    elif _has_dtype_kind(X, "mM") or not (
        is_from_dtype(categorical_features)
        or categorical_features is None
        or np.size(categorical_features) == 0
    ):
        table = Table.from_array(_make_array(X), [])
        labels = list(range(len(table)))
    else:
        return read_numeric_matrix(X), None, {}
    indices = (
        None
        if is_from_dtype(categorical_features)
        else _find_categorical_indices(categorical_features, labels)
    )
    return table, indices, make_column_label_metadata(labels)


def read_for_prediction(estimator: Any, X: Data) -> Features:
    if is_pandas_frame(X):
        labels = X.columns.tolist()
        check_column_labels(estimator, labels)
        _check_feature_count(estimator, len(labels))
        return Table.from_pandas(X, estimator._names, False, estimator._get_thread_count())
    if _has_arrow_stream(X):
        table = Table.from_arrow(X, False, estimator._get_thread_count())
        check_column_labels(estimator, table.column_names)
        _check_feature_count(estimator, len(table))
        return table
    check_column_labels(estimator, None)
    if estimator._needs_encoding or _has_dtype_kind(X, "mMOUT"):
        array = _make_array(X)
        _check_feature_count(estimator, array.shape[1])
        return Table.from_array(array, estimator._names)
    matrix = read_numeric_matrix(X)
    _check_feature_count(
        estimator, matrix.column_count if isinstance(matrix, SparseMatrix) else matrix.shape[1]
    )
    return matrix


def _has_arrow_stream(X: Data) -> bool:
    # A pandas Series also has this method, but it requires PyArrow and is not a table.
    return hasattr(type(X), "__arrow_c_stream__") and getattr(X, "ndim", 2) == 2


def _has_dtype_kind(X: Data, kinds: str) -> bool:
    return isinstance(X, np.ndarray) and X.dtype.kind in kinds


def _check_feature_count(estimator: Any, feature_count: int) -> None:
    if feature_count != estimator.n_features_in_:
        raise DataError(
            f"X has {feature_count} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input"
        )


def read_numeric_matrix(X: Data) -> Array | SparseMatrix:
    if not is_native_float_array(X):
        if isinstance(X, np.ma.MaskedArray):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        X = check_array(
            X,
            accept_sparse=["csr", "csc"],
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
            input_name="X",
        )
    if isinstance(X, np.ndarray):
        return X if X.flags.aligned else X.copy()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    index_dtype = np.int32 if X.indices.dtype == X.indptr.dtype == np.int32 else np.int64
    return SparseMatrix(
        values=np.require(X.data[: X.nnz], requirements=["C", "A"]),
        indices=np.require(X.indices[: X.nnz], index_dtype, ["C", "A"]),
        offsets=np.require(X.indptr, index_dtype, ["C", "A"]),
        row_count=X.shape[0],
        column_count=X.shape[1],
        is_csr=X.format == "csr",
    )


def _make_array(X: Data) -> Array:
    """Converts X to a two-dimensional array, preserving the type of each value."""
    if issparse(X):
        raise DataError(
            "X is sparse, which does not support categorical or time features; "
            "pass a frame or an array"
        )
    if isinstance(X, np.ma.MaskedArray):
        # Converting to object dtype would turn nanosecond times into integers.
        is_time = _has_dtype_kind(X, "mM")
        X = np.ma.filled(X, "NaT") if is_time else np.where(X.mask, np.array(None), X.data)
    # Without object dtype, one string in a list would turn every number into a string.
    array = X if isinstance(X, np.ndarray) else np.asarray(X, dtype=object)
    if type(array) is np.ndarray and array.ndim == 2 and array.size > 0:
        return array
    return np.asarray(check_array(array, dtype=None, ensure_all_finite=False, input_name="X"))


def _find_categorical_indices(categorical_features: Categorical, labels: list[Any]) -> list[int]:
    if categorical_features is None:
        return []
    if np.ndim(categorical_features) != 1:
        raise make_option_error(
            "categorical_features",
            f"must be 'from_dtype', None, or a list of column names or indices, "
            f"not {categorical_features!r}",
        )
    keys: list[Any] = list(categorical_features)
    if len(keys) == len(labels) and set(map(type, keys)) <= {bool, np.bool_}:
        return list(np.flatnonzero(keys).tolist())
    index_by_label = dict(zip(labels, range(len(labels)), strict=True))
    indices = []
    for key in keys:
        if isinstance(key, str) and key in index_by_label:
            indices.append(index_by_label[key])
        elif np.issubdtype(type(key), np.integer) and 0 <= key < len(labels):
            indices.append(int(key))
        else:
            raise make_option_error(
                "categorical_features",
                f"contains {key!r}; expected a column name of X, or an index in [0, {len(labels)})",
            )
    return indices

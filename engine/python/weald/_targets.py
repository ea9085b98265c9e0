"""Converts y, weights and groups to engine inputs, and the engine's classes back to labels."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from weald._core import DataError, Schema, Target, convert_times_to_seconds
from weald._errors import make_row_error
from weald._types import Array, Codes, Data, Floats, Integers

# Model metadata key for an output's label dtype, set if it differs from _DEFAULT_DTYPES.
_DTYPE_METADATA_KEY = "python.label_dtype.{}"
_DEFAULT_DTYPES = {"integer": "int64", "real": "float64", "text": "object", "boolean": "bool"}


class Output(NamedTuple):
    """One column of y."""

    name: str
    values: Array

    def make_error(self, row: int, reason: str) -> DataError:
        return make_row_error("y", row, reason, self.name)


class Rows(NamedTuple):
    """The per-row arguments of `fit` other than X. Pickles contain this class name."""

    outputs: list[Output]
    weights: Floats | None
    groups: Integers | None


def read_row_data(y: Data, sample_weight: Data, groups: Data) -> Rows:
    outputs = read_outputs(y)
    row_count = len(outputs[0].values)
    return Rows(outputs, read_weights(sample_weight, row_count), read_groups(groups, row_count))


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value.
        return True


def factorize(values: Array) -> tuple[Codes, list[Any]]:
    """Returns each value's code (-1 if missing), and the distinct values that the codes index."""
    items = values.tolist()
    code_by_value = dict.fromkeys(items, -1)
    distinct_values = [value for value in code_by_value if not _is_missing(value)]
    code_by_value.update(zip(distinct_values, range(len(distinct_values)), strict=True))
    return np.fromiter(map(code_by_value.__getitem__, items), np.int32, len(items)), distinct_values


def convert_times(values: Array) -> Array:
    """Converts timestamps or durations to seconds, with NaN for NaT. Other types are unchanged."""
    seconds = convert_times_to_seconds(values) if values.dtype.kind in "mMO" else None
    return values if seconds is None else seconds


def read_outputs(y: Data) -> list[Output]:
    if y is None:
        raise DataError("fit requires y to be passed, but the target y is None")
    if not isinstance(y, np.ndarray) and issparse(y):
        raise DataError("sparse multilabel-indicator for y is not supported; pass y.toarray()")
    if np.ma.is_masked(y):
        raise DataError("y has masked values, but each row needs a target")
    if hasattr(type(y), "schema") and hasattr(type(y), "__arrow_c_stream__"):
        # Convert each column separately, because a single array would cast all columns to a common
        # dtype.
        names = y.column_names if hasattr(y, "column_names") else y.columns
        if names:
            return [Output(name, np.asarray(y[name])) for name in names]
    array = np.asarray(y)
    if array.dtype.kind == "c":
        raise DataError("Complex data not supported: y must contain labels or real numbers")
    if array.dtype.kind == "U" and not isinstance(y, np.ndarray) and "nan" in array:
        # In a list of strings, NumPy converts a missing label to the string "nan".
        array = np.asarray(y, dtype=object)
    if array.ndim == 1:
        return [Output(_get_output_name(getattr(y, "name", None)), array)]
    if array.ndim != 2 or array.shape[1] == 0:
        raise DataError(f"y must be 1-D or 2-D, but has shape {array.shape}")
    labels = getattr(y, "columns", [None] * array.shape[1])
    return [Output(_get_output_name(label), array[:, i]) for i, label in enumerate(labels)]


def _get_output_name(label: object) -> str:
    return label if isinstance(label, str) else ""


def make_regression_target(output: Output) -> Target:
    seconds = convert_times(output.values)
    try:
        values = np.require(seconds, np.float64, ["C", "A"])
    except (TypeError, ValueError) as error:
        raise DataError(f"y must be numeric for regression: {error}") from None
    return Target.from_values(values, output.name)


def make_classification_target(output: Output) -> Target:
    values = output.values
    if values.dtype.kind == "b":
        return Target.from_boolean_labels(values.astype(np.int32), output.name)
    if values.dtype.kind in "iuf":
        return _make_numeric_class_target(output)
    codes, labels = factorize(values)
    if values.dtype.kind in "OUT" and all(isinstance(label, str) for label in labels):
        return Target.from_string_labels(codes, labels, output.name)
    if codes.min() < 0:
        raise output.make_error(int(codes.argmin()), "the label is missing")
    numeric_labels = np.array(labels)
    if values.dtype.kind != "O" or numeric_labels.dtype.kind not in "biuf":
        type_names = " and ".join(sorted({type(label).__name__ for label in labels}))
        raise DataError(
            f"Unknown label type: y contains {type_names}, not all numbers or all strings"
        )
    return make_classification_target(Output(output.name, numeric_labels[codes]))


def _make_numeric_class_target(output: Output) -> Target:
    values = output.values
    if values.dtype.kind == "f":
        if (is_fractional := np.isfinite(values) & (values != np.rint(values))).any():
            row = int(is_fractional.argmax())
            raise DataError(
                f"Unknown label type: continuous. Row {row} of y is {values[row]}; "
                "labels must be integers or strings; use a regressor for continuous targets"
            )
        if not float(np.abs(values).max(initial=0)) < 2.0**63:
            return Target.from_float_labels(np.require(values, np.float64, ["C", "A"]), output.name)
    elif values.dtype == np.uint64 and values.max(initial=0) >= 2**63:
        raise output.make_error(
            int(values.argmax()), "the label does not fit a signed 64-bit integer"
        )
    return Target.from_integer_labels(np.require(values, np.int64, ["C", "A"]), output.name)


def make_label_dtype_metadata(outputs: list[Output]) -> dict[str, str]:
    """Returns the metadata that get_class_labels needs to restore the labels' original dtype."""
    metadata = {}
    for output_index, output in enumerate(outputs):
        dtype = output.values.dtype
        if dtype.kind not in "OTb" and dtype != np.int64:
            metadata[_DTYPE_METADATA_KEY.format(output_index)] = (
                "str" if dtype.kind == "U" else dtype.name
            )
    return metadata


def get_class_labels(schema: Schema) -> list[Array]:
    metadata = schema.metadata
    classes = []
    for output_index, output in enumerate(schema.outputs):
        dtype = metadata.get(
            _DTYPE_METADATA_KEY.format(output_index), _DEFAULT_DTYPES[output.label_type]
        )
        classes.append(np.array(output.labels, dtype=dtype))
    return classes


def read_weights(sample_weight: Data, row_count: int, source_name: str = "y") -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"sample_weight must be numeric: {error}") from None
    return (
        np.full(row_count, weights)
        if weights.ndim == 0
        else _check_row_count(weights, row_count, "sample_weight", source_name)
    )


def read_groups(groups: Data, row_count: int) -> Integers | None:
    if groups is None:
        return None
    return _encode_keys(_check_row_count(np.asarray(groups), row_count, "groups"), "group")


def read_labels(labels: Data) -> Integers | None:
    if labels is None:
        return None
    keys = np.asarray(labels)
    if keys.ndim != 1 or keys.size == 0:
        raise DataError(f"labels has shape {keys.shape}, expected one label for each row")
    return _encode_keys(keys, "label")


def _encode_keys(keys: Array, noun: str) -> Integers:
    """Returns integers that are equal where `keys` are. The argument's name is the plural noun."""
    if keys.dtype.kind in "biu":
        return keys.astype(np.int64)
    codes, _ = factorize(keys)
    if codes.min(initial=0) < 0:
        raise make_row_error(
            f"{noun}s", int(codes.argmin()), f"the {noun} is missing, but each row needs one"
        )
    return codes.astype(np.int64)


def _check_row_count(
    values: Array, row_count: int, argument_name: str, source_name: str = "y"
) -> Array:
    if values.shape != (row_count,):
        raise DataError(
            f"{argument_name} has shape {values.shape}, but {source_name} has {row_count} rows"
        )
    return values

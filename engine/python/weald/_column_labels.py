"""Validates a frame's column labels against the training labels, as scikit-learn does."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from weald._core import DataError
from weald._warnings import warn_at_caller

# Model metadata key for non-string column labels (such as MultiIndex tuples), which are not stored
# as feature names.
_LABELS_METADATA_KEY = "python.column_labels"
_MAX_LISTED_NAMES = 5


def get_feature_names(labels: list[Any]) -> list[str]:
    """Returns `labels` if all labels are strings, or an empty list if no label is a string."""
    is_string_flags = {issubclass(label_type, str) for label_type in set(map(type, labels))}
    if len(is_string_flags) > 1:
        type_names = ", ".join(
            sorted({label_type.__name__ for label_type in set(map(type, labels))})
        )
        raise TypeError(
            f"the column labels of X must be all strings or all non-strings, got {type_names}"
        )
    return labels if True in is_string_flags else []


def make_column_label_metadata(labels: list[Any]) -> dict[str, str]:
    if get_feature_names(labels) or labels == list(range(len(labels))):
        return {}
    return {_LABELS_METADATA_KEY: json.dumps(list(map(str, labels)))}


def read_column_label_metadata(metadata: Mapping[str, str]) -> list[str] | None:
    return json.loads(metadata[_LABELS_METADATA_KEY]) if _LABELS_METADATA_KEY in metadata else None


def check_column_labels(estimator: Any, labels: list[Any] | None) -> None:
    """Validates the column `labels` of X, which are None if X is not a frame."""
    if labels == estimator._names:
        return
    if labels and not estimator._names and estimator._column_labels is not None:
        _check_label_order(labels, estimator._column_labels)
    if labels and get_feature_names(labels):
        _check_feature_names(type(estimator).__name__, labels, estimator._names)
    elif estimator._names:
        # The prefix equals that of scikit-learn's warning, so that existing filters match it.
        message = "X does not have valid feature names, so training column order is assumed"
        warn_at_caller(UserWarning(message))


def _check_feature_names(class_name: str, names: list[str], training_names: list[str]) -> None:
    """Reports `names`, which differ from `training_names`, in the terms of scikit-learn's check.

    That check itself finds no names in a polars frame in scikit-learn 1.6.
    """
    if not training_names:
        message = f"X has feature names, but {class_name} was fitted without feature names"
        warn_at_caller(UserWarning(message))
        return
    details = ""
    for heading, differing_names in (
        ("unseen at fit time", set(names) - set(training_names)),
        ("seen at fit time, yet now missing", set(training_names) - set(names)),
    ):
        if differing_names:
            listed = sorted(differing_names)
            listed[_MAX_LISTED_NAMES:] = ["..."] * (len(listed) > _MAX_LISTED_NAMES)
            details += f"Feature names {heading}:\n" + "".join(f"- {name}\n" for name in listed)
    raise DataError(
        "The feature names should match those that were passed during fit.\n"
        + (details or "Feature names must be in the same order as they were in fit.\n")
    )


def _check_label_order(labels: list[Any], training_labels: Sequence[object]) -> None:
    if isinstance(training_labels, range) and labels == list(training_labels):
        return
    actual, expected = list(map(str, labels)), list(map(str, training_labels))
    # Different integer labels, such as the default 0, 1, 2, do not indicate the column order.
    is_comparable = isinstance(labels[0], tuple) or sorted(actual) == sorted(expected)
    if actual == expected or len(actual) != len(expected) or not is_comparable:
        return
    index = list(map(str.__eq__, actual, expected)).index(False)
    error = DataError(
        f"column {index} of X has the label {actual[index]}, but in fit it had {expected[index]}; "
        "the columns must be in the same order as they were in fit, or else be passed as an array"
    )
    error.column = index
    raise error

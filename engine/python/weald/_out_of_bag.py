"""Sets an ensemble's out-of-bag attributes from the engine's predictions."""

from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from weald._targets import Rows, convert_times
from weald._types import Array, Floats
from weald._warnings import warn_at_caller


def record_out_of_bag(
    estimator: Any,
    row_data: Rows,
    predictions: Floats,
    error_curve: Floats,
    no_score_reason: str,
    metrics: dict[str, Any] | None,
) -> None:
    """Sets the out-of-bag attributes of `estimator`.

    `predictions` holds each row's class probabilities or regression values, or NaN if the row was
    in every bag.
    """
    estimator.oob_metrics_ = metrics
    outputs = row_data.outputs
    row_count = len(outputs[0].values)
    predictions = predictions.reshape(row_count, -1)
    if estimator._is_classifier:
        output_probabilities = (
            [predictions] if len(outputs) == 1 else estimator._split_by_output(predictions)
        )
        estimator.oob_decision_function_ = _make_decision_function(output_probabilities)
        # As in scikit-learn, a scoring function receives class indices, not labels.
        pairs = zip(estimator._classes, outputs, strict=True)
        y_true = _stack_columns(
            [_find_class_indices(classes, output.values) for classes, output in pairs]
        )
        thresholds = estimator._forest.postprocessing.thresholds
        y_pred = _stack_columns(_predict_class_indices(output_probabilities, thresholds))
    else:
        y_true = _stack_columns([convert_times(output.values) for output in outputs])
        estimator.oob_prediction_ = _squeeze_single_column(predictions)
        y_pred = _squeeze_single_column(predictions)

    if no_score_reason:
        record_missing_score(estimator, no_score_reason)
        estimator.oob_curve_ = np.full(len(estimator), np.nan)
        return
    estimator.oob_curve_ = error_curve
    if not estimator._is_classifier:
        estimator._oob_residuals = (y_true.astype(np.float64) - y_pred).ravel(), row_data.weights
    has_oob_prediction = find_scored_rows(predictions[:, 0])
    if not has_oob_prediction.all():
        y_true, y_pred = y_true[has_oob_prediction], y_pred[has_oob_prediction]
    default_metric = _compute_accuracy if estimator._is_classifier else r2_score
    metric = estimator.oob_score if callable(estimator.oob_score) else default_metric
    estimator.oob_score_ = metric(y_true.astype(y_pred.dtype, copy=False), y_pred)


def record_missing_score(estimator: Any, reason: str) -> None:
    warn_at_caller(UserWarning(f"oob_score_ is NaN: {reason}"))
    estimator.oob_score_ = float("nan")
    estimator._why_no_score = reason


def find_scored_rows(predictions: Floats) -> Array:
    """Returns the mask of the rows with an out-of-bag prediction, and warns of any others."""
    is_scored = ~np.isnan(predictions)
    if not is_scored.all():
        message = (
            f"Some inputs do not have OOB scores: {len(is_scored) - is_scored.sum()} of "
            f"{len(is_scored)} rows were in every bag, and oob_score_ excludes them; increase "
            "n_estimators to score them"
        )
        warn_at_caller(UserWarning(message))
    return is_scored


def _predict_class_indices(
    output_probabilities: list[Floats], thresholds: list[float]
) -> list[Array]:
    if not thresholds:
        return [probabilities.argmax(axis=1) for probabilities in output_probabilities]
    pairs = zip(output_probabilities, thresholds, strict=True)
    return [(probabilities[:, 1] >= value).astype(np.intp) for probabilities, value in pairs]


def _find_class_indices(classes: Array, labels: Array) -> Array:
    return np.searchsorted(classes, labels.astype(classes.dtype, copy=False))


def _stack_columns(columns: list[Array]) -> Array:
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


def _squeeze_single_column(columns: Array) -> Array:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _make_decision_function(output_probabilities: list[Floats]) -> Floats | list[Floats]:
    if len(output_probabilities) == 1:
        return output_probabilities[0]
    return (
        np.stack(output_probabilities, axis=-1)
        if len({probabilities.shape for probabilities in output_probabilities}) == 1
        else output_probabilities
    )


def _compute_accuracy(y_true: Array, y_pred: Array) -> float:
    """Returns the fraction of rows for which all outputs are correct."""
    is_correct = y_true == y_pred
    return int(
        np.count_nonzero(is_correct if is_correct.ndim == 1 else is_correct.all(axis=1))
    ) / len(y_true)

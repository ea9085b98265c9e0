"""Out-of-bag metrics and `weald evaluate`, checked against sklearn.metrics."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import weald

ROW_COUNT = 500


def make_data(class_count, seed=0):
    """Returns X, two targets and weights. `class_count` is 0 for regression."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(ROW_COUNT, 3)).round(2)
    scores = X[:, :2] + rng.normal(size=(ROW_COUNT, 2))
    y = np.digitize(scores, [1.5, 0, -1][: class_count - 1]) if class_count else np.exp(scores)
    return X, y, rng.choice([0, 0.3, 1, 1.7], ROW_COUNT)


def score_classes(y, probabilities, weights):
    predicted = probabilities.argmax(axis=1)
    is_class = np.eye(probabilities.shape[1])[y]
    ranked_classes = slice(1 if probabilities.shape[1] == 2 else 0, None)
    ranking_inputs = is_class[:, ranked_classes], probabilities[:, ranked_classes]
    squared_error = metrics.mean_squared_error(*ranking_inputs, sample_weight=weights)
    return {
        "error": metrics.zero_one_loss(y, predicted, sample_weight=weights),
        "log_loss": metrics.log_loss(y, probabilities, sample_weight=weights),
        "roc_auc": metrics.roc_auc_score(*ranking_inputs, sample_weight=weights),
        "average_precision": metrics.average_precision_score(
            *ranking_inputs, sample_weight=weights
        ),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted, sample_weight=weights),
        "brier_score": squared_error * ranking_inputs[0].shape[1],
    }


def score_values(y, predictions, weights):
    return {
        "rmse": metrics.mean_squared_error(y, predictions, sample_weight=weights) ** 0.5,
        "r2": metrics.r2_score(y, predictions, sample_weight=weights),
        "mae": metrics.mean_absolute_error(y, predictions, sample_weight=weights),
    }


def assert_scores_match(actual, expected):
    assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(("min_samples_leaf", "is_weighted"), [(1, False), (1, True), (5, True)])
def test_oob_classification_metrics(class_count, min_samples_leaf, is_weighted):
    X, y, weights = make_data(class_count)
    y, weights = y[:, 0], weights if is_weighted else None
    forest = weald.RandomForestClassifier(
        40, max_samples=0.5, min_samples_leaf=min_samples_leaf, oob_score=True, random_state=0
    ).fit(X, y, weights)
    actual, probabilities = forest.oob_metrics_, forest.oob_decision_function_
    assert_scores_match(actual, score_classes(y, probabilities, weights))
    frequencies = np.bincount(y, weights) / np.bincount(y, weights).sum()
    constant = np.tile(frequencies, (ROW_COUNT, 1))
    assert_scores_match(actual["baseline"], score_classes(y, constant, weights))
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        y, probabilities.argmax(axis=1), sample_weight=weights, zero_division=np.nan
    )
    ranking_inputs = np.eye(class_count)[y], probabilities
    expected_classes = {
        "prevalence": frequencies,
        "precision": precision,
        "recall": recall,
        "roc_auc": metrics.roc_auc_score(*ranking_inputs, average=None, sample_weight=weights),
        "average_precision": metrics.average_precision_score(
            *ranking_inputs, average=None, sample_weight=weights
        ),
    }
    pd.testing.assert_frame_equal(
        pd.DataFrame(actual["classes"]), pd.DataFrame(expected_classes), rtol=1e-10
    )


def test_oob_metrics_average_the_outputs_and_follow_the_fit():
    X, y, _ = make_data(4)
    forest = weald.RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, y)
    scores = [score_classes(y[:, i], forest.oob_decision_function_[..., i], None) for i in (0, 1)]
    assert_scores_match(forest.oob_metrics_, pd.DataFrame(scores).mean().to_dict())
    assert [len(output["recall"]) for output in forest.oob_metrics_["classes"]] == [4, 4]
    np.testing.assert_equal(pickle.loads(pickle.dumps(forest)).oob_metrics_, forest.oob_metrics_)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_metrics_")


def test_oob_regression_metrics():
    X, y, weights = make_data(0)
    forest = weald.RandomForestRegressor(40, max_samples=0.5, oob_score=True, random_state=0)
    actual = forest.fit(X, y, weights).oob_metrics_
    assert_scores_match(actual, score_values(y, forest.oob_prediction_, weights))
    means = np.broadcast_to(np.average(y, axis=0, weights=weights), y.shape)
    mae_by_constant = np.average(np.abs(y[:, None] - y), axis=0, weights=weights)
    expected = score_values(y, means, weights) | {"mae": mae_by_constant.min(axis=0).mean()}
    assert_scores_match(actual["baseline"], expected)


@pytest.mark.parametrize("class_count", [0, 2, 4])
def test_evaluate_command(class_count, tmp_path, run_command):
    X, y, _ = make_data(class_count)
    estimator_class = weald.RandomForestClassifier if class_count else weald.RandomForestRegressor
    rows = pd.DataFrame(X, columns=["a", "b", "c"])
    forest = estimator_class(20, random_state=0).fit(rows, pd.Series(y[:, 0], name="y"))
    forest.save(tmp_path / "m")
    X, y, weights = make_data(class_count, seed=1)
    rows = pd.DataFrame(X, columns=rows.columns)
    rows.assign(y=y[:, 0], w=weights).to_csv(tmp_path / "rows.csv", index=False)
    actual = json.loads(run_command("evaluate m rows.csv --weight w --json"))["metrics"]
    expected = (
        score_classes(y[:, 0], forest.predict_proba(rows), weights)
        if class_count
        else score_values(y[:, 0], forest.predict(rows), weights)
    )
    assert_scores_match(actual, expected)

"""The default search, and the scores that rank candidates."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone, is_classifier
from support import ENSEMBLE_CLASSES, select_xy, serialize_model

import weald


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_best_params_reproduce_the_best_estimator(estimator_class, numeric_data):
    model = estimator_class(n_estimators=30, random_state=0)
    X, y = select_xy(model, numeric_data)
    tuned = weald.tune(model, None, X, y)
    results = pd.DataFrame(tuned.results_)
    assert list(results["rank"]) == list(range(1, len(results) + 1))
    assert results["log_loss" if is_classifier(model) else "rmse"][1:].is_monotonic_increasing
    assert len(results) >= 3
    assert tuned.best_params_.get("calibration") == ("oob" if is_classifier(model) else None)
    refitted = clone(model).set_params(**tuned.best_params_).fit(X, y)
    assert serialize_model(tuned.best_estimator_) == serialize_model(refitted)
    assert type(tuned.best_estimator_) is estimator_class


def test_random_forest_switches_to_random_splits_on_a_smooth_target():
    X = np.random.default_rng(0).random((2500, 4))
    y = X.sum(axis=1)
    model = weald.RandomForestRegressor(40, random_state=0)
    tuned = weald.tune(model, None, X[:1500], y[:1500])
    assert tuned.best_params_["splitter"] == "random"
    tuned_error, default_error = (
        metrics.root_mean_squared_error(y[1500:], estimator.predict(X[1500:]))
        for estimator in (tuned.best_estimator_, model.fit(X[:1500], y[:1500]))
    )
    assert tuned_error < 0.95 * default_error


@pytest.mark.parametrize(
    ("scoring", "column", "compute_score", "sign"),
    [
        ("roc_auc", "roc_auc", metrics.roc_auc_score, 1),
        ("average_precision", "average_precision", metrics.average_precision_score, 1),
        ("neg_brier_score", "brier_score", metrics.brier_score_loss, -1),
        ("neg_log_loss", "log_loss", metrics.log_loss, -1),
    ],
)
def test_grid_ranks_by_scoring(scoring, column, compute_score, sign):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = X[:, 0] + rng.normal(size=400) > 1
    model = weald.RandomForestClassifier(40, random_state=0, oob_score=True)
    grid = {"min_samples_leaf": [1, 20], "calibration": [None, "oob"]}
    tuned = weald.tune(model, grid, X, y, scoring=scoring)
    refitted = [clone(model).set_params(**trial["params"]).fit(X, y) for trial in tuned.results_]
    scores = [trial[column] for trial in tuned.results_]
    expected = [compute_score(y, forest.oob_decision_function_[:, 1]) for forest in refitted]
    np.testing.assert_allclose(scores, expected, atol=1e-3)
    assert (sign * pd.Series(scores)).is_monotonic_decreasing
    assert serialize_model(tuned.best_estimator_) == serialize_model(refitted[0])


@pytest.mark.parametrize(
    ("scoring", "compute_score"),
    [
        (None, metrics.root_mean_squared_error),
        ("r2", metrics.r2_score),
        ("neg_mean_squared_error", lambda *pair: -metrics.mean_squared_error(*pair)),
        ("neg_mean_absolute_error", lambda *pair: -metrics.mean_absolute_error(*pair)),
    ],
)
def test_best_score_of_a_regressor(scoring, compute_score, numeric_data):
    X, _, y = numeric_data
    model = weald.RandomForestRegressor(40, random_state=0, oob_score=True)
    tuned = weald.tune(model, {"max_depth": [1, 5]}, X, y, scoring=scoring)
    expected = compute_score(y, tuned.best_estimator_.oob_prediction_)
    assert tuned.best_score_ == pytest.approx(expected)


@pytest.mark.parametrize("grid", [None, {"max_depth": [1, 5]}])
def test_best_score_follows_the_criterion(grid, numeric_data):
    X, _, y = numeric_data
    tuned = weald.tune(weald.RandomForestRegressor(20, criterion="absolute_error"), grid, X, y)
    assert tuned.best_score_ == tuned.results_[0]["mae"]


def test_best_score_of_a_classifier(numeric_data):
    X, y, _ = numeric_data
    model = weald.RandomForestClassifier(40, random_state=0, oob_score=True)
    tuned = weald.tune(model, {"max_depth": [1, 5]}, X, y, scoring="accuracy")
    assert tuned.best_score_ == pytest.approx(tuned.best_estimator_.oob_score_)
    for scoring, column in [(None, "log_loss"), ("roc-auc", "roc_auc")]:
        tuned = weald.tune(model, None, X, y, scoring=scoring)
        assert tuned.best_score_ == tuned.results_[0][column]

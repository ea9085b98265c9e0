"""Compares the test error of the default split search and scikit-learn's exhaustive search."""

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.datasets import make_blobs, make_classification, make_friedman1

import weald

TRAIN_ROW_COUNT = 4000
ROW_COUNT = 20_000


def make_friedman():
    return make_friedman1(ROW_COUNT, 12, noise=1, random_state=0)


def make_heavy_tails():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 1, (ROW_COUNT, 6))
    return X, X[:, 0] + X[:, 1] / 2 + rng.normal(0, 0.5, ROW_COUNT)


def make_classification_data(class_count, missing_fraction=0):
    X, y = make_classification(
        ROW_COUNT, 12, n_informative=8, n_classes=class_count, flip_y=0.1, random_state=0
    )
    X[np.random.default_rng(0).random(X.shape) < missing_fraction] = np.nan
    return X, y


def make_classes_with_noise():
    X, y = make_blobs(ROW_COUNT, 6, centers=25, cluster_std=2, random_state=0)
    return np.hstack([X, np.random.default_rng(0).random((ROW_COUNT, 24))]), y


REGRESSION_OPTIONS = {"max_features": 1 / 3, "min_samples_leaf": 5}
CASES = {
    "friedman": (make_friedman, "RandomForestRegressor", REGRESSION_OPTIONS),
    "heavy_tails": (make_heavy_tails, "RandomForestRegressor", REGRESSION_OPTIONS),
    "two_classes": (lambda: make_classification_data(2), "RandomForestClassifier", {}),
    "missing_values": (lambda: make_classification_data(6, 0.1), "RandomForestClassifier", {}),
    "noise_features": (make_classes_with_noise, "RandomForestClassifier", {"max_features": 2}),
    "large_leaves": (make_friedman, "RandomForestRegressor", {"min_samples_leaf": 50}),
    "extra_trees": (make_friedman, "ExtraTreesRegressor", REGRESSION_OPTIONS),
}


@pytest.mark.parametrize(("make_data", "class_name", "options"), CASES.values(), ids=CASES)
def test_error_is_within_three_percent_of_scikit_learn(make_data, class_name, options):
    X, y = make_data()

    def compute_test_error(module):
        forest = getattr(module, class_name)(random_state=0, **options)
        forest.fit(X[:TRAIN_ROW_COUNT], y[:TRAIN_ROW_COUNT])
        X_test, y_test = X[TRAIN_ROW_COUNT:], y[TRAIN_ROW_COUNT:]
        if class_name.endswith("Regressor"):
            return np.abs(forest.predict(X_test) - y_test).mean()
        return 1 - forest.predict_proba(X_test)[np.arange(len(y_test)), y_test].mean()

    assert compute_test_error(weald) <= 1.03 * compute_test_error(ensemble)

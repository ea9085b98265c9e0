"""Impurity importances of categories, and bias-corrected importances."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from support import ENSEMBLE_CLASSES, serialize_model

import weald


def make_noise_frame(row_count):
    rng = np.random.default_rng(0)
    region = rng.integers(40, size=row_count)
    X = pd.DataFrame(
        {
            "signal": rng.normal(size=row_count),
            "region": pd.Categorical(region.astype(str)),
            "noise": rng.normal(size=row_count),
            "noise_category": pd.Categorical(rng.integers(700, size=row_count).astype(str)),
        }
    )
    return X, X["signal"] + rng.normal(size=40)[region] + rng.normal(size=row_count)


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_noise_category_scores_no_higher_than_continuous_noise(estimator_class):
    X, y = make_noise_frame(3000)
    model = estimator_class(n_estimators=20, random_state=0)
    model.fit(X, y > 0 if is_classifier(model) else y)
    _, region, noise, noise_category = model.feature_importances_
    assert noise_category <= noise < region


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_corrected_importance_finds_signal_and_keeps_the_model(estimator_class):
    X, y = make_noise_frame(600)
    model = estimator_class(n_estimators=10, bootstrap=True, random_state=0)
    y = y > 0 if is_classifier(model) else y
    with pytest.raises(NotFittedError):
        model.compute_corrected_importance(X, y)
    model.fit(X, y, sample_weight=np.arange(600) % 3 + 1, groups=np.arange(600) // 3)
    expected_model = serialize_model(model)
    result = model.compute_corrected_importance(X, y, n_permutations=19, n_estimators=20)
    assert_array_equal(result.p_values[:2], 0.05)
    assert result.importances[:2].min() > 2 * np.abs(result.importances[2:]).max()
    assert serialize_model(model) == expected_model


def test_corrected_importance_rejects_invalid_arguments(numeric_data):
    X, _, y = numeric_data
    model = weald.RandomForestRegressor(n_estimators=2).fit(X, y)
    with pytest.raises(ValueError, match="not the data"):
        model.compute_corrected_importance(X[::-1], y[::-1])
    with pytest.raises(ValueError, match="the tree count is -1"):
        model.compute_corrected_importance(X, y, n_estimators=-1)
    with pytest.raises(TypeError, match="integer"):
        model.compute_corrected_importance(X, y, n_permutations=2.5)

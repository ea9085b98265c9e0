"""Integration with scikit-learn's pipelines, model selection and inspection tools."""

import copy
import pickle

import joblib
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ESTIMATOR_CLASSES, make_estimator, predict_scores, select_xy, serialize_model

import weald


def test_pipeline_in_a_grid_search(numeric_data):
    X, y, _ = numeric_data
    pipeline = make_pipeline(
        StandardScaler(),
        make_estimator(weald.BaggingClassifier, estimator=weald.DecisionTreeClassifier()),
    )
    grid = {"baggingclassifier__estimator__max_depth": [1, 5]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(X, y)
    assert list(search.best_params_.values()) == [5]
    assert search.best_score_ > 0.9


def test_cross_validation_in_other_processes(mixed_data):
    X, y, _ = mixed_data
    forest = make_estimator(weald.RandomForestClassifier, max_features=None)
    scores = cross_val_score(forest, X, y, cv=2, n_jobs=2)
    assert_array_equal(scores, cross_val_score(forest, X, y, cv=2))
    assert scores.min() > 0.95


def test_calibration(numeric_data):
    X, y, _ = numeric_data
    calibrated = CalibratedClassifierCV(make_estimator(weald.RandomForestClassifier), cv=3).fit(
        X[:150], y[:150]
    )
    assert_allclose(calibrated.predict_proba(X).sum(axis=1), 1)
    assert calibrated.score(X[150:], y[150:]) > 0.8


def test_importances_identify_informative_features(numeric_data):
    X, _, y = numeric_data
    forest = make_estimator(weald.RandomForestRegressor).fit(X, y)
    result = permutation_importance(forest, X, y, n_repeats=2, random_state=0)
    assert list(np.argsort(-result.importances_mean)[:2]) == [0, 1]
    assert list(SelectFromModel(forest, threshold=0.03, prefit=True).get_support(True)) == [0, 1]


def test_partial_dependence_on_numeric_and_categorical_features(numeric_data, mixed_data):
    X, _, y = numeric_data
    result = partial_dependence(
        make_estimator(weald.RandomForestRegressor).fit(X, y), X, [0], grid_resolution=9
    )
    assert np.polyfit(result.grid_values[0], result.average[0], 1)[0] == pytest.approx(3, abs=0.3)

    X, _, y = mixed_data
    forest = make_estimator(weald.RandomForestRegressor).fit(X, y)
    result = partial_dependence(forest, X, ["store"], categorical_features=["store"])
    assert list(result.grid_values[0]) == [2, 10, 33, 400]
    assert_allclose(result.average[0] - result.average[0].min(), [3, 0, 3, 0], atol=0.05)


@pytest.mark.parametrize("requests_groups", [False, True])
def test_metadata_routing(numeric_data, requests_groups):
    X, y, _ = numeric_data
    metadata = {"sample_weight": np.linspace(0.1, 2, 200), "groups": np.arange(200) // 4}
    with sklearn.config_context(enable_metadata_routing=True):
        forest = make_estimator(weald.RandomForestClassifier).set_fit_request(sample_weight=True)
        forest.set_score_request(sample_weight=False)
        if requests_groups:
            forest.set_fit_request(groups=True)
        cv_results = cross_validate(
            forest,
            X,
            y,
            cv=GroupKFold(2),
            params=metadata,
            return_estimator=True,
            return_indices=True,
        )
    train_indices = cv_results["indices"]["train"][0]
    groups = metadata["groups"][train_indices] if requests_groups else None
    expected = clone(forest).fit(
        X[train_indices], y[train_indices], metadata["sample_weight"][train_indices], groups
    )
    assert serialize_model(cv_results["estimator"][0]) == serialize_model(expected)


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_copies_predict_identically(estimator_class, mixed_data, tmp_path):
    model = make_estimator(estimator_class)
    X, y = select_xy(model, mixed_data)
    model.fit(X, y)
    joblib.dump(model, tmp_path / "model.joblib")
    for copied in (
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        joblib.load(tmp_path / "model.joblib", mmap_mode="r"),
        clone(model).fit(X, y),
    ):
        assert_array_equal(predict_scores(copied, X), predict_scores(model, X))
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


def test_pickle_stores_the_trees_once(numeric_data):
    X, y, _ = numeric_data
    forest = make_estimator(weald.RandomForestClassifier).fit(X, y)
    pickle_size = len(pickle.dumps(forest))
    assert all(tree.tree_.node_count > 1 for tree in forest)
    assert len(pickle.dumps(forest)) == pickle_size < len(serialize_model(forest)) + 1500


def test_subclass_can_be_cloned_and_fitted(numeric_data):
    class ShallowForest(weald.RandomForestRegressor):
        def __init__(self, depth=2):
            super().__init__(3, max_depth=depth)
            self.depth = depth

    X, _, y = numeric_data
    assert [tree.get_depth() for tree in clone(ShallowForest(1)).fit(X, y)] == [1, 1, 1]

"""weald.from_sklearn, against the predictions of the original estimators."""

import pickle
import re

import numpy as np
import pytest
import scipy.sparse
import shap
from import_support import (
    assert_same_predictions,
    fit_source,
    list_source_trees,
    make_boundary_rows,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from support import ESTIMATOR_CLASSES, get_sklearn_class, predict_scores, select_xy

import weald

SOURCE_CLASSES = [
    *map(get_sklearn_class, ESTIMATOR_CLASSES),
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
]


@pytest.mark.parametrize("source_class", SOURCE_CLASSES)
def test_rows_reach_the_same_leaves_at_thresholds(source_class, missing_data, tmp_path):
    source = fit_source(source_class, *select_xy(source_class(), missing_data))
    imported = weald.from_sklearn(source)
    expected_name = re.sub("ExtraTree(?!s)", "DecisionTree", source_class.__name__)
    assert type(imported) is getattr(weald, expected_name)
    imported.save(tmp_path / "model.weald")
    X = make_boundary_rows(source, missing_data[0])
    X[:20, 4] = np.nan  # Training had no missing value in this column.
    for model in (
        imported,
        weald.load(tmp_path / "model.weald", mmap=True),
        pickle.loads(pickle.dumps(imported)),
    ):
        assert_same_predictions(model, source, X)
    for rows in (
        X.astype(np.float32),
        np.asfortranarray(X),
        scipy.sparse.csr_matrix(np.nan_to_num(X)),
    ):
        assert_same_predictions(imported, source, rows)
    single_rows = np.concatenate([predict_scores(imported, row[np.newaxis]) for row in X])
    assert_array_equal(single_rows, predict_scores(imported, X))
    assert_allclose(imported.predict(X), source.predict(X), atol=1e-11, strict=True)


def test_infinite_threshold_separates_missing_from_present():
    source = tree.DecisionTreeClassifier().fit([[1], [2], [np.nan], [np.nan]], [0, 0, 1, 1])
    assert source.tree_.threshold[0] == np.inf
    X = np.array([[np.finfo(np.float32).max], [np.finfo(np.float32).min], [np.nan]])
    assert weald.from_sklearn(source).predict(X).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "parameters", [{}, {"max_leaf_nodes": 12}, {"ccp_alpha": 0.02}, {"min_samples_split": 500}]
)
def test_nodes_keep_their_indices(parameters, missing_data):
    X, y, _ = missing_data
    source = fit_source(ensemble.RandomForestClassifier, X, y, **parameters)
    model = weald.from_sklearn(source)
    # In scikit-learn 1.6, decision_path ignores missing_go_to_left.
    paths, offsets = model.decision_path(np.nan_to_num(X))
    expected_paths, expected_offsets = source.decision_path(np.nan_to_num(X))
    assert_array_equal(paths.toarray(), expected_paths.toarray())
    assert_array_equal(offsets, expected_offsets)
    for view, source_tree in zip(model.estimators_, source.estimators_, strict=True):
        assert_array_equal(view.apply(X), source_tree.apply(X))
        for name in ("children_left", "children_right", "feature", "n_node_samples"):
            assert_array_equal(getattr(view.tree_, name), getattr(source_tree.tree_, name))
        assert_allclose(view.tree_.value, source_tree.tree_.value, atol=1e-12)
        assert_allclose(view.tree_.threshold, source_tree.tree_.threshold, rtol=2**-23)


def test_apply_on_many_rows_and_trees(numeric_data):
    X, _, y = numeric_data
    source = fit_source(ensemble.ExtraTreesRegressor, X, y, n_estimators=19, max_depth=4)
    assert_same_predictions(weald.from_sklearn(source), source, np.tile(X, (90, 1)))


@pytest.mark.parametrize(
    ("source_class", "parameters"),
    [
        (ensemble.RandomForestRegressor, {"criterion": "absolute_error", "max_depth": 4}),
        (ensemble.RandomForestRegressor, {"criterion": "poisson", "max_samples": 0.5}),
        (ensemble.RandomForestRegressor, {"monotonic_cst": [1, -1, 0, 0, 0]}),
        (ensemble.RandomForestClassifier, {"monotonic_cst": [-1, 0, 1, 0, 0]}),
        (ensemble.RandomForestClassifier, {"criterion": "entropy", "class_weight": {0: 3, 1: 1}}),
        (ensemble.ExtraTreesClassifier, {"class_weight": "balanced", "min_samples_leaf": 5}),
        (tree.DecisionTreeRegressor, {"criterion": "absolute_error", "random_state": None}),
    ],
)
def test_weighted_models_keep_importances_and_parameters(
    source_class, parameters, numeric_data, tmp_path
):
    X, classes, targets = numeric_data
    y = np.minimum(classes, 1) if is_classifier(source_class()) else np.abs(targets)
    source = fit_source(source_class, X, y, np.arange(200) % 5 * 0.37, **parameters)
    weald.from_sklearn(source).save(tmp_path / "model.weald")
    model = weald.load(tmp_path / "model.weald")
    assert_same_predictions(model, source, X)
    assert_allclose(model.feature_importances_, source.feature_importances_, atol=1e-12)
    for name in (source.get_params().keys() & model.get_params().keys()) - {"categorical_features"}:
        assert getattr(model, name) == getattr(source, name), name


@pytest.mark.parametrize("bootstrap_features", [False, True])
@pytest.mark.parametrize("source_class", [ensemble.BaggingClassifier, ensemble.BaggingRegressor])
def test_bagging_with_feature_subsets(source_class, bootstrap_features, missing_data):
    X, y = select_xy(source_class(), missing_data)
    tree_class = (
        tree.ExtraTreeClassifier if is_classifier(source_class()) else tree.ExtraTreeRegressor
    )
    source = fit_source(
        source_class,
        X,
        y,
        estimator=tree_class(max_depth=5),
        max_features=3,
        bootstrap_features=bootstrap_features,
    )
    model = weald.from_sklearn(source)
    assert_same_predictions(model, source, make_boundary_rows(source, X))
    assert (model.max_features, model.bootstrap_features) == (3, bootstrap_features)
    assert (model.estimator.max_depth, model.estimator.splitter) == (5, "random")
    importances = sum(
        np.bincount(features, t.feature_importances_, 5)
        for t, features in list_source_trees(source)
    )
    assert_allclose(model.feature_importances_, importances / importances.sum(), atol=1e-12)


def test_bagged_tree_fitted_on_some_classes(numeric_data):
    X, y, _ = numeric_data
    source = fit_source(ensemble.BaggingClassifier, X, y)
    source.estimators_[1].fit(X[y != 1], y[y != 1])
    assert_same_predictions(weald.from_sklearn(source), source, X)


@pytest.mark.parametrize(
    "source_class",
    [
        ensemble.RandomForestClassifier,
        tree.DecisionTreeClassifier,
        ensemble.ExtraTreesRegressor,
        ensemble.BaggingRegressor,
    ],
)
def test_several_outputs(source_class, missing_data):
    X, classes, _ = missing_data
    y = np.column_stack([classes > 0, classes * 10, np.full(200, 7)])
    source = fit_source(source_class, X, y)
    model = weald.from_sklearn(source)
    assert_same_predictions(model, source, X)
    assert_allclose(model.predict(X), source.predict(X), rtol=1e-12, strict=True)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["b", "10", " é"]),
        np.array(["NA", "", "2"], dtype=object),
        np.array([-3, 10, 2], np.int8),
        np.array([2**62 + 1, 2**62, 5], np.uint64),
        np.array([1, 10, -2], np.float32),
        np.array([True, False, True]),
    ],
)
def test_labels_keep_their_type_and_ties_go_to_the_first(labels, numeric_data):
    X, y, _ = numeric_data
    source = fit_source(ensemble.RandomForestClassifier, X, labels[y], n_estimators=2)
    model = weald.from_sklearn(source)
    rows = X[:, ::-1]
    assert (source.predict_proba(rows).max(axis=1) == 0.5).any()
    assert_array_equal(model.classes_, source.classes_, strict=True)
    assert_array_equal(model.predict(rows), source.predict(rows), strict=True)


def test_whatever_needs_bags_is_rejected(numeric_data):
    X, _, y = numeric_data
    model = weald.from_sklearn(
        fit_source(ensemble.RandomForestRegressor, X, y, n_estimators=30, oob_score=True)
    )
    for name in (
        "oob_score_",
        "oob_prediction_",
        "oob_curve_",
        "estimators_samples_",
        "estimators_features_",
    ):
        with pytest.raises(AttributeError, match=f"{name}: the model is imported"):
            getattr(model, name)
    shard = clone(model).set_params(first_tree=30).fit(X, y)
    for operation in (
        lambda: model.oob_permutation_importance(X, y),
        lambda: model.predict_quantiles(X, 0.5),
        lambda: model.predict_interval(X),
        lambda: model.estimators_[0].predict_interval(X),
        lambda: weald.merge([shard, model]),
        lambda: model.set_params(warm_start=True, n_estimators=31).fit(X, y),
    ):
        with pytest.raises(weald.OptionError, match="the model is imported"):
            operation()
    assert len(model) == 30
    model.set_params(warm_start=False, oob_score=True).fit(X, y)
    assert model.oob_score_ > 0.8


def test_unfitted_and_unsupported_estimators_are_rejected(numeric_data):
    X, classes, y = numeric_data
    for source_class in SOURCE_CLASSES:
        with pytest.raises(NotFittedError):
            weald.from_sklearn(source_class())

    class CustomTree(tree.DecisionTreeRegressor):
        pass

    for source, message in [
        (ensemble.GradientBoostingRegressor(n_estimators=2), "GradientBoostingRegressor; expected"),
        (make_pipeline(tree.DecisionTreeRegressor()), "Pipeline; expected"),
        (CustomTree(), "CustomTree; expected"),
        (weald.DecisionTreeRegressor(), "weald.*; expected"),
        (ensemble.BaggingRegressor(LinearRegression()), r"estimators_\[0\] is .*LinearRegression"),
        (ensemble.BaggingRegressor(tree.DecisionTreeClassifier()), "DecisionTreeClassifier; exp"),
    ]:
        with pytest.raises(TypeError, match=message):
            weald.from_sklearn(source.fit(X, classes))
    source = tree.DecisionTreeRegressor().fit(X, y)
    source.tree_.value[-1] = np.nan
    with pytest.raises(
        weald.DataError, match=f"node {source.tree_.node_count - 1}: the value is nan"
    ):
        weald.from_sklearn(source)


@pytest.mark.parametrize(
    "source_class", [ensemble.RandomForestClassifier, ensemble.ExtraTreesRegressor]
)
def test_shap_values_equal_those_of_the_original(source_class, missing_data):
    X, y = select_xy(source_class(), missing_data)
    source = fit_source(source_class, X, y, np.arange(200) % 3 + 0.5, max_depth=6)
    model, explainer = weald.from_sklearn(source), shap.TreeExplainer(source)
    rows = make_boundary_rows(source, X)[::3]
    assert_allclose(model.shap_values(rows), explainer.shap_values(rows), atol=1e-10)
    assert_allclose(model.expected_value_, np.squeeze(explainer.expected_value), atol=1e-10)


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_regression_impurities_are_the_originals(criterion):
    rng = np.random.default_rng(0)
    X, y = rng.random((80, 3)), 1 + rng.random(80)
    forest = ensemble.RandomForestRegressor(3, criterion=criterion, max_depth=3).fit(X, y)
    for original, view in zip(forest, weald.from_sklearn(forest), strict=True):
        for imported in (view, weald.from_sklearn(original)):
            assert_allclose(imported.tree_.impurity, original.tree_.impurity, atol=1e-12)

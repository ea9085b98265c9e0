"""The criterion "absolute_error", compared with scikit-learn and with NumPy's medians."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from support import make_estimator

import weald

CRITERION = {"criterion": "absolute_error"}


def make_data(output_count=1, row_count=400):
    """Heavy-tailed targets, and real weights, with which no two partitions have the same gain."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(row_count, 4)).astype(np.float32)
    y = 3 * X[:, :output_count] - X[:, 2:3] + rng.standard_t(2, (row_count, output_count))
    return X, y[:, 0] if output_count == 1 else y, rng.uniform(0.5, 2, row_count)


def list_node_statistics(tree):
    """A row for each node, in an order that does not depend on the node indices."""
    table = np.column_stack(
        [tree.n_node_samples, tree.weighted_n_node_samples, tree.impurity, tree.value[:, :, 0]]
    )
    return table[np.argsort(tree.weighted_n_node_samples)]


@pytest.mark.parametrize(
    ("output_count", "options"),
    [
        (1, {}),
        (2, {}),
        (1, {"max_leaf_nodes": 7}),
        (2, {"min_impurity_decrease": 0.03}),
        (1, {"ccp_alpha": 0.03}),
        (1, {"min_weight_fraction_leaf": 0.1}),
        (1, {"monotonic_cst": [1, 0, -1, 0], "max_depth": 3}),
    ],
)
def test_tree_matches_sklearn(output_count, options):
    data = make_data(output_count)
    options = CRITERION | {"min_samples_leaf": 15, "max_depth": 4, "random_state": 0} | options
    actual = weald.DecisionTreeRegressor(**options).fit(*data)
    expected = sklearn.tree.DecisionTreeRegressor(**options).fit(*data)
    assert actual.get_n_leaves() > 4
    assert_allclose(list_node_statistics(actual.tree_), list_node_statistics(expected.tree_))
    assert_allclose(actual.predict(data[0]), expected.predict(data[0]))
    assert_allclose(actual.feature_importances_, expected.feature_importances_, atol=1e-9)


def test_pruning_path_matches_sklearn():
    options = CRITERION | {"min_samples_leaf": 15, "max_depth": 4, "random_state": 0}
    actual, expected = (
        module.DecisionTreeRegressor(**options).cost_complexity_pruning_path(*make_data(2))
        for module in (weald, sklearn.tree)
    )
    assert_allclose(actual.ccp_alphas, expected.ccp_alphas, rtol=1e-6, atol=1e-12)
    assert_allclose(actual.impurities, expected.impurities)


@pytest.mark.parametrize("family", [weald.RandomForestRegressor, weald.ExtraTreesRegressor])
def test_nodes_have_the_medians_of_their_bags(family):
    X, y, _ = make_data(row_count=150)
    forest = make_estimator(family, **CRITERION, bootstrap=True, min_samples_leaf=3).fit(X, y)
    bag = forest.estimators_samples_[1]
    tree = pickle.loads(pickle.dumps(forest))[1]
    node_targets = [y[bag][mask] for mask in tree.decision_path(X[bag]).toarray().T == 1]
    assert_allclose(tree.tree_.value.ravel(), [np.median(values) for values in node_targets])
    assert_allclose(
        tree.tree_.impurity, [np.abs(values - np.median(values)).mean() for values in node_targets]
    )
    tree_importances = [tree.feature_importances_ for tree in forest]
    assert_allclose(forest.feature_importances_, np.mean(tree_importances, axis=0), atol=1e-9)


def test_conversions_keep_the_medians_and_impurities(tmp_path):
    X, y, _ = make_data(2, 100)
    original = sklearn.ensemble.RandomForestRegressor(3, **CRITERION, max_depth=4).fit(X, y)
    weald.from_sklearn(original).save(tmp_path / "model.weald")
    imported = weald.load(tmp_path / "model.weald")
    for forest in (imported, imported.to_sklearn()):
        assert forest.criterion == "absolute_error"
        assert_allclose(forest.predict(X), original.predict(X))
        assert_array_equal(forest[2].tree_.value, original[2].tree_.value)
        assert_array_equal(forest[2].tree_.impurity, original[2].tree_.impurity)
        assert_allclose(forest[2].feature_importances_, original[2].feature_importances_, atol=1e-9)


def test_explanations_and_exports_follow_the_leaves(tmp_path):
    X, y, _ = make_data()
    options = CRITERION | {"bootstrap": False, "max_features": 2, "min_samples_leaf": 10}
    forest = make_estimator(weald.RandomForestRegressor, **options).fit(X, y)
    predictions = forest.predict(X)
    assert_allclose(forest.expected_value_, predictions.mean())
    assert_allclose(forest.shap_values(X).sum(axis=1), predictions - predictions.mean(), atol=1e-9)
    forest.to_onnx(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert_allclose(session.run(None, {"features": X})[0].ravel(), predictions, atol=1e-5)


def test_quantiles_are_calibrated():
    X, y, _ = make_data(row_count=3000)
    forest = weald.RandomForestRegressor(
        30, **CRITERION, min_samples_leaf=5, quantiles=True, random_state=0
    )
    probabilities = [0.1, 0.5, 0.9]
    quantiles = forest.fit(X[:1500], y[:1500]).predict_quantiles(X[1500:], probabilities)
    assert_allclose((y[1500:, np.newaxis] <= quantiles).mean(axis=0), probabilities, atol=0.04)


def test_bagging_passes_on_the_criterion():
    bagging = weald.BaggingRegressor(weald.DecisionTreeRegressor(**CRITERION), 2, bootstrap=False)
    assert bagging.fit(np.zeros((3, 1)), [1, 2, 90]).predict([[0]]) == 2


def test_tuning_ranks_by_mae():
    X, y, _ = make_data(row_count=200)
    forest = weald.RandomForestRegressor(20, **CRITERION, random_state=0)
    grid = {"min_samples_leaf": [1, 2, 3, 5], "max_features": [2, 3, 4]}
    trials = weald.tune(forest, grid, X, y).results_
    assert np.all(np.diff([trial["mae"] for trial in trials]) > 0)
    assert np.any(np.diff([trial["rmse"] for trial in trials]) < 0)


def test_command_trains_the_same_model(run_command, tmp_path):
    X, y, _ = make_data(row_count=100)
    frame = pd.DataFrame(X.astype(np.float64).round(3), columns=list("abcd"))
    frame.assign(y=y.round(3)).to_csv(tmp_path / "data.csv", index=False)
    run_command("train data.csv --target y --criterion absolute_error --trees 5 -o model.weald")
    forest = weald.RandomForestRegressor(5, **CRITERION, random_state=0).fit(frame, y.round(3))
    assert_array_equal(weald.load(tmp_path / "model.weald").predict(frame), forest.predict(frame))

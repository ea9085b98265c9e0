"""`tree_.impurity` in regression, compared with the variance of each node's training rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from support import make_estimator

import weald

WEIGHTS = np.arange(200) % 4 / 2


def compute_node_variances(tree, X, y, weights):
    row_weights = tree.decision_path(X).toarray().T * weights
    assert_allclose(row_weights.sum(axis=1), tree.tree_.weighted_n_node_samples)
    return [np.cov(y, aweights=node_weights, ddof=0) for node_weights in row_weights]


@pytest.mark.parametrize(
    ("parameters", "metadata"),
    [
        ({}, {}),
        ({}, {"sample_weight": WEIGHTS}),
        ({}, {"sample_weight": WEIGHTS, "groups": np.arange(200) // 5}),
        ({"bootstrap": False, "max_samples": 0.5}, {"sample_weight": WEIGHTS}),
        ({"monotonic_cst": [-1, 1, 1, 0, 0]}, {}),
        ({"first_tree": 7}, {}),
    ],
)
def test_impurity_is_the_variance_of_the_bag(parameters, metadata, numeric_data):
    X, _, y = numeric_data
    forest = make_estimator(weald.RandomForestRegressor, max_depth=4, **parameters)
    forest.fit(X, y, **metadata)
    has_tree_weights = "groups" in metadata or "bootstrap" in parameters
    for tree, bag in zip(forest, forest.estimators_samples_, strict=True):
        weights = np.bincount(bag, minlength=200) * (WEIGHTS if has_tree_weights else 1)
        expected = compute_node_variances(tree, X, y, weights)
        assert_allclose(tree.tree_.impurity, expected, atol=1e-12)


@pytest.mark.parametrize(
    "estimator_class", [weald.DecisionTreeRegressor, weald.ExtraTreesRegressor]
)
@pytest.mark.parametrize("input_type", ["array", "sparse", "frame", "mixed frame"])
def test_impurity_ignores_later_changes_to_the_input(
    estimator_class, input_type, numeric_data, mixed_data
):
    X, _, y = numeric_data
    X = {
        "array": X,
        "sparse": csr_matrix(X),
        "frame": pd.DataFrame(X),
        "mixed frame": mixed_data[0][:200].copy(),
    }[input_type]
    y += 1e6
    original_X, original_y = X.copy(), y.copy()
    model = make_estimator(estimator_class, max_depth=3).fit(X, y)
    (X.data if input_type == "sparse" else getattr(X, "iloc", X))[:50] = np.nan
    y[:] = 0
    tree = getattr(model, "estimators_", [model])[0]
    expected = compute_node_variances(tree, original_X, original_y, 1)
    for copied in (tree, pickle.loads(pickle.dumps(tree))):
        assert_allclose(copied.tree_.impurity, expected, atol=1e-8)


def test_impurity_without_training_rows_is_exact_or_nan(numeric_data, tmp_path):
    X, _, y = numeric_data
    forest = make_estimator(weald.RandomForestRegressor, max_depth=8).fit(X, y)
    forest.save(tmp_path / "model.weald")
    loaded = weald.load(tmp_path / "model.weald")[0].tree_
    paths = forest[0].decision_path(X).toarray()
    has_other_rows = loaded.n_node_samples[forest[0].apply(X)] > 1
    is_unknown = paths[has_other_rows].any(axis=0)
    assert is_unknown.any() and loaded.impurity[~is_unknown].max() > 0
    assert_array_equal(np.isnan(loaded.impurity), is_unknown)
    assert_allclose(loaded.impurity[~is_unknown], forest[0].tree_.impurity[~is_unknown])
    assert_allclose(loaded.compute_feature_importances(), forest[0].feature_importances_, atol=1e-9)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_impurity_of_an_imported_tree(criterion, numeric_data):
    original = sklearn.tree.DecisionTreeRegressor(criterion=criterion).fit(*numeric_data[::2])
    assert_allclose(weald.from_sklearn(original).tree_.impurity, original.tree_.impurity, atol=1e-9)


def test_pickles_omit_the_training_rows(numeric_data):
    X, _, y = numeric_data
    forest = make_estimator(weald.RandomForestRegressor, max_depth=2).fit(X, y)
    pickled = pickle.dumps([forest, forest[0], forest[0].tree_])
    assert X[0, 0].tobytes() not in pickled and y[0].tobytes() not in pickled


def test_ensemble_does_not_copy_a_large_training_set():
    X = np.random.default_rng(0).normal(size=(1000, 300))
    forest = make_estimator(weald.ExtraTreesRegressor, max_depth=1).fit(X, X[:, 0])
    assert np.isnan(forest[0].tree_.impurity[0])

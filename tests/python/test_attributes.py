"""Fitted attributes and methods, compared with scikit-learn and with reference computations."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, mean_absolute_error, r2_score
from support import (
    ENSEMBLE_CLASSES,
    ESTIMATOR_CLASSES,
    get_sklearn_class,
    make_estimator,
    predict_scores,
    select_xy,
)

import weald


def trace_decision_path(tree, row):
    """Returns the node indices on the path of the numeric `row`."""
    path = [0]
    while tree.children_left[node_index := path[-1]] != -1:
        value = row[tree.feature[node_index]]
        goes_left = (
            tree.missing_go_to_left[node_index]
            if np.isnan(value)
            else value <= tree.threshold[node_index]
        )
        path.append((tree.children_left if goes_left else tree.children_right)[node_index])
    return path


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_tree_arrays_reproduce_leaves_paths_and_predictions(estimator_class, numeric_data):
    X, y = select_xy(estimator_class(), numeric_data)
    X[::9, 0] = np.nan
    forest = make_estimator(estimator_class).fit(X, y)
    leaves, (indicator, tree_offsets) = forest.apply(X), forest.decision_path(X)
    values = []
    for tree_index, view in enumerate(forest.estimators_):
        paths = [trace_decision_path(view.tree_, row) for row in X]
        assert list(leaves[:, tree_index]) == list(view.apply(X)) == [path[-1] for path in paths]
        tree_indicator = indicator[:, tree_offsets[tree_index] : tree_offsets[tree_index + 1]]
        assert (
            list(tree_indicator.tolil().rows) == list(view.decision_path(X).tolil().rows) == paths
        )
        assert_array_equal(view.tree_.apply(X), leaves[:, tree_index])
        assert list(view.tree_.decision_path(X).tolil().rows) == paths
        assert list(view.tree_.compute_node_depths()[view.apply(X)]) == list(map(len, paths))
        assert view.get_depth() == max(map(len, paths)) - 1
        values.append(view.tree_.value[leaves[:, tree_index], 0].squeeze())
        assert_allclose(predict_scores(view, X), values[-1])
    assert_allclose(predict_scores(forest, X), np.mean(values, axis=0))


def test_views_are_a_read_only_sequence(numeric_data):
    forest = make_estimator(weald.ExtraTreesRegressor, max_depth=4).fit(*numeric_data[::2])
    trees = forest.estimators_
    assert trees[-1] is forest[4] is trees[1::3][1]
    assert (type(trees[0]), trees[0].max_depth, trees[0].splitter) == (
        weald.DecisionTreeRegressor,
        4,
        "random",
    )
    with pytest.raises(IndexError):
        trees[5]
    with pytest.raises(AttributeError):
        forest.estimators_ = trees[:2]
    with pytest.raises(ValueError, match="read-only"):
        trees[0].tree_.threshold[0] = 0
    with pytest.raises(ValueError, match="read-only"):
        trees[0].tree_.impurity[0] = 0


WIDE_FOREST_SCRIPT = """
import numpy as np, pandas as pd, psutil, weald

X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 20_000))).add_prefix("measurement_")
forest = weald.RandomForestClassifier(200, categorical_features=None).fit(X, np.arange(20) % 2)
before = psutil.Process().memory_info().rss
for tree in forest.estimators_:
    assert tree.tree_.node_count > 1 and tree.feature_importances_.max() > 0
    assert tree.feature_names_in_[-1] == "measurement_19999"
print(psutil.Process().memory_info().rss - before)
"""


def test_views_share_the_schema():
    command = [sys.executable, "-c", WIDE_FOREST_SCRIPT]
    growth_bytes = int(subprocess.run(command, capture_output=True, check=True).stdout)
    # One 8-byte value for each tree and column would be 30 MiB.
    assert growth_bytes < 12 * 2**20


def test_pickled_view_preserves_feature_importances(numeric_data):
    tree = make_estimator(weald.RandomForestRegressor).fit(*numeric_data[::2])[3]
    assert tree.feature_importances_.argmax() == 0
    restored = pickle.loads(pickle.dumps(tree))
    assert_array_equal(restored.feature_importances_, tree.feature_importances_)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@pytest.mark.parametrize("has_two_outputs", [False, True])
def test_tree_matches_sklearn(criterion, has_two_outputs):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(400, 4)).astype(np.float32)
    y = np.exp((X[:, :2] + X[:, 2:]) / 3 + rng.normal(size=(400, 2)) / 3)
    weights = rng.uniform(0.5, 2, 400)
    is_classification = criterion in ("gini", "entropy")
    y = np.digitize(y, [0.8, 1.2]) if is_classification else y
    y = y if has_two_outputs else y[:, 0]
    estimator_class = (
        weald.DecisionTreeClassifier if is_classification else weald.DecisionTreeRegressor
    )
    weald_model, sklearn_model = (
        tree_class(criterion=criterion, min_samples_leaf=25).fit(X, y, weights)
        for tree_class in (estimator_class, get_sklearn_class(estimator_class))
    )
    assert_allclose(predict_scores(weald_model, X), predict_scores(sklearn_model, X), atol=1e-4)
    assert_allclose(weald_model.predict(X), sklearn_model.predict(X))
    assert_allclose(weald_model.feature_importances_, sklearn_model.feature_importances_, atol=1e-4)
    assert (weald_model.get_depth(), weald_model.get_n_leaves()) == (
        sklearn_model.get_depth(),
        sklearn_model.get_n_leaves(),
    )
    assert weald_model.tree_.value.shape == sklearn_model.tree_.value.shape
    for name in ["feature", "threshold", "n_node_samples", "weighted_n_node_samples", "impurity"]:
        assert_allclose(
            np.sort(getattr(weald_model.tree_, name)),
            np.sort(getattr(sklearn_model.tree_, name)),
            atol=1e-3,
        )
    assert_allclose(weald_model.tree_.predict(X), sklearn_model.tree_.predict(X), atol=1e-4)
    for normalize in (False, True):
        assert_allclose(
            weald_model.tree_.compute_feature_importances(normalize),
            sklearn_model.tree_.compute_feature_importances(normalize),
            atol=1e-4,
        )
    actual_path, expected_path = (
        tree.cost_complexity_pruning_path(X, y, weights) for tree in (weald_model, sklearn_model)
    )
    assert_allclose(actual_path.ccp_alphas, expected_path.ccp_alphas, atol=1e-4)
    assert_allclose(actual_path.impurities, expected_path.impurities, atol=1e-4)


@pytest.mark.parametrize(
    "estimator_class", [weald.DecisionTreeClassifier, weald.DecisionTreeRegressor]
)
def test_pruning_path_ranges_from_the_full_tree_to_a_single_leaf(estimator_class):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(60, 3)), rng.integers(3, size=60)
        tree = estimator_class(random_state=0, min_samples_leaf=3)
        alphas = tree.cost_complexity_pruning_path(X, y).ccp_alphas
        assert alphas[0] == 0
        assert tree.set_params(ccp_alpha=alphas[-1]).fit(X, y).get_n_leaves() == 1
        assert tree.set_params(ccp_alpha=alphas[-1] * 0.99).fit(X, y).get_n_leaves() > 1


@pytest.mark.parametrize("max_features", [None, "sqrt", "log2", 3, 0.5, 0.01])
def test_resolved_max_features_matches_sklearn(max_features):
    X, y = np.eye(20), np.arange(20.0)
    sklearn_model = sklearn.tree.DecisionTreeRegressor(max_features=max_features).fit(X, y)
    assert (
        weald.DecisionTreeRegressor(max_features=max_features).fit(X, y).max_features_
        == sklearn_model.max_features_
    )


def test_left_categories_match_traversal():
    X = np.array([["a"], ["b"], ["c"], [None]], dtype=object)
    tree = weald.DecisionTreeRegressor(categorical_features=[0]).fit(X, [1, 2, 1, 2])
    goes_left = tree.apply(X) == tree.tree_.children_left[0]
    assert tree.tree_.left_categories(0) == list(X[:3, 0][goes_left[:3]])
    assert tree.tree_.missing_go_to_left[0] == goes_left[3]
    assert np.isnan(tree.tree_.threshold[0])
    assert tree.tree_.left_categories(1) is None


@pytest.mark.parametrize(
    ("parameters", "metadata"),
    [
        ({}, {}),
        ({"bootstrap": False, "max_samples": 0.5}, {}),
        ({"class_weight": "balanced", "max_samples": 0.5}, {}),
        ({}, {"sample_weight": np.arange(200) % 3}),
        ({}, {"groups": [f"g{row % 40}" for row in range(200)]}),
    ],
)
def test_bags_reproduce_root_statistics_and_oob_votes(parameters, metadata, numeric_data):
    X, y, _ = numeric_data
    forest = make_estimator(
        weald.RandomForestClassifier, n_estimators=60, oob_score=True, **parameters
    )
    forest.fit(X, y, **metadata)
    if "class_weight" not in parameters:
        forest = pickle.loads(pickle.dumps(forest))
    votes = np.zeros((200, 3))
    for tree, bag in zip(forest, forest.estimators_samples_, strict=True):
        assert tree.tree_.n_node_samples[0] == len(set(bag))
        assert_allclose(tree.tree_.value[0, 0], np.bincount(y[bag]) / len(bag))
        bag_counts = np.bincount(bag, minlength=200)
        assert "groups" not in metadata or (bag_counts.reshape(5, 40) == bag_counts[:40]).all()
        votes[bag_counts == 0] += tree.predict_proba(X[bag_counts == 0])
    assert_allclose(forest.oob_decision_function_, votes / votes.sum(axis=1, keepdims=True))
    assert forest.oob_score_ == accuracy_score(y, votes.argmax(axis=1))


@pytest.mark.parametrize("score", [True, mean_absolute_error])
def test_rows_never_out_of_bag_are_nan_and_unscored(score):
    X = np.arange(50.0)[:, None]
    y = 100 + X[:, 0]
    with pytest.warns(UserWarning, match="of 50 rows were in every bag"):
        forest = make_estimator(weald.RandomForestRegressor, n_estimators=1, oob_score=score).fit(
            X, y
        )
    is_oob = ~np.isin(np.arange(50), forest.estimators_samples_[0])
    assert_array_equal(forest.oob_prediction_, np.where(is_oob, forest.predict(X), np.nan))
    metric = r2_score if score is True else score
    assert forest.oob_score_ == metric(y[is_oob], forest.predict(X[is_oob]))
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_oob_score_is_nan_when_a_class_is_in_every_bag(numeric_data):
    forest = make_estimator(
        weald.RandomForestClassifier, n_estimators=30, oob_score=True, class_weight="balanced"
    )
    with pytest.warns(UserWarning, match="oob_score_ is NaN: rows with large weights"):
        forest.fit(numeric_data[0], np.arange(200) < 3)
    assert np.isnan(forest.oob_score_)


def test_multiple_outputs_have_separate_classes(numeric_data):
    X, y, _ = numeric_data
    Y = np.column_stack([np.array(["x", "y", "z"])[y], np.where(X[:, 2] > 0, "up", "down")])
    forest = make_estimator(weald.RandomForestClassifier, n_estimators=40, oob_score=True).fit(X, Y)
    assert forest.n_classes_ == [3, 2]
    assert_array_equal(forest.predict(X), Y)
    assert [oob_votes.shape for oob_votes in forest.oob_decision_function_] == [(200, 3), (200, 2)]
    assert 0.8 < forest.oob_score_ < 1
    for log_probabilities, probabilities in zip(
        forest.predict_log_proba(X), forest.predict_proba(X), strict=True
    ):
        assert_allclose(np.exp(log_probabilities), probabilities)


def test_each_tree_splits_only_on_its_sampled_features(numeric_data):
    bagging = make_estimator(weald.BaggingRegressor, max_features=0.4).fit(*numeric_data[::2])
    for tree, features in zip(bagging, bagging.estimators_features_, strict=True):
        assert len(features) == 2
        assert set(tree.tree_.feature) == {-2, *features}


@pytest.mark.parametrize(
    "estimator_class",
    [estimator_class for estimator_class in ESTIMATOR_CLASSES if is_classifier(estimator_class())],
)
def test_ties_resolve_to_the_first_class(estimator_class):
    no_bootstrap = {"bootstrap": False} if estimator_class in ENSEMBLE_CLASSES else {}
    assert make_estimator(estimator_class, **no_bootstrap).fit([[0], [0]], ["b", "a"]).predict(
        [[0]]
    ) == ["a"]

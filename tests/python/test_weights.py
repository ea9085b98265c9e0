"""Weights and out-of-bag scoring, checked against scikit-learn."""

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score, f1_score

import weald


def test_bagged_tree_applies_its_class_weight_within_the_bag():
    X, y = make_classification(3000, weights=[0.8], flip_y=0.1, random_state=0)
    tree = sklearn.tree.DecisionTreeClassifier(class_weight={0: 1, 1: 50})
    weald_model, sklearn_model = (
        library.BaggingClassifier(tree, 30, random_state=0).fit(X[:1500], y[:1500])
        for library in (weald, sklearn.ensemble)
    )
    assert weald_model.score(X[1500:], y[1500:]) == pytest.approx(
        sklearn_model.score(X[1500:], y[1500:]), abs=0.015
    )
    assert y[weald_model.estimators_samples_[0]].mean() == pytest.approx(y.mean(), abs=0.05)


def test_balanced_tree_counts_classes_without_the_sample_weights(numeric_data):
    X, y, _ = numeric_data
    weights = 1.0 + 9 * (y == 0) + np.abs(X[:, 4])
    weald_model, sklearn_model = (
        library.DecisionTreeClassifier(max_depth=2, class_weight="balanced").fit(X, y, weights)
        for library in (weald, sklearn.tree)
    )
    np.testing.assert_allclose(
        weald_model.predict_proba(X), sklearn_model.predict_proba(X), atol=1e-9
    )


@pytest.mark.parametrize("labels", [["no", "yes"], [1, 2], [False, True]])
def test_oob_scoring_function_receives_class_indices(labels, numeric_data):
    X, class_indices = numeric_data[0], (numeric_data[1] == 2).astype(int)
    forest = weald.RandomForestClassifier(oob_score=f1_score, random_state=0)
    forest.fit(X, np.array(labels)[class_indices])
    assert forest.oob_score_ == f1_score(
        class_indices, forest.oob_decision_function_.argmax(axis=1)
    )


def test_oob_score_is_unweighted_and_the_curve_is_weighted(numeric_data):
    X, y, _ = numeric_data
    y = np.where(np.arange(len(y)) % 5 == 0, 0, y)
    weights = 1.0 + (y == 0)
    forest = weald.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y, weights)
    is_correct = forest.oob_decision_function_.argmax(axis=1) == y
    assert forest.oob_score_ == pytest.approx(is_correct.mean())
    assert forest.oob_curve_[-1] == pytest.approx(1 - np.average(is_correct, weights=weights))


@pytest.mark.parametrize("orders_of_magnitude", [21, 40])
def test_extra_trees_support_weights_of_any_dynamic_range(orders_of_magnitude):
    X = np.random.default_rng(0).random((3000, 3))
    y = 10 ** (orders_of_magnitude / 2 * X[:, 0]) * (1 + X[:, 1])
    forest = weald.ExtraTreesRegressor(30, random_state=0)
    forest.fit(X[:2000], y[:2000], y[:2000] ** -2)
    # scikit-learn's relative error is 0.02 to 0.03 at 21 orders of magnitude.
    assert np.abs(forest.predict(X[2000:]) / y[2000:] - 1).mean() < 0.003 * orders_of_magnitude


def test_balanced_bags_approach_the_optimal_balanced_accuracy_for_a_rare_class():
    # For unit Gaussians 2.5 apart, the optimal balanced rule recalls Phi(1.25) of each class.
    rng = np.random.default_rng(0)
    y = (rng.random(60_000) < 0.01).astype(int)
    X = rng.normal(size=(len(y), 4)) + 1.25 * y[:, None]
    forest = weald.RandomForestClassifier(
        class_weight="balanced", max_samples=2 * int(y[:20_000].sum()), random_state=0
    ).fit(X[:20_000], y[:20_000])
    score = balanced_accuracy_score(y[20_000:], forest.predict(X[20_000:]))
    assert score == pytest.approx(0.894, abs=0.05)

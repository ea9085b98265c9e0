"""A pickle discloses neither the training targets nor the group ids."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import weald

ROW_COUNT = 600


def round_trip_pickle(value):
    return pickle.loads(pickle.dumps(value))


def list_arrays(value):
    """Returns every array in an estimator's public and private attributes."""
    if isinstance(value, np.ndarray):
        return [value]
    children = vars(value).values() if hasattr(value, "get_params") else value
    is_container = hasattr(value, "get_params") or isinstance(value, list | tuple)
    return [array for child in children for array in list_arrays(child)] if is_container else []


def fit_regressor(output_count=1, weighted=False, **parameters):
    """Uses integer targets, which allow sorted residuals to be matched to their rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROW_COUNT, 3))
    y = np.rint(100 * X[:, :output_count] + 50 * rng.normal(size=(ROW_COUNT, 1))).squeeze()
    weights = rng.uniform(0.5, 2, ROW_COUNT) if weighted else None
    forest = weald.RandomForestRegressor(40, min_samples_leaf=9, oob_score=True, random_state=0)
    return forest.set_params(**parameters).fit(X, y, weights), X, y, weights


def count_disclosed_targets(forest, y):
    """Counts the targets that equal their out-of-bag prediction plus any stored number."""
    stored_values = np.concatenate([array.ravel() for array in list_arrays(forest)])
    residuals = (y - forest.oob_prediction_).reshape(-1, 1)
    return np.isclose(residuals, stored_values, rtol=1e-9, atol=0).any(axis=1).sum()


@pytest.mark.parametrize(("output_count", "weighted"), [(1, False), (1, True), (2, True)])
def test_pickle_contains_no_exact_residual(output_count, weighted):
    forest, _, y, _ = fit_regressor(output_count, weighted)
    restored = round_trip_pickle(forest)
    assert count_disclosed_targets(forest, y) == y.size
    assert count_disclosed_targets(restored, y) == 0
    for name in ("oob_score_", "oob_curve_", "oob_prediction_"):
        assert_array_equal(getattr(restored, name), getattr(forest, name))


def test_weights_do_not_link_residuals_to_rows():
    forest, _, _, weights = fit_regressor(weighted=True)
    arrays = [
        array for array in list_arrays(round_trip_pickle(forest)) if np.isin(array, weights).any()
    ]
    assert_array_equal(arrays, [weights])


@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_are_exact_at_stored_coverages_and_slightly_wider_at_others(weighted):
    forest, X, _, _ = fit_regressor(weighted=weighted)
    restored = round_trip_pickle(forest)
    for coverage in (0.5, 0.8, 0.9, 0.95, 0.99):
        expected = forest.predict_interval(X, coverage)
        assert_array_equal(round_trip_pickle(restored).predict_interval(X, coverage), expected)
    for coverage in (0.2, 0.6, 0.85):
        exact_bounds, rounded_bounds = (
            model.predict_interval(X, coverage) for model in (forest, restored)
        )
        assert (rounded_bounds[:, 0] <= exact_bounds[:, 0]).all()
        assert (rounded_bounds[:, 1] >= exact_bounds[:, 1]).all()
        assert_allclose(np.diff(rounded_bounds), np.diff(exact_bounds), rtol=0.15)
        assert_array_equal(
            round_trip_pickle(restored).predict_interval(X, coverage), rounded_bounds
        )
    refitted = restored.set_params(oob_score=False).fit(X, X[:, 0])
    with pytest.raises(ValueError, match="oob_score=True"):
        refitted.predict_interval(X)


def test_intervals_stay_exact_in_copies_and_with_quantiles():
    forest, X, _, _ = fit_regressor()
    with_quantiles = round_trip_pickle(fit_regressor(quantiles=True)[0])
    for model in (copy.copy(forest), copy.deepcopy(forest), with_quantiles):
        assert_array_equal(model.predict_interval(X, plain=True), forest.predict_interval(X))


def test_group_ids_do_not_change_the_pickle(numeric_data):
    X, y, _ = numeric_data
    groups = np.random.default_rng(0).integers(40, size=200)
    first_model, second_model = (
        weald.RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, y, groups=group_ids)
        for group_ids in (groups, 987_654_321 - 1000 * groups)
    )
    assert pickle.dumps(first_model) == pickle.dumps(second_model)
    restored = round_trip_pickle(second_model)
    assert_array_equal(restored.estimators_samples_[3], second_model.estimators_samples_[3])
    np.testing.assert_equal(
        dict(restored.oob_permutation_importance(X, y)),
        dict(second_model.oob_permutation_importance(X, y)),
    )


@pytest.mark.parametrize(
    ("parameters", "has_groups", "bags_need_labels"),
    [
        ({"class_weight": "balanced"}, False, True),
        ({"class_weight": {0: 2}}, False, True),
        ({"class_weight": {0: 0}}, True, True),
        ({"class_weight": "balanced"}, True, False),
        ({"class_weight": "balanced_subsample"}, False, False),
        ({"class_weight": {0: 2}, "bootstrap": False, "max_samples": 0.5}, False, False),
    ],
)
def test_class_weight_stores_no_labels(parameters, has_groups, bags_need_labels, numeric_data):
    X, y, _ = numeric_data
    forest = weald.RandomForestClassifier(5, random_state=0, **parameters)
    restored = round_trip_pickle(
        forest.fit(X, y, groups=np.arange(200) // 2 if has_groups else None)
    )
    assert any(np.array_equal(array, y) for array in list_arrays(forest))
    assert not any(np.array_equal(array, y) for array in list_arrays(restored))
    if bags_need_labels:
        with pytest.raises(AttributeError, match="unknown after unpickling"):
            _ = restored.estimators_samples_
    else:
        row_counts = [len(set(bag)) for bag in restored.estimators_samples_]
        assert row_counts == [tree.tree_.n_node_samples[0] for tree in forest]


def test_old_pickle_is_redacted_when_written_again():
    path = Path(__file__).parents[1] / "golden" / "release_0_3_0" / "python.pickle"
    regressor = pickle.loads(path.read_bytes())["regressor"]
    residuals = regressor._oob_residuals[0]
    residual_bytes = residuals[np.nanargmax(residuals)].tobytes()
    assert residual_bytes in path.read_bytes()
    assert residual_bytes not in pickle.dumps(regressor)

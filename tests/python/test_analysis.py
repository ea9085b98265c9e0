"""Tuning, explanations and uncertainty."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from support import (
    ENSEMBLE_CLASSES,
    ESTIMATOR_CLASSES,
    make_estimator,
    predict_scores,
    select_xy,
    serialize_model,
)

import weald


def make_bootstrap_estimator(estimator_class, **parameters):
    return make_estimator(estimator_class, **{"n_estimators": 40, "bootstrap": True, **parameters})


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_shap_values_are_additive_with_missing_values_and_categories(estimator_class, mixed_data):
    model = make_estimator(estimator_class)
    X, y = select_xy(model, mixed_data)
    values = model.fit(X, y).shap_values(X)
    assert values.shape == ((300, 3, 4) if is_classifier(model) else (300, 3))
    assert np.shape(model.expected_value_) == values.shape[2:]
    np.testing.assert_allclose(
        model.expected_value_ + values.sum(axis=1), predict_scores(model, X), atol=1e-10
    )


def test_shap_values_with_multiple_outputs_and_sparse_input(numeric_data):
    X, classes, targets = numeric_data
    regressor = make_estimator(weald.RandomForestRegressor).fit(
        X, np.column_stack([targets, -targets])
    )
    values = regressor.shap_values(sparse.csr_array(X))
    np.testing.assert_array_equal(values, regressor.shap_values(X))
    np.testing.assert_allclose(values[..., 0], -values[..., 1], atol=1e-12)
    labels = np.column_stack([classes, targets > 0])
    classifier = make_estimator(weald.RandomForestClassifier).fit(X, labels)
    per_output_results = (
        classifier.expected_value_,
        classifier.shap_values(X),
        classifier.predict_proba(X),
    )
    for base_value, values, probabilities in zip(*per_output_results, strict=True):
        np.testing.assert_allclose(base_value + values.sum(axis=1), probabilities, atol=1e-10)


def test_cached_objects_are_rebuilt_after_refit_and_unpickling(numeric_data):
    X, _, y = numeric_data
    model = make_bootstrap_estimator(weald.RandomForestRegressor, quantiles=True)
    with pytest.raises(NotFittedError):
        model.shap_values(X)

    def compute_cached_results(model):
        return model.expected_value_, model.predict_quantiles(X, [0.5]), model.predict_interval(X)

    initial_results = compute_cached_results(model.fit(X, y))
    np.testing.assert_equal(
        compute_cached_results(pickle.loads(pickle.dumps(model))), initial_results
    )
    for old_result, new_result in zip(
        initial_results, compute_cached_results(model.fit(X, 2 * y)), strict=True
    ):
        np.testing.assert_allclose(new_result, 2 * old_result)


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_oob_curve_ends_at_the_oob_error(estimator_class, numeric_data):
    model = make_bootstrap_estimator(estimator_class, oob_score=True)
    X, y = select_xy(model, numeric_data)
    model.fit(X, y)
    error = (1 - model.oob_score_) * (1 if is_classifier(model) else y.var())
    assert model.oob_curve_.shape == (40,)
    assert model.oob_curve_[-1] == pytest.approx(error)
    assert not hasattr(model.set_params(oob_score=False).fit(X, y), "oob_curve_")


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_permutation_importance_identifies_informative_features(estimator_class, numeric_data):
    model = make_bootstrap_estimator(estimator_class)
    X, y = select_xy(model, numeric_data)
    importances = model.fit(X, y).oob_permutation_importance(X, y)
    assert (
        importances.importances_mean[:2].min() > 4 * np.abs(importances.importances_mean[2:]).max()
    )
    assert importances.importances_std.shape == (5,)
    with pytest.raises(weald.DataError, match="not the data"):
        model.oob_permutation_importance(X[::-1], y[::-1])


def test_permutation_importance_reuses_weights_and_groups_except_after_load(mixed_data, tmp_path):
    X, y, _ = mixed_data
    metadata = {"sample_weight": 1 + np.arange(300) % 3, "groups": np.repeat(list("fedcba"), 50)}
    model = make_bootstrap_estimator(weald.RandomForestClassifier).fit(X, y, **metadata)
    expected = model.oob_permutation_importance(X, y.to_numpy())
    model.save(tmp_path / "model")
    loaded = weald.load(tmp_path / "model")
    np.testing.assert_equal(
        dict(loaded.oob_permutation_importance(X, y, **metadata)), dict(expected)
    )
    with pytest.raises(weald.DataError, match="weights or groups"):
        loaded.oob_permutation_importance(X, y)


def test_single_tree_quantiles_match_numpy_within_each_leaf(numeric_data):
    X, _, y = numeric_data
    tree = weald.DecisionTreeRegressor(max_depth=3, quantiles=True).fit(X, y)
    leaves, quantiles = tree.apply(X), [0, 0.1, 0.25, 0.5, 1]
    expected = [np.quantile(y[leaves == leaf], quantiles, method="inverted_cdf") for leaf in leaves]
    np.testing.assert_array_equal(tree.predict_quantiles(X, quantiles, plain=True), expected)
    with pytest.warns(UserWarning, match="no out-of-bag rows"):
        np.testing.assert_array_equal(tree.predict_quantiles(X, quantiles), expected)
    assert tree.predict_quantiles(X, 0.5, plain=True).shape == (200,)
    with pytest.raises(ValueError, match="option quantiles"):
        clone(tree).set_params(quantiles=False).fit(X, y).predict_quantiles(X, quantiles)


@pytest.mark.parametrize("estimator_class", [weald.RandomForestRegressor, weald.BaggingRegressor])
def test_intervals_match_across_oob_score_quantiles_and_cli(
    estimator_class, numeric_data, tmp_path, run_command
):
    X, _, y = numeric_data
    weights = 1 + np.arange(200) % 2
    oob_model = make_bootstrap_estimator(estimator_class, oob_score=True).fit(X, y, weights)
    quantile_model = make_bootstrap_estimator(estimator_class, quantiles=True).fit(X, y, weights)
    bounds = oob_model.predict_interval(X, 0.8)
    np.testing.assert_array_equal(quantile_model.predict_interval(X, 0.8, plain=True), bounds)
    quantile_model.save(tmp_path / "model")
    assert weald.load(tmp_path / "model").quantiles is True
    pd.DataFrame(X).to_csv(tmp_path / "in.csv", index=False)
    run_command("predict model in.csv --interval 0.8 --plain -o out.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")[["lower", "upper"]], bounds)
    corrected_bounds = quantile_model.predict_quantiles(X, [0.1, 0.9])
    np.testing.assert_array_equal(quantile_model.predict_interval(X, 0.8), corrected_bounds)
    run_command("predict model in.csv --quantiles 0.1,0.9 --interval 0.8 -o out.csv")
    for columns in (["lower", "upper"], ["q_0.1", "q_0.9"]):
        np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")[columns], corrected_bounds)
    with pytest.raises(ValueError, match="oob_score=True"):
        make_bootstrap_estimator(weald.RandomForestRegressor).fit(X, y).predict_interval(X, 0.8)


def test_tune_ranks_by_log_loss_and_matches_a_direct_fit(mixed_data):
    X, y, _ = mixed_data
    groups = np.arange(300) // 5
    model = weald.RandomForestClassifier(random_state=1, oob_score=True)
    grid = {"n_estimators": [30, 60], "max_depth": [1, None], "class_weight": [None, {"a": 5}]}
    tuned = weald.tune(model, grid, X, y, groups)
    results = pd.DataFrame(tuned.results_)
    assert list(results["rank"]) == list(range(1, 9))
    assert results["log_loss"].is_monotonic_increasing
    assert tuned.best_params_ == results["params"][0]
    refitted = clone(model).set_params(**tuned.best_params_).fit(X, y, groups=groups)
    assert serialize_model(tuned.best_estimator_) == serialize_model(refitted)
    assert tuned.best_estimator_.get_params() == refitted.get_params()
    np.testing.assert_array_equal(tuned.best_estimator_.oob_curve_, refitted.oob_curve_)
    worst_model = clone(model).set_params(**results["params"][7]).fit(X, y, groups=groups)
    assert results["log_loss"][7] == pytest.approx(log_loss(y, worst_model.oob_decision_function_))
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("model", "grid", "message"),
    [
        (weald.ExtraTreesClassifier(), {}, "lower max_samples"),
        (weald.RandomForestClassifier(), {"n_estimators": [5, 0]}, "n_estimators must be"),
        (weald.RandomForestClassifier(), {"depth": [5]}, "Invalid parameter 'depth'"),
        (weald.RandomForestClassifier(), {"categorical_features": [None]}, "cannot vary"),
        (weald.DecisionTreeClassifier(), {}, "only Weald's ensembles"),
    ],
)
def test_tune_rejects_invalid_arguments(model, grid, message, numeric_data):
    with pytest.raises((ValueError, TypeError), match=message):
        weald.tune(model, grid, *numeric_data[:2])

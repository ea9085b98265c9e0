"""IsolationForest, against scikit-learn's class and its estimator checks."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.ensemble
from sklearn.base import clone, is_outlier_detector
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import weald

WEIGHT_REASON = "a bag of weighted rows differs from one of repeated rows, as in scikit-learn"
CHECKS = parametrize_with_checks(
    [weald.IsolationForest(n_estimators=20)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{data_format}_data": WEIGHT_REASON
        for data_format in ("dense", "sparse")
    },
)


@pytest.fixture(scope="module")
def X():
    return np.random.default_rng(0).standard_t(4, (500, 4)).astype(np.float32)


@pytest.fixture(scope="module")
def forest(X):
    return weald.IsolationForest(n_estimators=30, contamination=0.1, random_state=0).fit(X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(CHECKS.args[0], list(CHECKS.args[1]), **CHECKS.kwargs)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_interface_matches_sklearn(forest, X):
    expected = sklearn.ensemble.IsolationForest(n_estimators=2).fit(X)
    parameters = inspect.signature(weald.IsolationForest).parameters
    for name, parameter in inspect.signature(type(expected)).parameters.items():
        assert (parameters[name].default, parameters[name].kind) == (
            parameter.default,
            parameter.kind,
        )
    unused_names = {"bootstrap_features", "estimator", "estimator_params", "oob_score"}
    public_names = {name for name in dir(expected) if name[0] != "_"} - unused_names
    assert public_names - set(dir(forest)) == set()
    assert is_outlier_detector(forest)
    assert not hasattr(forest, "feature_importances_")
    check_dataframe_column_names_consistency("IsolationForest", clone(forest))


@pytest.mark.parametrize("missing_fraction", [0, 0.1])
def test_scores_match_sklearn(missing_fraction):
    rng = np.random.default_rng(1)
    is_outlier = np.arange(1000) < 50
    X = rng.normal(size=(1000, 5)) * np.where(is_outlier, 2, 1)[:, None]
    X[rng.random(X.shape) < missing_fraction] = np.nan
    options = {"n_estimators": 200, "random_state": 0}
    try:
        expected = sklearn.ensemble.IsolationForest(**options).fit(X).score_samples(X)
    except ValueError:
        pytest.skip("this release of scikit-learn rejects missing values")
    actual = weald.IsolationForest(**options).fit(X).score_samples(X)
    assert np.abs(actual - expected).mean() < 0.012
    assert actual.mean() == pytest.approx(expected.mean(), abs=0.008)
    assert roc_auc_score(is_outlier, -actual) > roc_auc_score(is_outlier, -expected) - 0.015


def test_offset_is_percentile_of_training_scores(forest, X):
    scores = forest.score_samples(X)
    assert forest.offset_ == pytest.approx(np.percentile(scores, 10), abs=1e-15)
    np.testing.assert_array_equal(forest.decision_function(X), scores - forest.offset_)
    assert (forest.predict(X) == -1).sum() == 50
    assert weald.IsolationForest().fit(X).offset_ == -0.5


def test_trees_give_path_lengths(forest, X):
    mean_lengths = np.mean([tree.predict(X) for tree in forest.estimators_], axis=0)
    normalizer = 2 * (np.log(255) + np.euler_gamma) - 2 * 255 / 256
    np.testing.assert_allclose(forest.score_samples(X), -(2 ** (-mean_lengths / normalizer)))
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        leaves, counts = np.unique(tree.apply(X[rows]), return_counts=True)
        np.testing.assert_array_equal(tree.tree_.n_node_samples[leaves], counts)
        assert (len(set(rows)), tree.max_depth, tree.get_depth()) == (256, 8, 8)


def test_pickle_and_model_file_keep_the_model(forest, X, tmp_path):
    forest.save(tmp_path / "model.weald")
    for restored in (pickle.loads(pickle.dumps(forest)), weald.load(tmp_path / "model.weald")):
        assert restored.get_params() == forest.get_params()
        np.testing.assert_array_equal(restored.decision_function(X), forest.decision_function(X))


def test_warm_start_equals_one_fit(forest, X):
    model = weald.IsolationForest(n_estimators=10, warm_start=True, random_state=0).fit(X)
    first_tree = model.estimators_[0]
    model.set_params(n_estimators=30, contamination=0.1).fit(X)
    np.testing.assert_array_equal(model.decision_function(X), forest.decision_function(X))
    assert model.estimators_[0] is first_tree
    with pytest.warns(UserWarning, match="without increasing n_estimators"):
        model.fit(X)
    with pytest.raises(weald.OptionError, match="n_estimators is 5"):
        model.set_params(n_estimators=5).fit(X)


@pytest.mark.parametrize("convert", [scipy.sparse.csr_array, scipy.sparse.csc_array, pd.DataFrame])
def test_input_formats_agree(convert, forest):
    X = scipy.sparse.random(3000, 60, density=0.01, random_state=0).toarray()
    expected = clone(forest).fit(X).decision_function(X)
    actual = clone(forest).fit(convert(X)).decision_function(convert(X))
    np.testing.assert_array_equal(actual, expected)


def test_rare_and_unseen_categories_score_as_unusual():
    frame = pd.DataFrame({"kind": pd.Categorical(["a", "c"] * 2000 + ["d"] * 500 + ["b"] * 2)})
    model = weald.IsolationForest(random_state=0).fit(frame)
    with pytest.warns(weald.UnseenCategoryWarning):
        a, b, c, unseen = model.score_samples(pd.DataFrame({"kind": ["a", "b", "c", "z"]}))
    assert max(b, unseen) < min(a, c) - 0.02


def test_shap_values_sum_to_scores(forest, X):
    sums = forest.shap_values(X[:40]).sum(axis=1) + forest.expected_value_
    np.testing.assert_allclose(sums, forest.score_samples(X[:40]), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_samples", "all"),
        ("max_samples", 1.5),
        ("max_features", 5),
        ("contamination", 0),
        ("contamination", 0.6),
        ("verbose", -1),
    ],
)
def test_invalid_parameter_is_named(name, value, X):
    with pytest.raises(weald.OptionError, match=f"^{name} "):
        weald.IsolationForest(**{name: value}).fit(X)


def test_unsupported_operations_name_the_class(forest, X):
    for operation in (
        forest.to_sklearn,
        lambda: weald.tune(forest, None, X, X[:, 0]),
        lambda: weald.merge([forest]),
        lambda: weald.from_sklearn(sklearn.ensemble.IsolationForest(n_estimators=1).fit(X)),
    ):
        with pytest.raises((TypeError, weald.DataError), match="IsolationForest"):
            operation()


def test_save_rejects_a_changed_offset(tmp_path):
    forest = weald.IsolationForest(random_state=0).fit(np.eye(5))
    forest.offset_ = -0.45
    with pytest.raises(weald.OptionError, match=r"offset_ was changed from -0\.5 to -0\.45"):
        forest.save(tmp_path / "model.weald")

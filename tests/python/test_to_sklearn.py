"""`to_sklearn`, checked by scikit-learn's own prediction code and by Treelite."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
import treelite
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from support import (
    ENSEMBLE_CLASSES,
    ESTIMATOR_CLASSES,
    get_sklearn_class,
    make_estimator,
    predict_scores,
    select_xy,
)

import weald


def get_trees(model):
    return getattr(model, "estimators_", [model])


def make_threshold_rows(model, X):
    """Returns float32 rows at each threshold, and at the adjacent values on both sides."""
    blocks = []
    for tree in get_trees(model):
        is_selected = (tree.tree_.feature >= 0) & np.isfinite(tree.tree_.threshold)
        thresholds = tree.tree_.threshold[is_selected].astype(np.float32)
        # A training row that reaches each split.
        row_indices = tree.decision_path(X).toarray().argmax(axis=0)[is_selected]
        for direction in (-np.inf, thresholds, np.inf):
            blocks.append(rows := X[row_indices].astype(np.float32))
            rows[np.arange(len(rows)), tree.tree_.feature[is_selected]] = np.nextafter(
                thresholds, direction
            )
    return np.concatenate(blocks)


def test_float64_decimals_get_the_same_probabilities():
    X, y = load_iris(return_X_y=True)
    forest = weald.RandomForestClassifier(random_state=0).fit(X, y)
    assert_allclose(forest.to_sklearn().predict_proba(X), forest.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_rows_reach_the_same_leaves(estimator_class, numeric_data):
    X, y = select_xy(estimator_class(), numeric_data)
    X[::6, 0] = np.nan
    model = make_estimator(estimator_class).fit(X, y)
    converted = pickle.loads(pickle.dumps(model.to_sklearn()))
    assert type(converted) is get_sklearn_class(estimator_class)
    rows = np.concatenate([X, make_threshold_rows(model, X)])
    assert_allclose(predict_scores(converted, rows), predict_scores(model, rows), atol=1e-12)
    for actual, expected in zip(get_trees(converted), get_trees(model), strict=True):
        assert_array_equal(actual.apply(rows), expected.apply(rows))
        assert_allclose(actual.tree_.impurity, expected.tree_.impurity)
        assert_allclose(actual.feature_importances_, expected.feature_importances_, atol=1e-9)
    assert clone(converted).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_several_outputs_labels_and_names(estimator_class, numeric_data):
    X, classes, targets = numeric_data
    X = pd.DataFrame(X, columns=list("abcde"))
    model = make_estimator(estimator_class)
    y = np.array(list("zyx"))[classes] if is_classifier(model) else targets
    Y = np.column_stack([y, np.where(X.c > 0, y[0], y[3])])
    assert_array_equal(model.fit(X, y).to_sklearn().feature_names_in_, X.columns)
    if is_classifier(model):
        assert_array_equal(model.to_sklearn().predict(X), model.predict(X))
    model.fit(X, Y)
    if estimator_class is weald.BaggingClassifier:
        with pytest.raises(weald.DataError, match="2 outputs"):
            model.to_sklearn()
        return
    assert_equal = assert_array_equal if is_classifier(model) else assert_allclose
    assert_equal(model.to_sklearn().predict(X), model.predict(X))


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_imported_model_converts_back(estimator_class, numeric_data):
    X, y = select_xy(estimator_class(), numeric_data)
    size = {"n_estimators": 5} if estimator_class in ENSEMBLE_CLASSES else {}
    original = get_sklearn_class(estimator_class)(max_features=0.6, random_state=0, **size).fit(
        X, y
    )
    imported = weald.from_sklearn(original)
    converted = imported.to_sklearn()
    assert type(converted) is type(original)
    rows = make_threshold_rows(imported, X)
    assert_allclose(predict_scores(converted, rows), predict_scores(original, rows), atol=1e-12)


def test_parameters_and_oob_results_are_copied(numeric_data):
    X, y, _ = numeric_data
    forest = weald.RandomForestClassifier(
        40, max_depth=3, oob_score=True, voting="hard", random_state=0
    ).fit(X, y)
    converted = forest.set_params(n_estimators=50).to_sklearn()
    assert (converted.n_estimators, converted.max_depth) == (40, 3)
    assert converted.oob_score_ == forest.oob_score_
    assert_array_equal(converted.predict(X), forest.predict(X))
    tree = weald.DecisionTreeClassifier(max_depth=2)
    base_tree = weald.BaggingClassifier(tree).fit(X, y).to_sklearn().estimator
    assert (type(base_tree), base_tree.max_depth) == (sklearn.tree.DecisionTreeClassifier, 2)
    with pytest.raises(NotFittedError):
        tree.to_sklearn()


def test_loaded_regressor_keeps_its_importances(numeric_data, tmp_path):
    forest = make_estimator(weald.RandomForestRegressor, max_depth=3).fit(*numeric_data[::2])
    forest.save(tmp_path / "model.weald")
    converted = weald.load(tmp_path / "model.weald").to_sklearn()
    assert_allclose(converted.feature_importances_, forest.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("model_class", [weald.RandomForestClassifier, weald.ExtraTreesRegressor])
def test_treelite_predicts_identically(model_class, numeric_data):
    X, y = select_xy(model_class(), numeric_data)
    X[::6, 0] = np.nan
    model = make_estimator(model_class).fit(X, y)
    rows = np.concatenate([X, make_threshold_rows(model, X)])
    actual = treelite.gtil.predict(treelite.sklearn.import_model(model.to_sklearn()), rows)
    assert_allclose(actual.squeeze(), predict_scores(model, rows), atol=1e-12)


def test_splits_that_need_float64_cause_a_warning(numeric_data):
    X, y, _ = numeric_data
    X = pd.DataFrame({"offset": X[:, 0] + 2**20, "other": X[:, 1]})
    tree = weald.DecisionTreeClassifier(random_state=0).fit(X, y)
    with pytest.warns(weald.InputWarning, match="feature 'offset' need float64"):
        converted = tree.to_sklearn()
    assert_array_equal(converted.apply(X), tree.apply(X.astype(np.float32)))


@pytest.mark.parametrize(
    ("column", "description"),
    [
        (pd.Categorical([10, 20]), "categorical"),
        (pd.Categorical([10, 20], ordered=True), "ordinal"),
        (pd.to_datetime([1, 2], unit="D"), "a timestamp"),
        (pd.to_timedelta([1, 2], unit="D"), "a duration"),
    ],
)
def test_split_on_a_non_numeric_feature_is_rejected(column, description):
    X = pd.DataFrame({"constant": 0, "varying": column})
    forest = make_estimator(weald.ExtraTreesClassifier).fit(X, [0, 1])
    with pytest.raises(weald.DataError, match=f"feature 'varying' is {description}") as error:
        forest.to_sklearn()
    assert error.value.column == "varying"


def test_sentinels_are_rejected(run_command, tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n" + "1,a\n2,b\n-999,b\n" * 3)
    run_command("train data.csv --target y --missing=-999 -o model.weald")
    with pytest.raises(weald.DataError, match=r"feature 'x' takes \[-999.0\] as missing"):
        weald.load(tmp_path / "model.weald").to_sklearn()


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_converted_estimator_can_be_imported(estimator_class, numeric_data):
    X, y = select_xy(estimator_class(), numeric_data)
    X = X.astype(np.float32)
    model = make_estimator(estimator_class).fit(X, y)
    imported = weald.from_sklearn(model.to_sklearn())
    assert_allclose(predict_scores(imported, X), predict_scores(model, X), atol=1e-10)

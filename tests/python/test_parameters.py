"""Each parameter takes effect or is rejected."""

import numpy as np
import pytest
import sklearn.linear_model
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from support import (
    ENSEMBLE_CLASSES,
    ESTIMATOR_CLASSES,
    make_estimator,
    predict_scores,
    select_xy,
    serialize_model,
)

import weald

# A non-default value for each parameter that affects predictions.
NON_DEFAULT_VALUES = {
    "bootstrap": None,
    "categorical_features": [0],
    "ccp_alpha": 0.05,
    "class_weight": {0: 9},
    "criterion": None,
    "estimator": None,
    "exact": None,
    "first_tree": 3,
    "max_depth": 2,
    "max_features": 3,
    "max_features_per_tree": 2,
    "max_leaf_nodes": 3,
    "max_samples": 0.5,
    "min_impurity_decrease": 0.05,
    "min_samples_leaf": 40,
    "min_samples_split": 0.5,
    "min_weight_fraction_leaf": 0.2,
    "monotonic_cst": [-1, 0, 0, 0, 0],
    "n_estimators": 2,
    "random_state": 1,
    "splitter": None,
    "voting": "hard",
}
TESTED_SEPARATELY = {
    "bootstrap_features",
    "calibration",
    "decision_threshold",
    "memory",
    "n_jobs",
    "oob_score",
    "quantiles",
    "verbose",
    "warm_start",
}


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_no_parameter_is_ignored(estimator_class):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5)).round(3)
    y = (X[:, 0] + X[:, 1] + rng.normal(size=1500) > 0) * 1
    is_classification = is_classifier(estimator_class())
    y = y if is_classification else y + rng.random(1500)
    tree_class = weald.DecisionTreeClassifier if is_classification else weald.DecisionTreeRegressor
    # `voting` takes effect only with impure leaves, and a tree's seed only with feature sampling.
    base_parameters = {
        "max_features": 2,
        "min_samples_leaf": 5,
        "estimator": tree_class(min_samples_leaf=5, exact=False),
    }
    base_parameters = {
        name: value
        for name, value in base_parameters.items()
        if name in estimator_class().get_params()
    }
    baseline = make_estimator(estimator_class, **base_parameters).fit(X, y)
    overrides = NON_DEFAULT_VALUES | {
        "bootstrap": not getattr(baseline, "bootstrap", None),
        "criterion": "entropy" if is_classification else "poisson",
        "exact": not baseline.exact,
        "splitter": "best" if "Extra" in estimator_class.__name__ else "random",
    }
    for name in baseline.get_params(deep=False).keys() - TESTED_SEPARATELY:
        modified_model = make_estimator(
            estimator_class, **base_parameters | {name: overrides[name]}
        ).fit(X, y)
        if name == "exact" and "Extra" in estimator_class.__name__:
            assert serialize_model(modified_model) != serialize_model(
                baseline
            )  # Random splits use no bins.
        else:
            assert not np.array_equal(
                predict_scores(modified_model, X), predict_scores(baseline, X)
            ), name


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_invalid_value_errors_name_the_parameter(estimator_class, numeric_data):
    for name in estimator_class().get_params():
        for value in ("nonsense", "3", object(), -2.5):
            if (name, value) == ("memory", "3"):
                continue  # A size may be a string.
            with pytest.raises(weald.OptionError, match=f"^{name}"):
                make_estimator(estimator_class, **{name: value}).fit(
                    *select_xy(estimator_class(), numeric_data)
                )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (weald.RandomForestRegressor(criterion="gini"), "criterion must be squared_error"),
        (weald.RandomForestRegressor(0), "n_estimators must be from 1"),
        (weald.RandomForestRegressor(n_jobs=0), "n_jobs"),
        (weald.RandomForestRegressor(random_state=-1), "random_state"),
        (weald.RandomForestRegressor(min_samples_split=22.0), "min_samples_split.*22.0"),
        (weald.RandomForestRegressor(monotonic_cst=[1]), "monotonic_cst has 1 entries"),
        (weald.RandomForestRegressor(categorical_features=[5]), "categorical_features contains 5"),
        (weald.RandomForestClassifier(class_weight={7: 2}), "class_weight names '7'"),
        (weald.RandomForestClassifier(class_weight={0: "a"}), "class_weight must be"),
        (weald.ExtraTreesRegressor(oob_score=True), "oob_score requires out-of-bag rows"),
        (
            weald.ExtraTreesRegressor(oob_score=True, max_samples=1.0),
            "oob_score requires out-of-bag rows",
        ),
        (weald.BaggingRegressor(sklearn.linear_model.Ridge()), "only trees can be bagged"),
        (weald.BaggingRegressor(sklearn.tree.DecisionTreeClassifier()), "DecisionTreeRegressor"),
        (weald.BaggingRegressor(weald.DecisionTreeRegressor(max_depth=0)), "estimator__max_depth"),
        (weald.BaggingRegressor(bootstrap_features=True), "bootstrap_features.*not supported"),
        (weald.BaggingRegressor(max_features=6), "max_features is 6, but there are 5"),
    ],
)
def test_invalid_parameters_are_rejected(model, message, numeric_data):
    with pytest.raises(ValueError, match=message):
        model.fit(*select_xy(model, numeric_data))
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_thread_count_does_not_change_the_model(estimator_class, numeric_data):
    models = [
        make_estimator(estimator_class, n_jobs=n_jobs).fit(
            *select_xy(estimator_class(), numeric_data)
        )
        for n_jobs in (None, 1, 2, 7, -1, -99)
    ]
    assert len({serialize_model(model) for model in models}) == 1


def test_random_state_determines_the_model(numeric_data):
    def fit_and_serialize(random_state):
        return serialize_model(
            make_estimator(weald.RandomForestRegressor, random_state=random_state).fit(
                *numeric_data[::2]
            )
        )

    assert fit_and_serialize(None) != fit_and_serialize(None)
    assert fit_and_serialize(np.int32(3)) == fit_and_serialize(3) != fit_and_serialize(2**64 - 1)
    random_state = np.random.RandomState(0)
    assert (
        fit_and_serialize(np.random.RandomState(0))
        == fit_and_serialize(random_state)
        != fit_and_serialize(random_state)
    )


@pytest.mark.parametrize("verbose", [0, 1])
def test_verbose_prints_progress_to_stderr(verbose, numeric_data, capsys):
    make_estimator(weald.RandomForestRegressor, verbose=verbose).fit(*numeric_data[::2])
    output = capsys.readouterr()
    assert (output.out, "5 of 5 trees" in output.err) == ("", bool(verbose))


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_warm_start_equals_a_single_fit(estimator_class, numeric_data):
    X, y = select_xy(estimator_class(), numeric_data)
    warm_started = (
        make_estimator(estimator_class, warm_start=True)
        .fit(X, y)
        .set_params(n_estimators=9)
        .fit(X, y)
    )
    assert serialize_model(warm_started) == serialize_model(
        make_estimator(estimator_class, n_estimators=9).fit(X, y)
    )


def test_warm_start_keeps_existing_trees_and_rejects_changes(numeric_data):
    X, y, _ = numeric_data
    forest = weald.RandomForestClassifier(3, warm_start=True).fit(X, y)
    leaves = forest.apply(X)
    assert_array_equal(forest.set_params(n_estimators=5).fit(X, y).apply(X)[:, :3], leaves)
    with pytest.warns(UserWarning, match="does not fit new trees"):
        forest.fit(X, y)
    with pytest.raises(ValueError, match="n_estimators is 2, but the forest already has 5"):
        forest.set_params(n_estimators=2).fit(X, y)
    with pytest.raises(ValueError, match="not the data"):
        forest.set_params(n_estimators=6).fit(X + 1, y)
    with pytest.raises(ValueError, match="max_depth is"):
        forest.set_params(max_depth=1).fit(X, y)
    assert len(forest) == 5


def test_warm_start_keeps_the_first_seed(numeric_data):
    X, y, _ = numeric_data
    forest = make_estimator(weald.RandomForestClassifier, warm_start=True).fit(X, y)
    forest.set_params(n_estimators=9, random_state=1).fit(X, y)
    expected = make_estimator(weald.RandomForestClassifier, n_estimators=9).fit(X, y)
    assert serialize_model(forest) == serialize_model(expected)


@pytest.mark.parametrize(
    ("y", "class_weight"),
    [
        ([0, 0, 1], {1: 6}),
        ([0.0, 0.0, 1.0], {1.0: 6}),
        ([False, False, True], {1: 6}),
        ([False, False, True], {True: 6}),
        (["a", "a", "b=,;\\"], {"b=,;\\": 6}),
    ],
)
def test_class_weight_accepts_any_label_type(y, class_weight):
    tree = weald.DecisionTreeClassifier(class_weight=class_weight).fit([[0]] * 3, y)
    assert_allclose(tree.predict_proba([[0]]), [[0.25, 0.75]], atol=1e-4)


@pytest.mark.parametrize("library", [weald, sklearn.tree])
def test_bagging_uses_the_base_estimator_parameters(library, numeric_data):
    X, y, _ = numeric_data
    tree = library.DecisionTreeClassifier(max_depth=3, max_features="sqrt", criterion="entropy")
    bagging = make_estimator(weald.BaggingClassifier, estimator=tree).fit(X, y)
    forest = make_estimator(
        weald.RandomForestClassifier, max_depth=3, criterion="entropy", exact=library is weald
    )
    assert_array_equal(bagging.predict_proba(X), forest.fit(X, y).predict_proba(X))


def test_groups_warn_without_row_sampling(numeric_data):
    with pytest.warns(UserWarning, match="groups has no effect"):
        make_estimator(weald.ExtraTreesRegressor).fit(*numeric_data[::2], groups=np.arange(200))

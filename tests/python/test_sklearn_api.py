"""scikit-learn's estimator checks, and API compatibility with its classes."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from support import (
    ENSEMBLE_CLASSES,
    ESTIMATOR_CLASSES,
    get_sklearn_class,
    make_estimator,
    select_xy,
)

import weald

# The parameter, its default in some release of scikit-learn, and its default in Weald.
DIFFERENT_DEFAULTS = [
    ("categorical_features", None, "from_dtype"),  # Since 1.10
    ("max_samples", 1.0, None),  # Bagging, before 1.8
]


def get_expected_failures(estimator):
    """Returns the expected failures, which scikit-learn's classes of the same names also have."""
    if not getattr(estimator, "bootstrap", False):
        return {}
    reason = "a bootstrap of weighted rows differs from one of repeated rows"
    return {
        f"check_sample_weight_equivalence_on_{data_format}_data": reason
        for data_format in ("dense", "sparse")
    }


CHECKS = parametrize_with_checks(
    [make_estimator(estimator_class, random_state=None) for estimator_class in ESTIMATOR_CLASSES],
    expected_failed_checks=get_expected_failures,
)


@pytest.mark.filterwarnings("ignore")
# Older releases of scikit-learn give a generator, which pytest deprecates.
@pytest.mark.parametrize(CHECKS.args[0], list(CHECKS.args[1]), **CHECKS.kwargs)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_constructor_signature_matches_sklearn(estimator_class):
    parameters = inspect.signature(estimator_class).parameters
    for index, expected in enumerate(
        inspect.signature(get_sklearn_class(estimator_class)).parameters.values()
    ):
        default = parameters[expected.name].default
        assert (type(default), default) == (type(expected.default), expected.default) or (
            (expected.name, expected.default, default) in DIFFERENT_DEFAULTS
        ), expected.name
        assert parameters[expected.name].kind == expected.kind
        assert expected.kind == expected.KEYWORD_ONLY or list(parameters)[index] == expected.name


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_has_every_method_and_fitted_attribute(estimator_class, numeric_data):
    weald_model = make_estimator(estimator_class).fit(*select_xy(estimator_class(), numeric_data))
    sklearn_model = (
        get_sklearn_class(estimator_class)()
        .set_params(max_features=1)
        .fit(*select_xy(weald_model, numeric_data))
    )
    names = [name for name in dir(sklearn_model) if name[0] != "_" and hasattr(sklearn_model, name)]
    expected_names = [
        name for name in names if name[-1] == "_" or callable(getattr(sklearn_model, name))
    ]
    assert [name for name in expected_names if not hasattr(weald_model, name)] == []


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_bags_have_sklearns_dtype(estimator_class, numeric_data):
    weald_bags, sklearn_bags = (
        model_class(n_estimators=1).fit(*select_xy(model_class(), numeric_data)).estimators_samples_
        for model_class in (estimator_class, get_sklearn_class(estimator_class))
    )
    assert weald_bags[0].dtype == sklearn_bags[0].dtype


def test_feature_name_errors_are_those_of_sklearn():
    check_dataframe_column_names_consistency("forest", make_estimator(weald.RandomForestClassifier))


def test_is_categorical_marks_categorical_features(numeric_data, mixed_data):
    tree = weald.DecisionTreeClassifier()
    assert list(tree.fit(*mixed_data[:2]).is_categorical_) == [False, True, True]
    assert tree.fit(*numeric_data[:2]).is_categorical_ is None


def test_sklearns_own_forest_tests_pass():
    script = Path(__file__).with_name("run_sklearn_forest_tests.py")
    process = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout + process.stderr


def test_every_public_name_is_importable():
    assert all(getattr(weald, name) for name in dir(weald))
    with pytest.raises(AttributeError, match="GradientBoosting"):
        _ = weald.GradientBoosting

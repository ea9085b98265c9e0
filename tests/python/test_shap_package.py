"""The shap package on Weald's estimators."""

import itertools
import math
import pickle
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import shap
import sklearn.ensemble
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from sklearn.exceptions import NotFittedError
from support import ESTIMATOR_CLASSES, make_estimator, predict_scores, select_xy

import weald


def concatenate_outputs(values):
    return np.concatenate(values, axis=-1) if isinstance(values, list) else values


def compute_interventional_values(predict, row, background):
    """Shapley values by their definition. `row` and `background` are frames."""
    count = row.shape[1]
    values = np.zeros(count)
    for mask in itertools.product([False, True], repeat=count):
        rows, size = background.copy(), sum(mask)
        for name in row.columns[list(mask)]:
            rows[name] = row[name].repeat(len(rows)).array
        for index, is_known in enumerate(mask):
            weight = 1 / (count * math.comb(count - 1, size - is_known))
            values[index] += (weight if is_known else -weight) * predict(rows).mean()
    return values


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
@pytest.mark.parametrize("output_count", [1, 2])
def test_values_equal_those_of_shaps_algorithm(estimator_class, output_count, numeric_data):
    X, y = select_xy(estimator_class(), numeric_data)
    y = y if output_count == 1 else np.column_stack([y, X[:, 2] > 0])
    # In float32 all values of this column are equal.
    X[:, 0] = 1e9 + X[:, 0]
    X[::7, 1] = np.nan
    model = make_estimator(estimator_class).fit(X, y)
    explainer = shap.TreeExplainer(model)
    explanation = explainer(X[:20])
    expected_sums = concatenate_outputs(predict_scores(model, X[:20]))
    assert_array_equal(explanation.values, concatenate_outputs(model.shap_values(X[:20])))
    assert_allclose(explanation.values.sum(1) + explanation.base_values, expected_sums, atol=1e-12)
    # A tree limit selects shap's own algorithm.
    assert_allclose(explainer.shap_values(X[:20], tree_limit=5), explanation.values, atol=1e-12)
    assert_allclose(explainer.shap_interaction_values(X[:20]).sum(2), explanation.values, atol=1e-9)
    approximate_sums = explainer.shap_values(X[:20], approximate=True).sum(1)
    assert_allclose(approximate_sums + explainer.expected_value, expected_sums, atol=1e-12)


@pytest.mark.parametrize("model_class", [weald.ExtraTreesRegressor, weald.RandomForestClassifier])
@pytest.mark.parametrize("explainer_class", [shap.TreeExplainer, shap.Explainer])
@pytest.mark.parametrize("has_background", [False, True])
def test_results_match_the_sklearn_estimator(
    model_class, explainer_class, has_background, numeric_data
):
    X, y = select_xy(model_class(), numeric_data)
    X = pd.DataFrame(X.astype(np.float32), columns=list("abcde"))
    model = make_estimator(model_class).fit(X, y)
    arguments = [X[:30]] if has_background else []
    actual, expected = (explainer_class(each, *arguments) for each in (model, model.to_sklearn()))
    for get_result in (
        lambda explainer: explainer.expected_value,
        lambda explainer: explainer(X[50:55]).values,
        lambda explainer: explainer(X[50:55]).base_values,
        lambda explainer: explainer.shap_values(X.iloc[50]),
    ):
        assert_allclose(get_result(actual), get_result(expected), atol=1e-6, strict=True)
    assert actual(X[:1]).feature_names == list("abcde")


@pytest.mark.parametrize("has_background", [False, True])
def test_imported_model_is_explained_as_its_original(has_background, numeric_data):
    X, _, y = numeric_data
    original = sklearn.ensemble.RandomForestRegressor(5, random_state=0).fit(X, y)
    imported = weald.from_sklearn(original)
    # Rounding to float32 moves these values back to the root's threshold.
    root = imported[0].tree_
    X[:10, root.feature[0]] = np.nextafter(root.threshold[0], np.inf)
    arguments = [X[50:70].astype(np.float32)] if has_background else []
    explanation = shap.TreeExplainer(imported, *arguments)(X[:20])
    sums = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(sums, original.predict(X[:20]), atol=1e-5)
    if not has_background:
        assert_allclose(explanation.values, shap.TreeExplainer(original)(X[:20]).values, atol=1e-9)


def test_background_data_takes_ordinal_and_time_features():
    rng = np.random.default_rng(0)
    seconds, codes = rng.integers(60, size=100), rng.integers(3, size=100)
    X = pd.DataFrame(
        {
            "time": pd.to_datetime(seconds, unit="s", origin="2024-01-31"),
            "grade": pd.Categorical.from_codes(codes, [30, 10, 20], ordered=True),
            "size": np.where(rng.random(100) < 0.2, np.nan, rng.normal(size=100)),
        }
    )
    y = seconds / 20 * codes + X["size"].fillna(3)
    forest = make_estimator(weald.RandomForestRegressor).fit(X, y)
    values = shap.TreeExplainer(forest, X[:20]).shap_values(X[50:53])
    for index, actual in enumerate(values, 50):
        expected = compute_interventional_values(forest.predict, X[index : index + 1], X[:20])
        assert_allclose(actual, expected, atol=1e-6)


def test_sentinels_are_missing_in_shaps_algorithms(run_command, tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n" + "1,0.5\n2,7.5\n-99.9,7.5\n" * 3)
    options = "--task regression --missing=-99.9 --bootstrap=false"
    run_command(f"train data.csv --target y {options} -o model.weald")
    X = pd.DataFrame({"x": [1, -99.9]})
    for rows in (X, X.astype(np.float32)):
        explainer = shap.TreeExplainer(weald.load(tmp_path / "model.weald"), rows[:1])
        assert_allclose(explainer.shap_values(rows), [[0], [7]], atol=1e-5)


def test_categorical_features_have_only_path_dependent_values(mixed_data):
    X, _, y = mixed_data
    X = X.drop(columns="colour")
    forest = make_estimator(weald.RandomForestRegressor).fit(X, y)
    explainer = shap.Explainer(forest)
    assert_array_equal(explainer(X).values, forest.shap_values(X))
    assert_array_equal(explainer.shap_values(X.iloc[1]), forest.shap_values(X)[1])
    for explain in (
        lambda: shap.TreeExplainer(forest, X[:9]),
        lambda: shap.Explainer(forest, X[:9]),
        lambda: explainer.shap_interaction_values(X),
        lambda: explainer.shap_values(X, approximate=True),
    ):
        with pytest.raises(weald.DataError, match="feature 'store' is categorical"):
            explain()


def test_sparse_input_and_single_rows(numeric_data):
    X, _, y = numeric_data
    forest = make_estimator(weald.RandomForestRegressor).fit(X, y)
    for explainer in (shap.TreeExplainer(forest), shap.TreeExplainer(forest, X[:9])):
        expected = explainer.shap_values(X[:3])
        assert_array_equal(explainer.shap_values(csr_matrix(X[:3])), expected)
        assert_array_equal(explainer.shap_values(X[1]), expected[1], strict=True)


def test_explainer_is_independent_of_later_fits_and_pickles(numeric_data):
    X, _, y = numeric_data
    forest = make_estimator(weald.RandomForestRegressor)
    with pytest.raises(NotFittedError):
        shap.TreeExplainer(forest)
    explainer = shap.TreeExplainer(model=forest.fit(X, y))
    expected = forest.shap_values(X)
    forest.fit(X, -y)
    for copied in (explainer, pickle.loads(pickle.dumps(explainer))):
        assert_array_equal(copied.shap_values(X), expected)


def test_other_models_get_shaps_own_explainer(numeric_data):
    forest = sklearn.ensemble.RandomForestRegressor(1).fit(*numeric_data[::2])
    assert type(shap.Explainer(forest)) is type(shap.TreeExplainer(forest)) is shap.TreeExplainer


# shap's plots call deprecated functions of NumPy and Matplotlib.
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "plot",
    [
        lambda explanation: shap.plots.beeswarm(explanation, show=False),
        lambda explanation: shap.plots.bar(explanation, show=False),
        lambda explanation: shap.plots.waterfall(explanation[1], show=False),
        lambda explanation: shap.plots.scatter(explanation[:, "colour"], show=False),
        lambda explanation: shap.plots.scatter(
            explanation[:, 0], explanation[:, "colour"], show=False
        ),
        lambda explanation: shap.plots.violin(explanation, show=False),
    ],
)
def test_plots_name_the_features(plot, mixed_data):
    X, y, _ = mixed_data
    forest = make_estimator(weald.RandomForestClassifier).fit(X, y)
    plt.switch_backend("agg")
    plot(shap.TreeExplainer(forest)(X[:40])[..., 0])
    texts = [text.get_text() for text in plt.gcf().findobj(plt.Text)]
    plt.close("all")
    assert any("colour" in text for text in texts)


def test_explanation_has_numeric_data_and_category_labels():
    X = pd.DataFrame({"size": np.arange(30.0), "colour": ["red", "blue", None] * 10})
    forest = make_estimator(weald.RandomForestRegressor).fit(X, X["size"])
    explanation = shap.TreeExplainer(forest)(X[:3])
    assert list(explanation.feature_names) == ["size", "colour"]
    assert_array_equal(explanation.values, forest.shap_values(X[:3]))
    assert_array_equal(explanation.data, [[0, 1], [1, 0], [2, np.nan]])
    assert explanation.display_data.tolist() == [[0, "red"], [1, "blue"], [2, "missing"]]
    assert_array_equal(explanation[:, "size"].data, [0, 1, 2])


def test_unknown_argument_is_rejected(numeric_data):
    forest = make_estimator(weald.RandomForestRegressor).fit(*numeric_data[::2])
    with pytest.raises(TypeError, match="unknown_argument"):
        shap.TreeExplainer(forest, unknown_argument=1)


IMPORT_ORDER_SCRIPT = """
import inspect, sys, weald

tree = weald.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
weald.RandomForestRegressor(1).fit([[0], [1]], [0, 1])
assert not {"shap", "sklearn.ensemble", "sklearn.tree"} & sys.modules.keys()
import shap, sklearn.tree

assert "<= 0.50" in sklearn.tree.export_text(tree)
assert shap.TreeExplainer(tree).shap_values([[1]]) == 0.5
assert sklearn.tree.__loader__.get_source("sklearn.tree") == inspect.getsource(sklearn.tree)
"""


def test_tools_can_be_imported_after_weald():
    subprocess.run([sys.executable, "-c", IMPORT_ORDER_SCRIPT], check=True)


@pytest.mark.parametrize("options", [{}, {"approximate": True}, {"interactions": True}])
def test_call_encodes_the_rows_once(options, numeric_data):
    X = pd.DataFrame({"size": numeric_data[0][:, 0], "colour": "red"})
    model = weald.RandomForestRegressor(3, categorical_features=["colour"]).fit(X, X["size"])
    explainer = shap.TreeExplainer(model)
    X["colour"] = "blue"
    with pytest.warns(weald.UnseenCategoryWarning) as records:
        explanation = explainer(X, **options)
    assert len(records) == 1
    # The encoding is not reused after the call.
    X["size"], X["colour"] = -X["size"], "red"
    assert_allclose(explainer.shap_values(X), model.shap_values(X))
    assert_array_equal(explanation.data[:, 0], -X["size"])


def test_isolation_forest_explains_path_length():
    X = np.random.default_rng(0).normal(size=(50, 3))
    model = weald.IsolationForest(n_estimators=5, random_state=0).fit(X)
    path_lengths = np.mean([tree.predict(X) for tree in model.estimators_], axis=0)
    for explainer in (shap.TreeExplainer(model), shap.TreeExplainer(model, X[:10])):
        sums = explainer.shap_values(X).sum(axis=1) + explainer.expected_value
        assert_allclose(sums, path_lengths, rtol=1e-5)

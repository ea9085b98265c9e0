"""Exported models, evaluated with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestRegressor
from support import ESTIMATOR_CLASSES, make_estimator, predict_scores, select_xy

import weald


@pytest.fixture
def run_onnx(tmp_path):
    def export_and_run(model, X):
        model.to_onnx(tmp_path / "model.onnx", X.dtype)
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        return onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"features": X})

    return export_and_run


def make_rows_near_thresholds(model, X, dtype):
    """Returns rows of X with one value set at, just below and just above each threshold."""
    rows = []
    for tree in (view.tree_ for view in getattr(model, "estimators_", [model])):
        is_split = tree.children_left > 0
        for feature, threshold in zip(
            tree.feature[is_split], tree.threshold[is_split], strict=True
        ):
            rounded_threshold = dtype(threshold)
            for value in (
                np.nextafter(rounded_threshold, dtype(-np.inf)),
                rounded_threshold,
                np.nextafter(rounded_threshold, dtype(np.inf)),
            ):
                rows.append(X[len(rows) % len(X)].astype(dtype))
                rows[-1][feature] = value if np.isfinite(rounded_threshold) else np.nan
    return np.array(rows)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_predictions_match_at_thresholds_and_for_missing_values(
    estimator_class, dtype, numeric_data, run_onnx
):
    model = make_estimator(estimator_class)
    X, y = select_xy(model, numeric_data)
    # The first column's values differ by less than float32 precision.
    X = np.where(np.random.default_rng(2).random(X.shape) < 0.1, np.nan, X)
    X[:, 0] = 1 + 1e-7 * X[:, 0]
    rows = np.vstack([X.astype(dtype), make_rows_near_thresholds(model.fit(X, y), X, dtype)])
    results = run_onnx(model, rows)
    np.testing.assert_allclose(
        results[-1].squeeze(), predict_scores(model, rows), rtol=1e-6, atol=1e-7
    )
    if is_classifier(model):
        np.testing.assert_array_equal(results[0], model.predict(rows))


@pytest.mark.parametrize("category_count", [3, 31, 64, 300])
def test_categories_are_encoded_as_the_indices_in_the_metadata(category_count, run_onnx, tmp_path):
    rng = np.random.default_rng(category_count)
    names = np.array([f"category {i:03}" for i in range(category_count)], dtype=object)
    codes = np.arange(20 * category_count) % category_count
    X = pd.DataFrame({"kind": names[codes], "size": rng.normal(size=len(codes))})
    X.loc[::13, "kind"] = None
    y = np.array(["no", "maybe", "yes"])[
        rng.integers(0, 3, category_count)[codes] % (2 + (X["size"] > 0))
    ]
    model = make_estimator(weald.RandomForestClassifier, n_estimators=50, min_samples_leaf=2).fit(
        X, y
    )

    encoded_values = np.append(np.arange(category_count), [np.nan, -1, category_count, 1.5])
    query = pd.DataFrame({"kind": [*names, None, "new", "new", "new"], "size": 1.0})
    labels, probabilities = run_onnx(model, np.column_stack([encoded_values, query["size"]]))
    with pytest.warns(weald.UnseenCategoryWarning):
        np.testing.assert_allclose(probabilities, model.predict_proba(query), atol=1e-7)
        np.testing.assert_array_equal(labels, model.predict(query))
    metadata = {
        entry.key: entry.value for entry in onnx.load(tmp_path / "model.onnx").metadata_props
    }
    assert (metadata["feature.1"], metadata["feature.0.level.2"]) == ("size", "category 002")


def get_ensemble_attributes(path):
    (ensemble,) = (node for node in onnx.load(path).graph.node if node.domain == "ai.onnx.ml")
    return {entry.name: onnx.helper.get_attribute_value(entry) for entry in ensemble.attribute}


def get_max_depth(attributes):
    """Returns the number of splits on the longest path of a single-tree ensemble."""
    attribute_names = ("nodes_nodeids", "nodes_truenodeids", "nodes_falsenodeids")
    children = {
        node: pair for node, *pair in zip(*map(attributes.get, attribute_names), strict=True)
    }
    depth, nodes = -1, {0}
    while nodes:
        depth += 1
        nodes = {child for node in nodes for child in children[node] if child != 0}
    return depth


def fit_categorical_model(model, category_count):
    """Fits a target that depends on a categorical and a numeric feature, both partly missing."""
    rng = np.random.default_rng(category_count)
    row_count = 3 * category_count + 500
    X = np.column_stack([np.arange(row_count) % category_count, rng.normal(size=row_count)])
    y = rng.normal(size=category_count)[X[:, 0].astype(int)] + 0.3 * X[:, 1]
    X[rng.random(X.shape) < 0.02] = np.nan
    return model.fit(make_category_frame(X, category_count), y)


def make_category_frame(X, category_count):
    """Decodes X into a frame, in which an invalid category index becomes a missing value."""
    codes = np.where(np.isin(X[:, 0], np.arange(category_count)), X[:, 0], -1).astype(int)
    names = [f"c{index:05}" for index in range(category_count)]
    return pd.DataFrame({"kind": pd.Categorical.from_codes(codes, names), "size": X[:, 1]})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("category_count", [2, 31, 40, 1000, 30000])
def test_every_category_and_invalid_index_reaches_the_same_leaves(category_count, dtype, run_onnx):
    model = make_estimator(weald.RandomForestRegressor, n_estimators=2, min_samples_leaf=5)
    fit_categorical_model(model, category_count)
    indices = np.arange(category_count, dtype=dtype)
    invalid_indices = [np.nan, np.inf, -np.inf, -1, -0.5, 1e30, 2**32, category_count]
    values = np.concatenate(
        [indices, [-0.0], invalid_indices, indices + 0.5, np.nextafter(indices, -1)]
    )
    sizes = np.random.default_rng(0).normal(size=len(values))
    X = np.column_stack([values, sizes]).astype(dtype)
    expected = model.predict(make_category_frame(X, category_count))
    np.testing.assert_array_equal(run_onnx(model, X)[0].ravel(), expected.astype(np.float32))


def test_categorical_split_is_a_shallow_search_of_linear_size(tmp_path):
    category_count = 30000
    model = fit_categorical_model(
        make_estimator(weald.DecisionTreeRegressor, max_depth=1), category_count
    )
    model.to_onnx(tmp_path / "model.onnx")
    attributes = get_ensemble_attributes(tmp_path / "model.onnx")
    assert set(attributes["nodes_modes"]) == {b"BRANCH_LEQ", b"LEAF"}
    assert category_count / 4 < len(attributes["nodes_modes"]) < category_count * 0.7
    assert get_max_depth(attributes) <= 64


@pytest.mark.parametrize("category_count", [3, 40])
def test_split_of_missing_values_from_all_categories(category_count, run_onnx):
    X = np.column_stack([np.arange(400.0) % category_count, np.zeros(400)])
    X[:100, 0] = np.nan
    y = np.isnan(X[:, 0])
    model = make_estimator(weald.DecisionTreeClassifier).fit(
        make_category_frame(X, category_count), y
    )
    np.testing.assert_array_equal(run_onnx(model, X)[0], y)


def test_multiple_outputs_and_single_leaf_trees(numeric_data, run_onnx):
    X, classes, targets = numeric_data
    model = make_estimator(weald.RandomForestClassifier).fit(
        X, np.column_stack([10 * classes, targets > 0])
    )
    first_labels, first_probabilities, second_labels, second_probabilities = run_onnx(model, X)
    np.testing.assert_array_equal(np.column_stack([first_labels, second_labels]), model.predict(X))
    np.testing.assert_allclose(
        np.hstack([first_probabilities, second_probabilities]),
        np.hstack(model.predict_proba(X)),
        atol=1e-7,
    )
    model = make_estimator(weald.RandomForestRegressor).fit(X, np.full((200, 2), [7, -2]))
    np.testing.assert_array_equal(run_onnx(model, X)[0], model.predict(X))


def test_cli_exports_an_identical_file(numeric_data, tmp_path, run_command):
    model = make_estimator(weald.RandomForestClassifier).fit(*numeric_data[:2])
    model.save(tmp_path / "model")
    model.to_onnx(tmp_path / "python.onnx")
    run_command("export model -o command.onnx")
    assert (tmp_path / "python.onnx").read_bytes() == (tmp_path / "command.onnx").read_bytes()


def test_boolean_labels_stay_booleans(numeric_data, run_onnx, run_command, tmp_path):
    X, y = numeric_data[0], numeric_data[1] > 0
    pd.DataFrame(X).assign(y=np.where(y, "TRUE", "FALSE")).to_csv(tmp_path / "in.csv", index=False)
    run_command("train in.csv --target y --header -o model")
    cli_model = weald.load(tmp_path / "model")
    assert cli_model.classes_.tolist() == [False, True]
    for model in (weald.RandomForestClassifier(random_state=0).fit(X, y), cli_model):
        np.testing.assert_array_equal(run_onnx(model, X)[0], y, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_imported_model_rounds_its_input_to_float32(dtype, numeric_data, run_onnx):
    X, _, y = numeric_data
    X[::7, 0] = np.nan
    source = RandomForestRegressor(3, max_depth=6, random_state=0).fit(X, y)
    model = weald.from_sklearn(source)
    rows = np.concatenate([make_rows_near_thresholds(m, X, dtype) for m in (source, model)])
    (prediction,) = run_onnx(model, rows)
    np.testing.assert_allclose(prediction[:, 0], source.predict(rows), rtol=1e-6)


def test_isolation_forest_gives_anomaly_scores(run_onnx):
    X = np.random.default_rng(0).normal(size=(300, 3))
    X[::7, 1] = np.nan
    model = weald.IsolationForest(n_estimators=10, random_state=0).fit(X)
    [scores] = run_onnx(model, X)
    np.testing.assert_allclose(scores[:, 0], -model.score_samples(X), rtol=1e-5)

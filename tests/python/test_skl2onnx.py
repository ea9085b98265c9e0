"""Pipelines that end in a Weald estimator, converted by skl2onnx and run by ONNX Runtime."""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from support import ESTIMATOR_CLASSES, make_estimator, select_xy

import weald


def convert_and_run(model, X, **arguments):
    """Returns the graph's outputs by name. A frame has one graph input for each column."""
    converted = skl2onnx.to_onnx(model, X[:1], **arguments)
    onnx.checker.check_model(converted, full_check=True)
    session = onnxruntime.InferenceSession(converted.SerializeToString())
    inputs = {name: X[[name]].to_numpy() for name in X} if hasattr(X, "columns") else {"X": X}
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_pipeline_predictions_match(estimator_class, dtype, numeric_data):
    estimator = make_estimator(estimator_class)
    X, y = select_xy(estimator, numeric_data)
    X = X.astype(dtype)
    X[::9, 1] = np.nan
    pipeline = make_pipeline(StandardScaler(), estimator).fit(X, y)
    if is_classifier(estimator):
        outputs = convert_and_run(pipeline, X, options={"zipmap": False})
        assert_array_equal(outputs["label"], pipeline.predict(X), strict=True)
        assert_allclose(outputs["probabilities"], pipeline.predict_proba(X), atol=1e-6)
    else:
        outputs = convert_and_run(pipeline, X)
        assert_allclose(outputs["variable"], pipeline.predict(X)[:, np.newaxis], rtol=1e-6)


@pytest.mark.parametrize(
    "labels", [["x", "é", "b"], [7, -1, 30], [2.0, 0.0, 5.0], [True, False, True]]
)
def test_default_output_is_a_zipmap(labels, numeric_data):
    X, y, _ = numeric_data
    X = X.astype(np.float32)
    estimator = make_estimator(weald.RandomForestClassifier)
    pipeline = make_pipeline(SimpleImputer(), estimator).fit(X, np.array(labels)[y])
    for model in (pipeline, estimator):
        outputs = convert_and_run(model, X, target_opset=15)
        assert outputs["output_label"].tolist() == model.predict(X).tolist()
        maps = outputs["output_probability"]
        probabilities = [[row[label] for label in model.classes_.tolist()] for row in maps]
        assert_allclose(probabilities, model.predict_proba(X), atol=1e-6)


def test_grid_search_and_voting(numeric_data):
    X, classes, targets = numeric_data
    search = GridSearchCV(make_estimator(weald.ExtraTreesClassifier), {"max_depth": [1, 4]}, cv=2)
    outputs = convert_and_run(search.fit(X, classes), X)
    assert_array_equal(outputs["output_label"], search.predict(X))
    members = [(c.__name__, make_estimator(c)) for c in ESTIMATOR_CLASSES[1::2]]
    X = X.astype(np.float32)
    voting = VotingRegressor(members).fit(X, targets)
    assert_allclose(convert_and_run(voting, X)["variable"][:, 0], voting.predict(X), atol=1e-5)


def test_weald_can_be_imported_before_skl2onnx():
    script = """
import sys, weald
model_class = weald.DecisionTreeClassifier
assert "skl2onnx" not in sys.modules and "onnx" not in sys.modules
import skl2onnx
print(skl2onnx.get_model_alias(model_class))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output == "WealdDecisionTreeClassifier\n"


def test_several_outputs_from_the_columns_of_a_frame(numeric_data):
    X, classes, targets = numeric_data
    frame = pd.DataFrame(X, columns=list("abcde")).astype({"b": np.float32, "c": np.int64})
    regressor = make_estimator(weald.ExtraTreesRegressor).fit(frame, np.c_[targets, classes])
    assert_allclose(convert_and_run(regressor, frame)["variable"], regressor.predict(frame), 1e-6)
    classifier = make_estimator(weald.ExtraTreesClassifier).fit(frame, np.c_[classes, targets > 0])
    outputs = convert_and_run(classifier, frame)
    assert_array_equal(np.c_[outputs["label_0"], outputs["label_1"]], classifier.predict(frame))
    assert_allclose(outputs["probabilities_1"], classifier.predict_proba(frame)[1], atol=1e-6)


@pytest.mark.filterwarnings("ignore::weald.UnseenCategoryWarning")
@pytest.mark.parametrize("encoder", [OrdinalEncoder(), OneHotEncoder(sparse_output=False)])
def test_categorical_features_take_values_and_not_indices(encoder):
    rng = np.random.default_rng(0)
    # The codes "10" to "14" sort before "2", so they differ from Weald's category indices.
    jobs, stores = rng.integers(0, 15, 400), rng.choice([400, 33, 2.5, np.nan], 400)
    X = pd.DataFrame({"store": stores, "job": [f"j{job}" for job in jobs]}, dtype=object)
    X = X.astype({"store": np.float32})
    transformer = make_column_transformer(("passthrough", ["store"]), (encoder, ["job"]))
    estimator = make_estimator(weald.RandomForestRegressor, categorical_features=[0, 1])
    pipeline = make_pipeline(transformer, estimator).fit(X, jobs + np.nan_to_num(stores) % 7)
    X.loc[:20, "store"] = 1  # An unseen category, which is a valid index.
    assert_allclose(convert_and_run(pipeline, X)["variable"][:, 0], pipeline.predict(X), 1e-6)


def test_unconvertible_estimators_are_rejected(mixed_data, numeric_data):
    X, y, _ = mixed_data
    rows = np.zeros((1, 3), np.float32)
    with pytest.raises(NotFittedError):
        skl2onnx.to_onnx(weald.DecisionTreeClassifier(), rows)
    with pytest.raises(weald.DataError, match=r"feature 'colour' .* OrdinalEncoder"):
        skl2onnx.to_onnx(weald.DecisionTreeClassifier().fit(X, y), rows)
    with pytest.raises(weald.DataError, match=r"has 3 columns, but .* expecting 5"):
        skl2onnx.to_onnx(weald.DecisionTreeClassifier().fit(*numeric_data[:2]), rows)

"""Saving and loading with skops and MLflow."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ESTIMATOR_CLASSES, make_estimator, predict_scores, select_xy, serialize_model

import weald


def copy_with_skops(model):
    """Fails if the model has a type that the docs do not list as one to trust."""
    return skops.io.loads(skops.io.dumps(model), trusted=list_trusted_types(model))


def list_trusted_types(model):
    model_type = f"{type(model).__module__}.{type(model).__name__}"
    return [model_type, "weald._core.Forest", "weald._targets.Rows", "builtins.range"]


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_skops_restores_the_model(estimator_class, mixed_data):
    model = make_estimator(estimator_class)
    X, y = select_xy(model, mixed_data)
    assert copy_with_skops(model).get_params() == model.get_params()
    model.fit(X, y).shap_values(X[:1])
    assert all(tree.get_depth() > 0 for tree in getattr(model, "estimators_", [model]))
    loaded = copy_with_skops(model)
    assert serialize_model(loaded) == serialize_model(model)
    assert_array_equal(predict_scores(loaded, X), predict_scores(model, X))
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert len(getattr(loaded, "estimators_", [])) == getattr(model, "n_estimators", 0)


def test_skops_keeps_out_of_bag_results_and_stores_the_trees_once(numeric_data):
    X, _, y = numeric_data
    model = weald.RandomForestRegressor(50, oob_score=True, random_state=0)
    model.fit(pd.DataFrame(X), y, np.arange(200) % 3 + 1)
    loaded = copy_with_skops(model)
    assert loaded.oob_score_ == model.oob_score_
    assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
    assert_array_equal(loaded.estimators_samples_[0], model.estimators_samples_[0])
    assert model.estimators_[0].get_depth() > 0
    assert len(skops.io.dumps(model)) < 1.5 * len(serialize_model(model))


def test_skops_restores_an_imported_model(numeric_data):
    X, y, _ = numeric_data
    source = RandomForestClassifier(3, random_state=0).fit(X, y)
    assert_array_equal(copy_with_skops(weald.from_sklearn(source)).apply(X), source.apply(X))


# MLflow issues this warning for its own classes, on import.
@pytest.mark.filterwarnings("ignore:.*Any type hint is inferred as AnyType")
@pytest.mark.parametrize("serialization_format", ["skops", "cloudpickle"])
def test_mlflow_restores_a_pipeline(serialization_format, numeric_data, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "runs").as_uri())
    monkeypatch.chdir(tmp_path)
    import mlflow.sklearn  # It reads the telemetry setting on import.

    X, y, _ = numeric_data
    estimator = make_estimator(weald.RandomForestClassifier)
    pipeline = make_pipeline(StandardScaler(), estimator).fit(X, np.array(list("abc"))[y])
    mlflow.sklearn.save_model(
        pipeline,
        "model",
        serialization_format=serialization_format,
        skops_trusted_types=list_trusted_types(estimator),
        pip_requirements=["weald"],
    )
    loaded = mlflow.sklearn.load_model("model")
    assert_array_equal(loaded.predict_proba(X), pipeline.predict_proba(X))
    assert_array_equal(mlflow.pyfunc.load_model("model").predict(X), pipeline.predict(X))

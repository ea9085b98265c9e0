"""The parameters `calibration` and `decision_threshold`, and the tools that read such a model."""

import io
import json
import pickle
import warnings

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import shap
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import balanced_accuracy_score, log_loss
from support import serialize_model

import weald


@pytest.fixture
def imbalanced_data():
    X, y = make_classification(600, 6, weights=[0.85], flip_y=0.1, random_state=0)
    return X.astype(np.float32), np.array(["no", "yes"])[y]


def make_forest(**parameters):
    defaults = {"calibration": "oob", "decision_threshold": "balanced_accuracy", "random_state": 0}
    return weald.RandomForestClassifier(**{"n_estimators": 40} | defaults | parameters)


def test_calibration_lowers_test_log_loss_and_keeps_the_labels():
    X, y = load_digits(return_X_y=True)
    plain = weald.RandomForestClassifier(random_state=0).fit(X[::2], y[::2])
    calibrated = clone(plain).set_params(calibration="oob").fit(X[::2], y[::2])
    fractions, probabilities = plain.predict_proba(X[1::2]), calibrated.predict_proba(X[1::2])
    offset, exponent = calibrated.calibration_
    powers = (fractions + offset) ** exponent
    assert_allclose(probabilities, powers / powers.sum(axis=1, keepdims=True), rtol=1e-12)
    assert log_loss(y[1::2], probabilities) < 0.4 * log_loss(y[1::2], fractions)
    assert_array_equal(calibrated.predict(X[1::2]), plain.predict(X[1::2]))
    assert plain.calibration_ is None
    assert calibrated.decision_threshold_ is None
    assert not hasattr(calibrated, "oob_score_")


@pytest.mark.parametrize(
    "model",
    [
        make_forest(class_weight={"yes": 2}),
        weald.ExtraTreesClassifier(max_samples=0.6, decision_threshold="balanced_accuracy"),
        weald.BaggingClassifier(voting="hard", calibration="oob", decision_threshold=0.2),
    ],
)
def test_threshold_decides_predictions_and_oob_score(model, imbalanced_data):
    X, y = imbalanced_data
    model.set_params(n_estimators=40, oob_score=balanced_accuracy_score, random_state=0)
    model.fit(X[:400], y[:400])
    threshold = model.decision_threshold_
    assert threshold < 0.45
    assert_array_equal(model.predict(X) == "yes", model.predict_proba(X)[:, 1] >= threshold)
    is_selected = model.oob_decision_function_[:, 1] >= threshold
    assert model.oob_score_ == balanced_accuracy_score(y[:400] == "yes", is_selected)


def test_files_pickles_and_warm_starts_give_the_same_model(imbalanced_data, tmp_path):
    model = make_forest().fit(*imbalanced_data)
    model.save(tmp_path / "model")
    loaded = weald.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    grown = make_forest(n_estimators=10, warm_start=True).fit(*imbalanced_data)
    grown.set_params(n_estimators=40, calibration=None).fit(*imbalanced_data)
    with warnings.catch_warnings(action="error"):
        grown.set_params(calibration="oob").fit(*imbalanced_data)
    for other_model in (loaded, pickle.loads(pickle.dumps(model)), grown):
        assert serialize_model(other_model) == serialize_model(model)
        assert other_model.calibration_ == model.calibration_


def test_trees_are_not_postprocessed(imbalanced_data):
    X, y = imbalanced_data
    model = make_forest(max_depth=3).fit(X, y)
    plain = make_forest(max_depth=3, calibration=None, decision_threshold=None).fit(X, y)
    assert_array_equal(model[1].predict_proba(X), plain[1].predict_proba(X))
    assert_array_equal(model[1].predict(X), plain[1].predict(X))


@pytest.mark.parametrize("calibration", [None, "oob"])
@pytest.mark.parametrize("threshold", [None, 0.3, "f1"])
def test_onnx_matches_for_each_output(calibration, threshold, imbalanced_data, tmp_path):
    X, y = imbalanced_data
    targets = np.column_stack([y == "yes", X[:, 0] + X[:, 1] > 1]).astype(int)
    model = make_forest(calibration=calibration, decision_threshold=threshold)
    model.fit(X[:200], targets[:200]).to_onnx(path := tmp_path / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    results = onnxruntime.InferenceSession(path).run(None, {"features": X})
    assert_array_equal(np.column_stack(results[::2]), model.predict(X))
    assert_allclose(results[1::2], model.predict_proba(X), rtol=1e-5)


def test_skl2onnx_matches(imbalanced_data):
    X, y = imbalanced_data
    model = make_forest().fit(X[:200], y[:200])
    graph = skl2onnx.to_onnx(
        model, X[:1], options={"zipmap": False}, target_opset={"": 12, "ai.onnx.ml": 3}
    )
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    labels, probabilities = session.run(None, {"X": X})
    assert_array_equal(labels, model.predict(X))
    assert_allclose(probabilities, model.predict_proba(X), rtol=1e-5)


def test_shap_values_are_rescaled_to_the_calibrated_probability(imbalanced_data):
    X, y = imbalanced_data
    model, plain = make_forest().fit(X, y), make_forest(calibration=None).fit(X, y)
    explanation = shap.TreeExplainer(model)(X[:20])
    changes = model.predict_proba(X[:20]) - explanation.base_values
    slopes = changes / (plain.predict_proba(X[:20]) - plain.expected_value_)
    assert_allclose(explanation.values, plain.shap_values(X[:20]) * slopes[:, None], atol=1e-9)
    with pytest.raises(weald.OptionError, match="calibrated"):
        shap.TreeExplainer(model, X[:20])


def test_operations_that_would_change_predictions_are_rejected(imbalanced_data):
    for name, other_name in [
        ("calibration", "decision_threshold"),
        ("decision_threshold", "calibration"),
    ]:
        shards = [
            make_forest(first_tree=first_tree, **{other_name: None}).fit(*imbalanced_data)
            for first_tree in (0, 40)
        ]
        with pytest.raises(weald.DataError, match=f"{name}=None"):
            shards[0].to_sklearn()
        with pytest.raises(weald.OptionError, match=f"{name} was fitted"):
            weald.merge(shards)
    with pytest.raises(weald.OptionError, match="calibration needs out-of-bag rows"):
        weald.ExtraTreesClassifier(calibration="oob").fit(*imbalanced_data)
    for name, value in [("calibration", "isotonic"), ("decision_threshold", "0.5")]:
        with pytest.raises(weald.OptionError, match=name):
            make_forest(**{name: value}).fit(*imbalanced_data)


def test_command_matches_python(imbalanced_data, tmp_path, run_command):
    X, y = imbalanced_data
    frame = pd.DataFrame(X.astype(float).round(3)).add_prefix("x")
    frame.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    model = make_forest(max_depth=4).fit(frame, y)
    flags = "--calibration oob --decision-threshold balanced_accuracy"
    training = "train data.csv --target y --max-depth 4"
    summary = json.loads(run_command(f"{training} --trees 40 {flags} -o model --json"))
    assert tuple(summary["calibration"][0].values()) == model.calibration_
    assert summary["decision_threshold"] == [model.decision_threshold_]
    for proba_flag in ("", "--proba"):
        output = pd.read_csv(io.StringIO(run_command(f"predict model data.csv {proba_flag}")))
        assert_array_equal(output.prediction, model.predict(frame))
    assert_allclose(output.p_yes, model.predict_proba(frame)[:, 1], rtol=1e-12)
    assert "Decision threshold: predicts yes from" in run_command("inspect model")
    run_command("report model data.csv -o report.html")
    assert "does not use the decision threshold" in (tmp_path / "report.html").read_text()

    run_command(f"{training} --trees 15 -o first")
    run_command(f"{training} --trees 25 --first-tree 15 -o second")
    run_command(f"merge first second --data data.csv {flags} -o merged")
    assert (tmp_path / "merged").read_bytes() == (tmp_path / "model").read_bytes()

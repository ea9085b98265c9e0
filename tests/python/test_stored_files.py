"""Stored files, checked against the results recorded when they were written."""

import io
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import weald

RELEASE_DIRECTORY = Path(__file__).parents[1] / "golden" / "release_0_3_0"


@pytest.fixture
def training_frame():
    """The features of python.csv, in the dtypes that the estimators were fitted on."""
    frame = pd.read_csv(
        RELEASE_DIRECTORY / "python.csv",
        keep_default_na=False,
        na_values="",
        dtype={"code": str, "ratio": "float32"},
        parse_dates=["day"],
    )
    return frame.drop(columns="amount").astype({"ratio": "category", "day": "category"})


def test_pickled_estimators_reproduce_recorded_results(training_frame):
    estimators = pickle.loads((RELEASE_DIRECTORY / "python.pickle").read_bytes())
    expected = pd.read_csv(RELEASE_DIRECTORY / "python_expected.csv")
    for name in ("forest", "bagging"):
        assert_array_equal(estimators[name].predict_proba(training_frame)[:, 1], expected[name])
        assert estimators[name].predict(training_frame).dtype == bool
    for name in ("regressor", "tree"):
        assert_array_equal(estimators[name].predict(training_frame), expected[name])
    intervals = estimators["regressor"].predict_interval(training_frame, 0.5, plain=True)
    assert_array_equal(intervals[:, 0], expected.interval_lower)
    assert_array_equal(estimators["bagging"].estimators_samples_[0], expected.bagging_first_bag)
    assert estimators["forest"][0].get_depth() > 0


def test_python_model_file_reproduces_recorded_results(training_frame):
    classifier = weald.load(RELEASE_DIRECTORY / "python_classifier.weald")
    expected = pd.read_csv(RELEASE_DIRECTORY / "python_expected.csv")
    assert_array_equal(classifier.predict_proba(training_frame)[:, 1], expected.forest)
    assert classifier.classes_.tolist() == [False, True]
    assert classifier.class_weight == {True: 2}


def test_cli_model_file_reproduces_recorded_results(run_command):
    model_path, csv_path = RELEASE_DIRECTORY / "command.weald", RELEASE_DIRECTORY / "command.csv"
    expected = (RELEASE_DIRECTORY / "command_expected.csv").read_text()
    assert run_command(f"predict {model_path} {csv_path} --quantiles 0.25,0.75 --plain") == expected
    # This fails unless the file still encodes to the training data of the model.
    assert "Out of bag" in run_command(f"merge {model_path} --data {csv_path} -o merged.weald")
    frame = pd.read_csv(csv_path, keep_default_na=False)[["size", "kind"]]
    assert_array_equal(
        weald.load(model_path).predict(frame), pd.read_csv(io.StringIO(expected)).prediction
    )


def test_survival_files_give_their_recorded_results(run_command, tmp_path):
    directory = Path(__file__).parents[1] / "storage"
    frame = pd.read_csv(directory / "version6_survival.csv")
    survival = weald.load(directory / "version6_survival.weald")
    features = frame[["x", "group"]][:2]
    assert survival.predict(features) == pytest.approx([73 / 45, 371 / 60])
    assert survival.predict_survival_function(features, times=5) == pytest.approx([11 / 12, 0.7])
    shutil.copy(directory / "version3_survival.prepared", tmp_path / "in.prepared")
    run_command("train in.prepared --trees 3 -o model.weald")
    assert_array_equal(weald.load(tmp_path / "model.weald").unique_times_, survival.unique_times_)

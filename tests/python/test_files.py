"""Model file exchange between Python and the CLI, and merging."""

import io
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from support import (
    ENSEMBLE_CLASSES,
    ESTIMATOR_CLASSES,
    make_estimator,
    predict_scores,
    select_xy,
    serialize_model,
)

import weald


def read_csv(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_load_restores_the_estimator(estimator_class, mixed_data, tmp_path):
    model = make_estimator(estimator_class, max_features=2)
    X, y = select_xy(model, mixed_data)
    model.fit(X, y).save(tmp_path / "model.weald")
    for mmap in (False, True):
        loaded = weald.load(str(tmp_path / "model.weald"), mmap=mmap)
        assert type(loaded) is estimator_class
        assert loaded.get_params() == model.get_params() | {
            "categorical_features": ["colour", "store"]
        }
        assert_array_equal(predict_scores(loaded, X), predict_scores(model, X))


@pytest.mark.parametrize(
    "model",
    [
        weald.RandomForestClassifier(3, class_weight={0: 2.5}, max_samples=0.5, voting="hard"),
        weald.ExtraTreesRegressor(3, monotonic_cst=[1, 0, 0, 0, 0], min_samples_leaf=0.1),
        weald.BaggingClassifier(weald.DecisionTreeClassifier(max_depth=2, class_weight="balanced")),
    ],
)
def test_loaded_parameters_reproduce_the_forest(model, numeric_data, tmp_path):
    model.fit(*select_xy(model, numeric_data)).save(tmp_path / "model.weald")
    loaded = weald.load(tmp_path / "model.weald")
    assert serialize_model(clone(loaded).fit(*select_xy(model, numeric_data))) == serialize_model(
        model
    )
    with pytest.raises(AttributeError, match="loaded from a file"):
        _ = loaded.estimators_samples_


def test_loaded_model_stays_valid_after_its_file_is_replaced(numeric_data, tmp_path):
    X, _, y = numeric_data
    path = tmp_path / "model.weald"
    model = make_estimator(weald.RandomForestRegressor).fit(X, y)
    model.save(path)
    copied = weald.load(path)
    path.write_bytes(b"")
    joblib.dump(copied, path)
    assert_array_equal(joblib.load(path).predict(X), model.predict(X))
    assert_array_equal(copied.predict(X), model.predict(X))

    model.save(path)
    mapped = weald.load(path, mmap=True)
    assert str(path) in Path("/proc/self/maps").read_text()
    make_estimator(weald.RandomForestRegressor).fit(X, -y).save(path)
    path.unlink()
    assert_array_equal(mapped.predict(X), model.predict(X))


@pytest.mark.parametrize("mmap", [False, True])
def test_load_error_includes_the_file_name(mmap, tmp_path):
    (tmp_path / "other.weald").write_bytes(b"something else")
    for name in ("other.weald", "absent.weald"):
        with pytest.raises(OSError, match=name):
            weald.load(tmp_path / name, mmap=mmap)


@pytest.mark.parametrize("target", ["text", "integer", "amount"])
def test_python_and_cli_write_identical_files(target, mixed_data, run_command, tmp_path):
    X, labels, targets = mixed_data
    y = {"text": labels, "integer": (targets * 4).astype(int), "amount": targets + X.index / 7}[
        target
    ].rename("y")
    X.assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    task = "regression" if target == "amount" else "classification"
    run_command(
        f"train data.csv --target y --task {task} --categorical store --seed 7 -o cli.weald"
    )
    estimator_class = (
        weald.RandomForestRegressor if target == "amount" else weald.RandomForestClassifier
    )
    model = estimator_class(random_state=7).fit(X, y)
    model.save(tmp_path / "python.weald")
    assert (tmp_path / "python.weald").read_bytes() == (tmp_path / "cli.weald").read_bytes()

    command_output = read_csv(run_command("predict python.weald data.csv")).prediction
    assert_array_equal(command_output, model.predict(X))
    assert_array_equal(command_output, weald.load(tmp_path / "cli.weald").predict(X))


def test_cli_predicts_with_a_model_without_feature_names(numeric_data, run_command, tmp_path):
    X, y, _ = numeric_data
    model = make_estimator(weald.BaggingClassifier).fit(X, y > 0)
    model.save(tmp_path / "model.weald")
    pd.DataFrame(X, columns=list("abcde")).to_csv(tmp_path / "data.csv", index=False)
    command_output = read_csv(run_command("predict model.weald data.csv --proba"))
    assert_array_equal(command_output.prediction, model.predict(X))
    assert_array_equal(command_output[["p_False", "p_True"]], model.predict_proba(X))


def test_frame_values_match_categories_trained_from_csv(run_command, tmp_path):
    rows = ["01,TRUE,1.0", "2.0,TRUE,2.0", "3,TRUE,3.0", ",TRUE,4.0", "01,FALSE,5.0"] * 4
    (tmp_path / "data.csv").write_text("\n".join(["code,flag,y", *rows]))
    run_command(
        "train data.csv --target y --task classification --categorical code,flag -o cli.weald"
    )
    frame = pd.read_csv(tmp_path / "data.csv")
    assert list(weald.load(tmp_path / "cli.weald").predict(frame[["code", "flag"]])) == list(
        frame.y
    )


def test_frame_is_parsed_with_the_cli_training_rules(run_command, tmp_path):
    categories = [" plain", " cafe\u0301 ", " ?"]
    lines = [
        f"{categories[i % 3]},{-999 if i % 4 == 0 else i % 7},{i % 3 + (i % 4 == 0)}"
        for i in range(60)
    ]
    (tmp_path / "in.csv").write_text("\n".join(["kind,x,y", *lines]))
    run_command("train in.csv --target y --task regression --missing=?,-999 -o m")
    expected = read_csv(run_command("predict m in.csv"))["prediction"]
    model, X = weald.load(tmp_path / "m"), pd.read_csv(tmp_path / "in.csv")
    y = X.pop("y")
    assert model.predict(X) == pytest.approx(expected, abs=1e-12)
    assert model.oob_permutation_importance(X, y).importances_mean.min() > 0.1


def test_file_from_the_cpp_library_loads():
    forest = weald.load(Path(__file__).parents[1] / "storage" / "version1_regression.weald")
    assert isinstance(forest, weald.RandomForestRegressor)
    assert len(forest) == forest.n_estimators


def test_cli_starts_without_importing_numpy():
    code = "import sys, weald.__main__; print({'numpy', 'sklearn'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("estimator_class", ENSEMBLE_CLASSES)
def test_merged_shards_equal_a_single_fit(estimator_class, numeric_data):
    X, y = select_xy(estimator_class(), numeric_data)
    shards = [
        make_estimator(estimator_class, n_estimators=tree_count, first_tree=first_index).fit(X, y)
        for first_index, tree_count in [(3, 2), (0, 3)]
    ]
    merged, expected = weald.merge(shards), make_estimator(estimator_class).fit(X, y)
    assert serialize_model(merged) == serialize_model(expected)
    assert merged.get_params() == expected.get_params()
    assert_array_equal(merged.estimators_samples_, expected.estimators_samples_)


def test_merge_rejects_incompatible_shards(numeric_data):
    X, _, y = numeric_data
    first_shard = make_estimator(weald.RandomForestRegressor).fit(X, y)
    for other_shard, message in [
        (first_shard, "overlap"),
        (clone(first_shard), "not fitted"),
        (clone(first_shard).set_params(first_tree=5).fit(np.exp(X), y), "different data"),
        (
            clone(first_shard).set_params(first_tree=5, random_state=1).fit(X, y),
            "random_state is 0",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            weald.merge([first_shard, other_shard])

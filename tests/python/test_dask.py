"""Fits on a real local cluster of worker processes."""

import gc
import os
import pickle
import re
import time
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
import scipy.sparse
from dask.sizeof import sizeof
from dask_recorder import TaskRecorder
from distributed import Client, LocalCluster
from sklearn.base import clone
from support import serialize_model

import weald
from weald._dask_tasks import prepare_dataset
from weald._targets import read_row_data


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    config = {
        # Drop extra replicas immediately, as happens during any long task.
        "distributed.scheduler.active-memory-manager.interval": "20ms",
        # Results stay on the worker that computed them, so a rerun maps to a killed worker.
        "distributed.scheduler.work-stealing": False,
        # With the default timeout, the cluster would close a worker during its second restart.
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    with (
        dask.config.set(config),
        LocalCluster(host="127.0.0.1", memory_limit="700MB", **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_same_fit(distributed_model, local_model):
    assert serialize_model(distributed_model) == serialize_model(local_model)
    for name in (
        "oob_score_",
        "oob_metrics_",
        "oob_curve_",
        "oob_prediction_",
        "oob_decision_function_",
    ):
        np.testing.assert_equal(getattr(distributed_model, name, 0), getattr(local_model, name, 0))


def test_survival_fit_matches_local_fit(client, numeric_data):
    X, _, targets = numeric_data
    y = np.column_stack([np.arange(len(X)) % 3 > 0, np.abs(targets)])
    model = weald.RandomSurvivalForest(30, oob_score=True, random_state=0)
    assert_same_fit(weald.dask.fit(client, clone(model), X, y), model.fit(X, y))


@pytest.mark.parametrize("chunks", [None, (200, 5), (33, 2)])
def test_array_fit_matches_local_fit_for_any_chunking(chunks, client, numeric_data):
    X, _, y = numeric_data
    weights, groups = 1 + np.arange(200) % 3, np.arange(200) // 4
    model = weald.RandomForestRegressor(37, oob_score=True, quantiles=True, first_tree=2)
    local_model = clone(model).set_params(random_state=np.random.RandomState(5))
    model.set_params(random_state=np.random.RandomState(5))
    local_model.fit(X, y, weights, groups)
    if chunks:
        X, y, groups = da.from_array(X, chunks), da.from_array(y, 70), da.from_array(groups, 9)
    assert weald.dask.fit(client, model, X, y, weights, groups) is model
    assert_same_fit(model, local_model)
    np.testing.assert_array_equal(
        weald.dask.predict(client, model, X), local_model.predict(numeric_data[0])
    )


@pytest.mark.parametrize("partition_count", [1, 7])
def test_frames_with_categories_fit_and_predict(partition_count, client, mixed_data):
    X, y, _ = mixed_data
    model = weald.BaggingClassifier(n_estimators=30, oob_score=True, random_state=1)
    local_model = clone(model).fit(X, y)
    dask_frame = dd.from_pandas(X.assign(label=y), npartitions=partition_count)
    weald.dask.fit(client, model, dask_frame[list(X)], dask_frame["label"])
    assert_same_fit(model, local_model)
    # Some partitions are left with no rows.
    filtered_frame = dask_frame[list(X)].map_partitions(
        lambda partition: partition[partition.index < 100]
    )
    for method in ("predict", "predict_proba"):
        predict = getattr(weald.dask, method)
        np.testing.assert_array_equal(
            predict(client, model, filtered_frame), getattr(local_model, method)(X[:100])
        )
        np.testing.assert_array_equal(predict(client, model, X), getattr(local_model, method)(X))


@pytest.mark.parametrize(
    "parameters",
    [
        {"calibration": "oob", "decision_threshold": "f1"},
        {"decision_threshold": 0.2, "oob_score": True},
    ],
)
def test_postprocessing_matches_local_fit(parameters, client, numeric_data):
    X, y = numeric_data[0], numeric_data[1] == 2
    model = weald.RandomForestClassifier(30, max_depth=2, random_state=1, **parameters)
    local_model = clone(model).fit(X, y)
    assert_same_fit(weald.dask.fit(client, model, X, y), local_model)
    np.testing.assert_array_equal(weald.dask.predict(client, model, X), local_model.predict(X))


def test_prepared_file_fit_matches_the_cli_model(client, mixed_data, tmp_path, run_command):
    X, y, _ = mixed_data
    X.assign(label=y).to_csv(tmp_path / "data.csv", index=False)
    run_command("prepare data.csv --target label --categorical store -o data")
    run_command("train data --seed 3 --trees 30 -o local")
    model = weald.RandomForestClassifier(30, oob_score=True, random_state=3)
    weald.dask.fit(client, model, tmp_path / "data").save(tmp_path / "distributed")
    assert (tmp_path / "distributed").read_bytes() == (tmp_path / "local").read_bytes()
    assert model.oob_score_ == clone(model).fit(X, y).oob_score_
    with pytest.raises(weald.DataError, match="prepared for classification"):
        weald.dask.fit(client, weald.RandomForestRegressor(), tmp_path / "data")


def test_errors_propagate_to_the_caller(client, numeric_data):
    X, y, _ = numeric_data
    with pytest.raises(ValueError, match="n_estimators must be"):
        weald.dask.fit(client, weald.RandomForestClassifier(0), X, y)
    with pytest.raises(ValueError, match="monotonic_cst has 1 entries"):
        weald.dask.fit(client, weald.RandomForestClassifier(monotonic_cst=[1]), X, y)
    with pytest.raises(ValueError, match="lower max_samples"):
        model = weald.RandomForestClassifier(oob_score=True, bootstrap=False, max_samples=1.0)
        weald.dask.fit(client, model, X, y)
    with pytest.raises(ValueError, match="row 0, column 0"):
        weald.dask.fit(client, weald.RandomForestClassifier(), da.full(X.shape, np.inf), y)


@pytest.mark.parametrize(
    "estimator_class",
    [weald.RandomForestClassifier, weald.ExtraTreesRegressor, weald.BaggingClassifier],
)
def test_multiple_outputs_with_weights_and_groups(estimator_class, client, numeric_data):
    X, classes, _ = numeric_data
    y = np.column_stack([classes, X[:, 2] > 0])
    metadata = np.linspace(0, 2, 200), np.arange(200) % 70
    model = estimator_class(n_estimators=33, bootstrap=True, oob_score=True, random_state=0)
    local_model = clone(model).fit(X, y, *metadata)
    assert_same_fit(weald.dask.fit(client, model, X, y, *metadata), local_model)
    np.testing.assert_array_equal(weald.dask.predict(client, model, X), local_model.predict(X))


def test_dask_sizeof_approximates_the_pickled_size():
    X = np.random.default_rng(0).normal(size=(5000, 4))
    model = weald.RandomForestRegressor(10, oob_score=False, quantiles=True).fit(X, X[:, 0])
    dataset = prepare_dataset(model, X, read_row_data(X[:, 0], None, None), 1)
    for value in (model, model._forest, dataset):
        assert 0.9 < sizeof(value) / len(pickle.dumps(value)) < 1.3


def reset_peak_memory():
    Path("/proc/self/clear_refs").write_text("5")
    return get_peak_memory()


def get_peak_memory():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure_peak_growth(client, function, *arguments):
    """Returns the result and the largest worker RSS increase. Asserts that no worker restarted."""
    client.wait_for_workers(2)
    initial_bytes = client.run(reset_peak_memory)
    result = function(client, *arguments)
    peak_bytes = client.run(get_peak_memory)
    assert peak_bytes.keys() == initial_bytes.keys()
    return result, max(peak_bytes[worker] - initial_bytes[worker] for worker in initial_bytes)


@pytest.fixture
def no_garbage_collection():
    """Disables garbage collection: workers must free results even if cycles hold their futures."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_isolation_forest_predicts_with_its_threshold(client, numeric_data):
    X = numeric_data[0]
    model = weald.IsolationForest(n_estimators=10, contamination=0.1).fit(X)
    np.testing.assert_array_equal(weald.dask.predict(client, model, X), model.predict(X))
    with pytest.raises(TypeError, match="IsolationForest"):
        weald.dask.fit(client, model, X)


@pytest.mark.usefixtures("no_garbage_collection")
def test_200_mb_model_fits_and_predicts_on_700_mb_workers(client):
    # Many outputs make large trees that are quick to train.
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(4000, 2)), rng.normal(size=(4000, 50))
    model = weald.ExtraTreesRegressor(190, bootstrap=True, oob_score=True, random_state=0)
    _, fit_growth_bytes = measure_peak_growth(client, weald.dask.fit, model, X, y)
    model_size = sizeof(model._forest)
    assert model_size > 200e6
    assert fit_growth_bytes < 0.75 * model_size
    assert_same_fit(model, clone(model).fit(X, y))
    wait_until(lambda: not any(str(key).startswith("train_shard") for key in client.who_has()))

    predictions, predict_growth_bytes = measure_peak_growth(client, weald.dask.predict, model, X)
    np.testing.assert_array_equal(predictions, model.predict(X))
    assert predict_growth_bytes < 1.5 * model_size


def test_model_exceeding_worker_memory_is_rejected(client, numeric_data, monkeypatch):
    X, _, y = numeric_data
    monkeypatch.setattr(weald._dask_predict, "get_memory_limit", lambda client: 100_000)
    with pytest.raises(weald.MemoryLimitError, match="memory_limit"):
        weald.dask.predict(client, weald.RandomForestRegressor().fit(X, y), X)


@pytest.fixture
def record_tasks(client, tmp_path):
    def register_recorder(*trigger):
        client.wait_for_workers(2)
        recorder = TaskRecorder(tmp_path, client.run(os.getpid), *trigger)
        client.register_plugin(recorder)
        return recorder

    yield register_recorder
    # Disable the plugin, since unregistering it would wait for the killed workers to restart.
    (tmp_path / "disabled").touch()


def count_repeats(recorder, task):
    return sum(
        len(process_ids) - 1 for process_ids in recorder.get_process_ids_by_index(task).values()
    )


@pytest.mark.parametrize(
    ("task", "kill_target"),
    [("train_shard", "dataset_owner"), ("train_shard", "all"), ("score_shards", "self")],
)
def test_fit_repeats_only_the_work_of_killed_workers(
    task, kill_target, client, record_tasks, numeric_data, monkeypatch
):
    X, _, y = numeric_data
    model = weald.RandomForestRegressor(60, oob_score=True, random_state=0)
    local_model = clone(model).fit(X, y)
    # A shard has at most three trees.
    shard_size = sizeof(local_model._forest) // 20
    monkeypatch.setattr(weald._dask_fit, "get_shard_size", lambda memory_limit: shard_size)
    recorder = record_tasks(task, 40, kill_target)
    assert_same_fit(weald.dask.fit(client, model, X, y), local_model)
    assert recorder.get_killed_process_ids()
    # Each worker holds two shards, and a scoring task reads two shards. Restarting the whole fit
    # would repeat 40 trees.
    assert count_repeats(recorder, "train_shard") <= 12
    assert count_repeats(recorder, "score_shards") <= 6


@pytest.mark.parametrize(("is_lazy", "kill_target"), [(False, "all"), (True, "self")])
def test_prediction_repeats_only_the_work_of_killed_workers(
    is_lazy, kill_target, client, record_tasks
):
    X = np.arange(400.0).reshape(-1, 1)
    model = weald.RandomForestRegressor(30).fit(X, X[:, 0] ** 2)
    recorder = record_tasks("predict_batch", 399, kill_target)
    predictions = weald.dask.predict(client, model, da.from_array(X, 20) if is_lazy else X)
    gc.collect()
    np.testing.assert_array_equal(predictions, model.predict(X))
    process_id_lists = recorder.get_process_ids_by_index("predict_batch").values()
    assert {
        process_ids[0] for process_ids in process_id_lists if len(process_ids) > 1
    } <= recorder.get_killed_process_ids()
    # If is_lazy, results stay on the workers, so any batch may be repeated. Otherwise at most four
    # batches of 50 rows are pending.
    assert is_lazy or count_repeats(recorder, "predict_batch") <= 200


def test_worker_errors_keep_their_type_and_row(client):
    X = np.random.default_rng(0).random((400, 2))
    with pytest.raises(weald.MemoryLimitError):
        weald.dask.fit(client, weald.RandomForestRegressor(4, memory="1M"), X, X[:, 0])
    model = weald.RandomForestRegressor(4).fit(X, X[:, 0])
    predictions = weald.dask.predict(client, model, scipy.sparse.coo_matrix(X))
    np.testing.assert_array_equal(predictions, model.predict(X))
    X[390, 1] = np.inf
    with pytest.raises(weald.DataError, match="row 390") as raised:
        weald.dask.predict(client, model, X)
    assert raised.value.row == 390

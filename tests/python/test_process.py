"""Threads, signals, forks and memory."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import make_estimator, serialize_model

import weald


def assert_interrupted(method, *arguments):
    """Asserts that SIGINT from a timer thread interrupts `method`, which must release the GIL.

    Without the interrupt, `method` must run for minutes.
    """
    timer = threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT])
    # A process started in the background inherits SIGINT as ignored.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    start_time = time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        method(*arguments)
    signal.signal(signal.SIGINT, previous_handler)
    assert time.monotonic() - start_time < 5


@pytest.mark.parametrize("n_jobs", [1, None])
def test_another_thread_can_interrupt_a_prediction(n_jobs, numeric_data):
    forest = weald.RandomForestRegressor(5000, quantiles=True, n_jobs=n_jobs).fit(
        *numeric_data[::2]
    )
    rows = np.random.default_rng(0).normal(size=(2_000_000, 5))
    assert_interrupted(forest.predict, rows)
    assert_interrupted(forest.predict_quantiles, rows, [0.5])
    assert_interrupted(forest.predict_interval, rows)


def test_few_rows_with_many_quantiles_can_be_interrupted():
    X = np.random.default_rng(0).random((50_000, 2))
    forest = weald.RandomForestRegressor(50, max_depth=2, quantiles=True).fit(X, X.sum(axis=1))
    assert_interrupted(forest.predict_quantiles, X[:15_000], np.linspace(0, 1, 2000))


@pytest.mark.parametrize("call", ["fit(X, X[:, 0])", "predict(X)", "predict(X[:500])"])
def test_interpreter_exits_with_a_daemon_thread_inside_a_call(call):
    code = f"""
import threading, time, numpy as np, weald
X = np.random.default_rng(0).random((20_000, 5))
forest = weald.RandomForestRegressor().fit(X[:500], X[:500, 0])
def repeat_call():
    while True:
        forest.{call}
threading.Thread(target=repeat_call, daemon=True).start()
time.sleep(0.2)
"""
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, timeout=60, check=False
    )
    assert (process.returncode, process.stderr) == (0, b"")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a single CPU uses no workers")
@pytest.mark.parametrize(
    ("environment", "threadpool_limit"),
    [({"OMP_NUM_THREADS": "1"}, None), ({"OMP_NUM_THREADS": ""}, 1)],
)
def test_default_thread_count_obeys_joblib_and_threadpoolctl(environment, threadpool_limit):
    """OMP_NUM_THREADS (set by joblib) and threadpoolctl limit n_jobs=None and -1, but not 2."""
    code = f"""
import os, time, numpy as np, threadpoolctl
from weald import RandomForestRegressor
X = np.random.default_rng(0).random((2_000, 4))
initial_thread_ids = set(os.listdir("/proc/self/task"))
with threadpoolctl.threadpool_limits({threadpool_limit}):
    for n_jobs in (None, -1, 2):
        RandomForestRegressor(n_jobs=n_jobs).fit(X, X[:, 0])
        time.sleep(0.1)
        print(len(set(os.listdir("/proc/self/task")) - initial_thread_ids) > 0)
"""
    command = [sys.executable, "-c", code]
    output = subprocess.check_output(command, env=os.environ | environment, text=True)
    assert output.split() == ["False", "False", "True"]


@pytest.mark.parametrize("n_jobs", [1, None])
def test_another_thread_can_interrupt_a_fit(n_jobs):
    X = np.random.default_rng(0).random((100_000, 10))
    forest = weald.RandomForestRegressor(10_000, n_jobs=n_jobs)
    assert_interrupted(forest.fit, X, X[:, 0])
    assert not hasattr(forest, "estimators_")
    assert len(forest.set_params(n_estimators=2).fit(X[:50], X[:50, 0])) == 2


def test_prediction_releases_the_gil(numeric_data):
    forest = weald.RandomForestRegressor(n_jobs=1).fit(*numeric_data[::2])
    rows = np.tile(numeric_data[0], (100, 1))
    start_event, finished_event = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: start_event.wait() and finished_event.set())
    thread.start()
    # With this switch interval, `thread` gets the GIL only if the main thread releases it.
    original_interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    start_event.set()
    ran_concurrently = any(len(forest.predict(rows)) and finished_event.is_set() for _ in range(50))
    sys.setswitchinterval(original_interval)
    thread.join()
    assert ran_concurrently


def test_threads_fit_and_predict_concurrently(numeric_data):
    X, y, _ = numeric_data
    shared_model = make_estimator(weald.RandomForestClassifier).fit(X, y)

    def fit_and_predict(_):
        return serialize_model(
            make_estimator(weald.RandomForestClassifier).fit(X, y)
        ), shared_model.predict_proba(X)

    with ThreadPoolExecutor(4) as pool:
        for model_bytes, probabilities in pool.map(fit_and_predict, range(16)):
            assert model_bytes == serialize_model(shared_model)
            assert_array_equal(probabilities, shared_model.predict_proba(X))


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="a single CPU uses no workers")
def test_worker_threads_persist_after_fit_returns():
    code = """
import os, time, numpy as np, weald
X = np.random.default_rng(0).random((2_000, 4))
weald.RandomForestRegressor(n_jobs=1).fit(X, X[:, 0])
initial_thread_ids = set(os.listdir("/proc/self/task"))
weald.RandomForestRegressor(n_jobs=2).fit(X, X[:, 0])
time.sleep(0.2)
print(len(set(os.listdir("/proc/self/task")) - initial_thread_ids))
"""
    assert int(subprocess.check_output([sys.executable, "-c", code])) >= 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_child_predicts_and_fits(numeric_data):
    X, _, y = numeric_data
    forest = weald.RandomForestRegressor(random_state=0, n_jobs=2).fit(X, y)
    predictions, model_bytes = forest.predict(X), serialize_model(forest)

    def fit_and_predict():
        assert_array_equal(forest.predict(X), predictions)
        assert serialize_model(forest.fit(X, y)) == model_bytes

    child = multiprocessing.get_context("fork").Process(target=fit_and_predict, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_sparse_matrix_stays_sparse():
    """As a dense matrix, X would need 5 GB at one byte per element."""
    code = """
import pathlib, re, numpy as np, scipy.sparse, weald
rows = np.arange(100_000)
columns = np.where(rows % 2, rows // 2, 0)
X = scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(rows), 50_000))
tree = weald.DecisionTreeClassifier(max_depth=1).fit(X, columns == 0)
status = pathlib.Path("/proc/self/status").read_text()
print(tree.score(X, columns == 0), re.search(r"VmHWM:\\s*(\\d+) kB", status)[1])
"""
    score, peak_kilobytes = subprocess.check_output([sys.executable, "-c", code]).split()
    assert float(score) == 1
    assert int(peak_kilobytes) < 600_000


def test_very_deep_tree_saves_loads_and_predicts(tmp_path):
    X, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    weald.DecisionTreeClassifier().fit(X, y).save(tmp_path / "deep.weald")
    tree = weald.load(tmp_path / "deep.weald")
    assert tree.get_depth() > 1000
    assert_array_equal(tree.predict(X), y)

"""The parameter `memory` limits the additional memory of a fit, and does not change results."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from support import serialize_model

import weald

MEASURE_FIT_SCRIPT = """
import pathlib, sys, numpy as np, weald
def read_mebibytes(field):
    status = pathlib.Path("/proc/self/status").read_text()
    return int(status.partition(field)[2].split()[0]) / 1024
X = np.random.default_rng(0).random((50_000, 60))
y = X[:, 0].copy()
forest = weald.RandomForestRegressor(40, max_features=1, oob_score=True, memory=sys.argv[1])
pathlib.Path("/proc/self/clear_refs").write_text("5")
before = read_mebibytes("VmRSS:")
forest.fit(X, y).oob_permutation_importance(X, y)
print(read_mebibytes("VmHWM:") - before)
"""


def test_peak_memory_stays_within_the_limit():
    unlimited_peak, limited_peak = (
        float(subprocess.check_output([sys.executable, "-c", MEASURE_FIT_SCRIPT, memory]))
        for memory in ("auto", "40M")
    )
    assert limited_peak <= 40 < unlimited_peak / 2


@pytest.mark.parametrize("estimator_class", [weald.RandomForestClassifier, weald.BaggingClassifier])
def test_memory_limit_does_not_change_results(estimator_class):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((10_000, 60))).add_prefix("x")
    X["kind"] = rng.choice(["a", "b", None], len(X))
    y = X["x0"] + (X["kind"] == "a") + rng.random(len(X)) > 1.2
    expected, actual = (
        estimator_class(
            n_estimators=20, max_features=4, oob_score=True, random_state=0, memory=memory
        ).fit(X, y)
        for memory in (None, 22 << 20)
    )
    assert serialize_model(actual) == serialize_model(expected)
    assert_array_equal(actual.oob_decision_function_, expected.oob_decision_function_)
    assert_array_equal(
        actual.oob_permutation_importance(X, y).importances_mean,
        expected.oob_permutation_importance(X, y).importances_mean,
    )


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_array])
def test_insufficient_limit_is_rejected_with_the_required_size(convert):
    X = np.random.default_rng(0).random((20_000, 5))
    with pytest.raises(weald.MemoryLimitError, match=r"needs at least .* only 1\.0 MiB"):
        weald.RandomForestRegressor(memory="1M").fit(convert(X), X[:, 0])
    with pytest.raises(weald.OptionError, match="memory"):
        weald.RandomForestRegressor(memory="much").fit(convert(X), X[:, 0])


MEASURE_MIN_LIMIT_FIT_SCRIPT = """
import math, pathlib, re, numpy as np, pandas as pd, scipy.sparse, weald
def read_mebibytes(field):
    status = pathlib.Path("/proc/self/status").read_text()
    return int(status.partition(field)[2].split()[0]) / 1024
rng = np.random.default_rng(0)
X, y, limit = {features}, rng.integers({class_count}, size=100_000), 10
while True:
    forest = weald.RandomForestClassifier(2, max_depth=5, oob_score=True, memory=limit << 20)
    pathlib.Path("/proc/self/clear_refs").write_text("5")
    before = read_mebibytes("VmRSS:")
    try:
        forest.fit(X, y)
        break
    except weald.MemoryLimitError as error:
        limit = math.ceil(float(re.search("at least (.*?) MiB", str(error))[1]))
print(read_mebibytes("VmHWM:") - before, limit)
"""


@pytest.mark.parametrize(
    ("features", "class_count"),
    [
        ("rng.integers(9, size=(100_000, 60), dtype=np.uint8)", 2),
        ("pd.DataFrame(rng.random((100_000, 40)), dtype='Float64')", 2),
        ("rng.random((100_000, 4))", 100),
        ("scipy.sparse.random(100_000, 2000, 0.005, 'csr', random_state=rng)", 2),
    ],
)
def test_peak_memory_stays_within_the_limit_reported_by_errors(features, class_count):
    code = MEASURE_MIN_LIMIT_FIT_SCRIPT.format(features=features, class_count=class_count)
    output = subprocess.check_output([sys.executable, "-W", "ignore", "-c", code], timeout=120)
    peak_mebibytes, limit_mebibytes = map(float, output.split())
    assert peak_mebibytes <= limit_mebibytes

"""Inspecting and exporting a model take little more memory than the model itself."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import weald

MEMORY_MARGIN = 16 << 20


def measure_peak_bytes(directory, arguments):
    """Returns a CLI command's peak RSS, via a small parent process, as ru_maxrss is inherited."""
    script = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10)
"""
    command = [Path(weald.__file__).with_name("bin") / "weald", *arguments.split()]
    return int(subprocess.check_output([sys.executable, "-c", script, *command], cwd=directory))


def measure_extra_bytes(directory, arguments):
    """Returns the peak RSS of a weald command minus the peak RSS of `weald inspect model`."""
    return measure_peak_bytes(directory, arguments) - measure_peak_bytes(directory, "inspect model")


@pytest.fixture(scope="module")
def many_classes_path(tmp_path_factory):
    """The path of a one-tree model that would take 140 MiB with dense class values in each node."""
    X = np.random.default_rng(0).normal(size=(3000, 2))
    path = tmp_path_factory.mktemp("many_classes") / "model"
    model = weald.ExtraTreesClassifier(n_estimators=1, random_state=0)
    model.fit(X.repeat(2, axis=0), np.arange(3000).repeat(2)).save(path)
    return path


@pytest.mark.parametrize(
    "arguments", ["inspect model --tree 0", "inspect model --tree 0 --dot", "export model -o out"]
)
def test_commands_do_not_expand_classes(many_classes_path, arguments):
    assert measure_extra_bytes(many_classes_path.parent, arguments) < MEMORY_MARGIN


def test_tree_importances_do_not_expand_classes(many_classes_path):
    script = """
import re, sys, weald
def get_peak_bytes():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
model = weald.load(sys.argv[1])
peak_bytes = get_peak_bytes()
assert abs(model.estimators_[0].feature_importances_ - model.feature_importances_).max() < 1e-6
print(get_peak_bytes() - peak_bytes)
"""
    growth_bytes = subprocess.check_output([sys.executable, "-c", script, many_classes_path])
    assert int(growth_bytes) < MEMORY_MARGIN


def test_export_does_not_buffer_the_file(tmp_path):
    X = np.random.default_rng(0).normal(size=(10000, 2))
    model = weald.ExtraTreesRegressor(n_estimators=60, random_state=0)
    model.fit(X, X[:, 0]).save(tmp_path / "model")
    assert measure_extra_bytes(tmp_path, "export model -o model.onnx") < MEMORY_MARGIN
    assert (tmp_path / "model.onnx").stat().st_size > 2 * MEMORY_MARGIN

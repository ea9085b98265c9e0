import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import WEALD_COMMAND

# Appended, so that the benchmarks' modules, such as `datasets`, shadow no installed package.
sys.path.append(str(Path(__file__).parents[2] / "bench" / "comparison"))


@pytest.fixture
def numeric_data():
    """X, three-class labels and a regression target. Only columns 0 and 1 of 5 are informative."""
    X = np.random.default_rng(0).normal(size=(200, 5))
    return X, (X[:, 0] > 0).astype(np.int64) + (X[:, 1] > 0.5), 3 * X[:, 0] + X[:, 1] ** 2


@pytest.fixture
def mixed_data():
    """A frame with missing values, and two targets determined by its categorical columns."""
    rng = np.random.default_rng(1)
    colour = rng.choice(["red", "green", "blue, dark", "ünï"], 300).astype(object)
    colour[::11] = None
    store = rng.choice([2, 10, 33, 400], 300)
    size = np.where(np.arange(300) % 7 == 0, np.nan, rng.normal(size=300).round(3))
    X = pd.DataFrame({"size": size, "colour": colour, "store": pd.Categorical(store)})
    score = np.isin(colour, ["red", None]) + 2 * np.isin(store, [2, 33])
    return (
        X,
        pd.Series(np.array(list("dcba"))[score], name="label"),
        pd.Series(score * 1.5, name="amount"),
    )


@pytest.fixture
def run_command(tmp_path):
    """Returns a function that runs the CLI in `tmp_path` and returns its standard output."""

    def run_weald(arguments):
        command = [*WEALD_COMMAND, *arguments.split()]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_weald


@pytest.fixture
def missing_data(numeric_data):
    """`numeric_data` with missing values. In column 2, only whether it is missing matters."""
    X, classes, targets = numeric_data
    X[np.random.default_rng(0).random(X.shape) < [0.1, 0.1, 0, 0.3, 0]] = np.nan
    X[:, 2] = np.where(classes == 2, np.nan, 1)
    return X, classes, targets

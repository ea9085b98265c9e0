"""Times the Python package against the C++ library and scikit-learn, and frames of strings.

    PYTHONPATH=build/release/python build/release/venv/bin/python \\
        bench/comparison/python_overhead.py

It needs `./run test`, for the package, and `./run bench`, for the C++ runner.
"""

import argparse
import json
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import sklearn.ensemble
from executables import BIN_DIRECTORY
from sklearn.datasets import load_iris, make_classification

import weald

RUNNER_PATH = BIN_DIRECTORY / "weald_suite_runner"


def measure_min_seconds(
    call: Callable[[], object], repeat_count: int, call_count: int = 1
) -> float:
    return min(timeit.repeat(call, repeat=repeat_count, number=call_count)) / call_count


def compare_with_cpp(runner_path: Path, row_count: int, repeat_count: int) -> None:
    x, y = make_classification(row_count, 20, n_informative=10, random_state=0)
    x = np.ascontiguousarray(x, dtype=np.float32)
    forest = weald.RandomForestClassifier(random_state=0)
    cpp_seconds, python_seconds = [], []
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        x.tofile(directory / "x_train")
        x[:1].tofile(directory / "x_test")
        y.astype(np.float64).tofile(directory / "y_train")
        # Interleaved, so that variations in machine load affect both equally.
        for _ in range(repeat_count):
            output = subprocess.check_output(
                [runner_path, directory_name, "classification", str(x.shape[1])]
            )
            cpp_seconds.append(json.loads(output)["fit"])
            python_seconds.append(measure_min_seconds(lambda: forest.fit(x, y), 1))
    print(
        f"Fit on {row_count:,} rows: C++ {min(cpp_seconds):.3f} s, "
        f"Python {min(python_seconds):.3f} s, "
        f"{min(python_seconds) / min(cpp_seconds) - 1:+.1%}"
    )
    row = x[:1]
    total_seconds = measure_min_seconds(lambda: forest.predict(row), 20, 1000)
    engine_seconds = measure_min_seconds(lambda: forest._forest.predict_class(row, 0), 20, 1000)
    print(
        f"One row: {total_seconds * 1e6:.1f} µs, "
        f"{(total_seconds - engine_seconds) * 1e6:.1f} µs of it in Python code"
    )


def compare_with_scikit_learn() -> None:
    x, y = load_iris(return_X_y=True)
    weald_seconds = measure_min_seconds(lambda: weald.RandomForestClassifier().fit(x, y), 200)
    baseline_seconds = measure_min_seconds(
        lambda: sklearn.ensemble.RandomForestClassifier().fit(x, y), 20
    )
    print(
        f"Fit on iris: Weald {weald_seconds * 1e3:.2f} ms, "
        f"scikit-learn {baseline_seconds * 1e3:.1f} ms, "
        f"{baseline_seconds / weald_seconds:.0f}x"
    )


def compare_frames_with_strings() -> None:
    """Predicts one row from a frame of strings, and from a frame of the same codes as numbers."""
    rng = np.random.default_rng(0)
    for column_count, category_count in ((10, 5), (10, 1000), (10, 20_000), (50, 20)):
        codes = rng.integers(0, category_count, (max(5000, 3 * category_count), column_count))
        y = codes[:, 0] % 2 + rng.normal(size=len(codes)) > 0.5
        numeric_frame = pd.DataFrame(codes.astype(float)).add_prefix("c")
        frames = (numeric_frame, "s" + numeric_frame.astype(str))
        forests = [weald.RandomForestClassifier(random_state=0).fit(frame, y) for frame in frames]
        for library, convert in (("pandas", pd.DataFrame), ("polars", pl.from_pandas)):
            calls = [
                partial(forest.predict, convert(frame[:1]))
                for forest, frame in zip(forests, frames, strict=True)
            ]
            timings = [[measure_min_seconds(call, 1, 100) for call in calls] for _ in range(21)]
            numeric_micros, string_micros = np.median(timings, axis=0) * 1e6
            print(
                f"One row of {column_count} columns with {category_count} categories, {library}: "
                f"numbers {numeric_micros:.0f} µs, strings {string_micros:.0f} µs, "
                f"{string_micros / numeric_micros:.1f}x"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runner", type=Path, default=RUNNER_PATH)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", dest="repeat_count", type=int, default=5)
    arguments = parser.parse_args()
    print("100 trees on every core; minimum of several runs")
    compare_with_scikit_learn()
    compare_frames_with_strings()
    compare_with_cpp(arguments.runner, arguments.rows, arguments.repeat_count)


if __name__ == "__main__":
    main()

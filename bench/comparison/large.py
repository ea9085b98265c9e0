"""Benchmarks out-of-core training, scaling with the row count, CSV reading, and Dask workers."""

import argparse
import os
import time
from collections.abc import Iterator
from pathlib import Path

import machine
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
from distributed import Client, LocalCluster
from executables import WEALD_EXECUTABLE
from numpy.typing import NDArray
from process_usage import measure_command
from sklearnex.ensemble import RandomForestClassifier as OneDalForest
from timing import format_comparison, measure_median_seconds

import weald
import weald.dask

COLUMN_COUNT = 28

THREAD_COUNT = len(os.sched_getaffinity(0))


def generate_batches(row_count: int) -> Iterator[tuple[NDArray[np.float32], NDArray[np.int8]]]:
    """Yields normal features and binary labels based on half the features; 20% are random."""
    rng = np.random.default_rng(0)
    projection = rng.normal(size=(COLUMN_COUNT // 2, 3))
    for first_row in range(0, row_count, 1_000_000):
        x = rng.standard_normal(
            (min(1_000_000, row_count - first_row), COLUMN_COUNT), dtype=np.float32
        )
        a, b, c = (x[:, : COLUMN_COUNT // 2] @ projection).T
        is_random_label = rng.random(len(x)) < 0.2
        yield (
            x,
            np.where(is_random_label, rng.integers(0, 2, len(x)), a + b * c / 4 > 0).astype(
                np.int8
            ),
        )


def ensure_csv_file(directory: Path, row_count: int) -> Path:
    path = directory / f"{row_count}.csv"
    column_names = [*(f"x{i}" for i in range(COLUMN_COUNT)), "y"]
    if not path.exists():
        with pyarrow.OSFile(str(path), "wb") as file:
            for x, y in generate_batches(row_count):
                options = pyarrow.csv.WriteOptions(include_header=file.tell() == 0)
                pyarrow.csv.write_csv(pyarrow.table([*x.T, y], column_names), file, options)
    return path


def measure_weald_command(*arguments: object) -> tuple[float, float]:
    """Returns the seconds and peak resident bytes, including mapped files, of a weald command."""
    usage = measure_command([WEALD_EXECUTABLE, *arguments])
    return usage.wall_seconds, usage.peak_bytes


def format_usage(usage: tuple[float, float] | NDArray[np.float64]) -> str:
    return f"{usage[0]:.1f} s, {usage[1] / 1e6:,.0f} MB"


def benchmark_out_of_core(directory: Path, scale: float) -> None:
    row_count = int(20_000_000 * scale)
    csv_path, prepared_path, model_path = (
        ensure_csv_file(directory, row_count),
        directory / "prepared",
        directory / "model",
    )
    memory_arguments = ["--memory", int(2e9 * scale)]
    print(
        "prepare:",
        format_usage(
            measure_weald_command(
                "prepare", csv_path, "--target", "y", "-o", prepared_path, *memory_arguments
            )
        ),
    )
    print(
        "train:",
        format_usage(
            measure_weald_command(
                "train", prepared_path, "--trees", 16, "-o", model_path, *memory_arguments
            )
        ),
    )
    print(
        "predict:",
        format_usage(
            measure_weald_command(
                "predict", model_path, csv_path, "--proba", "-o", directory / "predictions"
            )
        ),
    )
    print(
        *(
            f"{path.name}: {path.stat().st_size / 1e6:,.0f} MB"
            for path in (csv_path, prepared_path, model_path)
        )
    )


def benchmark_row_scaling(directory: Path, scale: float) -> None:
    usages: list[NDArray[np.float64]] = []
    for row_count in (int(1_000_000 * scale), int(10_000_000 * scale)):
        csv_arguments = [
            "train",
            ensure_csv_file(directory, row_count),
            "--target",
            "y",
            "--trees",
            16,
            "-o",
            directory / "model",
        ]
        measure_weald_command("prepare", *csv_arguments[1:4], "-o", directory / "prepared")
        prepared_arguments = ["train", directory / "prepared", *csv_arguments[4:]]
        repeat_count = 1 if usages else 3
        usages.append(
            np.median(
                [
                    [
                        measure_weald_command(*csv_arguments),
                        measure_weald_command(*prepared_arguments),
                    ]
                    for _ in range(repeat_count)
                ],
                axis=0,
            )
        )
        print(
            f"{row_count:,} rows: from CSV {format_usage(usages[-1][0])}; "
            f"prepared {format_usage(usages[-1][1])}"
        )
    for name, (time_ratio, memory_ratio) in zip(
        ("From CSV", "Prepared"), usages[1] / usages[0], strict=True
    ):
        print(f"{name}: time grows {time_ratio:.1f}x and memory {memory_ratio:.1f}x")


def benchmark_csv_reading(directory: Path, scale: float) -> None:
    csv_path = ensure_csv_file(directory, int(1_000_000 * scale))
    pyarrow.set_cpu_count(THREAD_COUNT)
    model_path = directory / "model"
    # No command only parses a file, so this times `evaluate` with a one-split tree, which also
    # parses every column.
    measure_weald_command(
        "train", csv_path, "--target", "y", "--trees", 1, "--max-depth", 1, "-o", model_path
    )
    median_seconds = measure_median_seconds(
        5,
        lambda: measure_weald_command("evaluate", model_path, csv_path),
        lambda: pyarrow.csv.read_csv(csv_path),
    )
    print("weald evaluate, against pyarrow.csv.read_csv:", format_comparison(*median_seconds))


def benchmark_end_to_end(directory: Path, scale: float) -> None:
    csv_path, model_path = ensure_csv_file(directory, int(1_000_000 * scale)), directory / "model"

    def train_with_pandas() -> None:
        table = pd.read_csv(csv_path)
        x = table.drop(columns="y").to_numpy(np.float32)
        pd.to_pickle(
            OneDalForest(100, n_jobs=THREAD_COUNT).fit(x, table["y"]), directory / "pickle"
        )

    median_seconds = measure_median_seconds(
        3,
        lambda: measure_weald_command("train", csv_path, "--target", "y", "-o", model_path),
        train_with_pandas,
    )
    print("CSV to a saved model, against pandas and oneDAL:", format_comparison(*median_seconds))


def benchmark_cluster(directory: Path, scale: float) -> None:
    x, y = next(generate_batches(int(1_000_000 * scale)))
    fit_seconds = []
    for worker_count in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=worker_count, **options) as cluster, Client(cluster) as client:
            weald.dask.fit(client, weald.RandomForestClassifier(), x[:100], y[:100])
            start_time = time.perf_counter()
            weald.dask.fit(client, weald.RandomForestClassifier(176, random_state=0), x, y)
            fit_seconds.append(time.perf_counter() - start_time)
    print("Two workers against one:", format_comparison(*fit_seconds[::-1]))


BENCHMARKS = {
    "beyond_memory": benchmark_out_of_core,
    "growth": benchmark_row_scaling,
    "reading": benchmark_csv_reading,
    "whole_job": benchmark_end_to_end,
    "cluster": benchmark_cluster,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder",
        dest="directory",
        type=Path,
        required=True,
        help="work directory for about 25 GB of generated files",
    )
    parser.add_argument("--parts", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument(
        "--scale", type=float, default=1, help="multiplier for the row counts and the memory limit"
    )
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    print(machine.get_hardware(), machine.get_versions(), sep="\n")
    for name in arguments.parts:
        BENCHMARKS[name](arguments.directory, arguments.scale)


if __name__ == "__main__":
    main()

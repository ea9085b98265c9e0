"""Measures the time of nearest neighbors by proximity against that of the fit, and their memory."""

import multiprocessing
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from report.cells import format_markdown_table
from sklearn.datasets import make_classification, make_friedman1
from timing import measure_median_seconds

import weald
from family import Settings

ROW_COUNT = 100_000
NEIGHBOR_COUNT = 10

Sample = tuple[NDArray[Any], NDArray[Any]]


def make_separable_classes(row_count: int) -> Sample:
    """Two classes without noise, which give a fast fit and very large leaves."""
    x = np.random.default_rng(0).normal(size=(row_count, 10))
    return x, x[:, 0] + x[:, 1] > 0


GENERATORS: dict[str, Callable[[int], Sample]] = {
    "Regression": lambda row_count: make_friedman1(row_count, noise=1, random_state=0),
    "2 classes": lambda row_count: make_classification(row_count, random_state=0),
    "5 classes, 50 features": lambda row_count: make_classification(
        row_count, 50, n_informative=12, n_classes=5, random_state=0
    ),
    "2 separable classes": make_separable_classes,
}


def read_memory_mebibytes(field_name: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field_name}:\s+(\d+) kB", status)[0]) / 1024


def measure_case(name: str, row_count: int, settings: Settings) -> list[str]:
    x, y = GENERATORS[name](row_count)
    is_regression = y.dtype.kind == "f"
    make_forest = weald.RandomForestRegressor if is_regression else weald.RandomForestClassifier
    forest = make_forest(random_state=0, n_jobs=settings.thread_count).fit(x, y)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak resident size.
    initial_mebibytes = read_memory_mebibytes("VmRSS")
    forest.compute_proximities(x, n_neighbors=NEIGHBOR_COUNT)
    peak_mebibytes = read_memory_mebibytes("VmHWM") - initial_mebibytes
    fit_seconds, neighbor_seconds, outlier_seconds = measure_median_seconds(
        settings.repeat_count,
        lambda: forest.fit(x, y),
        lambda: forest.compute_proximities(x, n_neighbors=NEIGHBOR_COUNT),
        lambda: forest.compute_outlier_scores(x, None if is_regression else y),
    )
    return [
        name,
        f"{row_count:,}",
        f"{fit_seconds:.3g} s",
        f"{neighbor_seconds:.3g} s, {neighbor_seconds / fit_seconds:.1f}x the fit",
        f"{peak_mebibytes:.0f} MiB",
        f"{outlier_seconds:.3g} s",
    ]


def make_tables(settings: Settings) -> Iterator[str]:
    # Each case has a new process, whose allocator has no free memory to reuse.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as executor:
        rows = [
            executor.submit(measure_case, name, row_count, settings).result()
            for name in GENERATORS
            for row_count in (ROW_COUNT // 4, ROW_COUNT)
        ]
    note = f"100 trees, and the {NEIGHBOR_COUNT} nearest training rows of each training row."
    header = ["Data", "Rows", "Fit", "Neighbors", "Their peak memory", "Outlier scores"]
    yield format_markdown_table("Proximities", note, header, rows)

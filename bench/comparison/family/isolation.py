"""Compares isolation forests with scikit-learn's: AUC, fit time and scoring time."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import datasets
import joblib
import numpy as np
import pandas as pd
import scipy.sparse
from report.cells import format_markdown_table
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from timing import format_comparison, measure_median_seconds

import weald
from family import Settings

SEED_COUNT = 10
OUTLIER_FRACTION = 0.05
MAX_AUC_ROW_COUNT = 20_000


def select_outlier_problem(x: Any, y: Any) -> tuple[Any, Any]:
    """Makes the smallest class the outliers, and drops its rows down to OUTLIER_FRACTION."""
    labels, counts = np.unique(y, return_counts=True)
    rng = np.random.default_rng(0)
    is_outlier = y == labels[counts.argmin()]
    inliers = rng.permutation(np.flatnonzero(~is_outlier))[:MAX_AUC_ROW_COUNT]
    outliers = rng.permutation(np.flatnonzero(is_outlier))[: int(OUTLIER_FRACTION * len(inliers))]
    rows = np.concatenate([inliers, outliers])
    return x[rows], is_outlier[rows]


def load_outlier_problems(settings: Settings) -> Iterator[tuple[str, Any, Any]]:
    rng = np.random.default_rng(0)
    is_outlier = np.arange(5000) < 5000 * OUTLIER_FRACTION
    x = rng.normal(size=(5000, 10)) * np.where(is_outlier, 1.6, 1)[:, None]
    yield "synthetic", x, is_outlier
    yield "synthetic, 10% missing", np.where(rng.random(x.shape) < 0.1, np.nan, x), is_outlier
    yield "breast cancer", *select_outlier_problem(*load_breast_cancer(return_X_y=True))
    yield "digits", *select_outlier_problem(*load_digits(return_X_y=True))
    if settings.data_directory:
        names = ["bank", "covertype", "credit", "letter"]
        for name, load_problem in datasets.select_loaders(names, settings.data_directory).items():
            problem = load_problem()
            yield name, *select_outlier_problem(problem.x_train, problem.y_train)


def make_auc_table(settings: Settings) -> str:
    rows = []
    for name, x, is_outlier in load_outlier_problems(settings):
        cells = [name]
        for forest_class in (weald.IsolationForest, IsolationForest):
            aucs = [
                roc_auc_score(is_outlier, -forest_class(random_state=seed).fit(x).score_samples(x))
                for seed in range(SEED_COUNT)
            ]
            cells.append(f"{np.mean(aucs):.3f} ± {np.std(aucs, ddof=1) / SEED_COUNT**0.5:.3f}")
        rows.append(cells)
    note = f"ROC AUC: the mean of {SEED_COUNT} seeds and its standard error."
    header = ["Dataset", "Weald", "scikit-learn"]
    return format_markdown_table("Isolation forests: accuracy", note, header, rows)


def make_timed_inputs() -> Iterator[tuple[str, Any]]:
    rng = np.random.default_rng(0)
    for shape in ((1000, 10), (50_000, 27), (500_000, 10), (10_000, 1000), (2000, 20_000)):
        yield "{:,} by {:,}".format(*shape), rng.standard_normal(shape, dtype=np.float32)
    yield "100,000 by 50, float64 with heavy tails", rng.standard_t(3, (100_000, 50))
    x = rng.normal(size=(60_000, 20))
    yield "60,000 by 20, 10% missing", np.where(rng.random(x.shape) < 0.1, np.nan, x)
    yield "20,000 by 300, a frame", pd.DataFrame(rng.normal(size=(20_000, 300))).add_prefix("x")
    yield (
        "20,000 by 5,000, 1% stored",
        scipy.sparse.random_array(
            (20_000, 5000), density=0.01, format="csr", dtype=np.float32, random_state=rng
        ),
    )


def measure_input(x: Any, settings: Settings) -> Iterator[str]:
    for contamination in ("auto", 0.01):
        forests = [
            forest_class(contamination=contamination, n_jobs=settings.thread_count, random_state=0)
            for forest_class in (weald.IsolationForest, IsolationForest)
        ]
        fits = [partial(forest.fit, x) for forest in forests]
        yield format_comparison(*measure_median_seconds(settings.repeat_count, *fits))
    scorers = [partial(forest.score_samples, x) for forest in forests]
    yield format_comparison(*measure_median_seconds(settings.repeat_count, *scorers))


def make_tables(settings: Settings) -> Iterator[str]:
    yield make_auc_table(settings)
    # scikit-learn's scoring ignores `n_jobs`, and takes its thread count from joblib.
    with joblib.parallel_config("threading", n_jobs=settings.thread_count):
        rows = [[name, *measure_input(x, settings)] for name, x in make_timed_inputs()]
    note = f"100 trees on {settings.thread_count} threads: Weald against scikit-learn."
    header = ["Input", "Fit", "Fit with `contamination=0.01`", "`score_samples`"]
    yield format_markdown_table("Isolation forests: speed", note, header, rows)

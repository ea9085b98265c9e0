"""Compares forests that minimize the absolute error with scikit-learn's, by fit time and MAE."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import datasets
import numpy as np
from problem import Problem, split_train_test
from report.cells import format_markdown_table
from results import compute_accuracy_threshold
from sklearn import ensemble
from sklearn.datasets import load_diabetes, make_friedman1

import weald
from family import Settings

SEED_COUNT = 5
FULL_TREES = {"max_features": 1.0, "min_samples_leaf": 1}
HEADER = [
    "Dataset",
    "Shape",
    "Trees",
    "Weald",
    "scikit-learn",
    "Speedup",
    "MAE, Weald",
    "MAE, scikit-learn",
    "Accuracy",
]


def make_friedman(row_count: int, column_count: int, degrees_of_freedom: float) -> Problem:
    """Friedman #1 with Student's t noise. Test targets have none, so that errors are stable."""
    x, y = make_friedman1(row_count + 10_000, column_count, random_state=0)
    y[:row_count] += np.random.default_rng(0).standard_t(degrees_of_freedom, row_count)
    return split_train_test(x, y, row_count, regression=True)


def make_zero_inflated(row_count: int) -> Problem:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count + 10_000, 12))
    y = np.exp(x[:, 1] + rng.normal(size=len(x)) / 2) * (x[:, 0] + rng.normal(size=len(x)) > 0.5)
    return split_train_test(x, y, row_count, regression=True)


def list_problems(settings: Settings) -> Iterator[tuple[str, Problem]]:
    """scikit-learn's fit time limits the tree counts."""
    x, y = load_diabetes(return_X_y=True)
    diabetes = split_train_test(x, y, 342, regression=True)
    yield "diabetes, full trees", replace(diabetes, options=FULL_TREES)
    for noise_name, degrees_of_freedom in (("normal", 1000), ("heavy-tailed", 1.5)):
        small = make_friedman(2000, 10, degrees_of_freedom)
        yield f"{noise_name} noise, full trees", replace(small, tree_count=40, options=FULL_TREES)
        large = make_friedman(50_000, 20, degrees_of_freedom)
        yield f"{noise_name} noise", replace(large, tree_count=4)
    yield "heavy-tailed noise, extra trees", replace(small, tree_count=40, family="ExtraTrees")
    yield "zero-inflated", replace(make_zero_inflated(3000), tree_count=20)
    names = ["tails", "california", "diamonds"] if settings.data_directory else ["tails"]
    for name, load_problem in datasets.select_loaders(names, settings.data_directory).items():
        yield name, replace(load_problem(), tree_count=4 if name == "tails" else 10)


def score_forest(module: Any, problem: Problem, seed: int, thread_count: int) -> list[float]:
    """Returns the fit time in seconds and the test MAE."""
    forest = getattr(module, f"{problem.family}Regressor")(
        problem.tree_count,
        criterion="absolute_error",
        random_state=seed,
        n_jobs=thread_count,
        **problem.resolve_options(),
    )
    start_time = time.perf_counter()
    forest.fit(problem.x_train, problem.y_train)
    fit_seconds = time.perf_counter() - start_time
    return [fit_seconds, np.abs(forest.predict(problem.x_test) - problem.y_test).mean()]


def make_row(name: str, problem: Problem, thread_count: int) -> list[str]:
    scores = np.array(
        [
            [score_forest(module, problem, seed, thread_count) for module in (weald, ensemble)]
            for seed in range(SEED_COUNT)
        ]
    )
    seconds, baseline_seconds = np.median(scores[:, :, 0], axis=0)
    errors, baseline_errors = scores[:, :, 1].T
    return [
        name,
        f"{problem.row_count:,} x {problem.column_count}",
        str(problem.tree_count),
        f"{seconds:.3g} s",
        f"{baseline_seconds:.3g} s",
        f"{baseline_seconds / seconds:.1f}x",
        f"{errors.mean():.5g}",
        f"{baseline_errors.mean():.5g}",
        "pass" if errors.mean() <= compute_accuracy_threshold(list(baseline_errors)) else "FAIL",
    ]


def make_tables(settings: Settings) -> Iterator[str]:
    rows = [make_row(*entry, settings.thread_count) for entry in list_problems(settings)]
    note = (
        "Full trees use all features and leaves of 1 row; the others a third of the features and "
        f"leaves of 5 rows. Median fit times and mean errors of {SEED_COUNT} seeds."
    )
    yield format_markdown_table("Absolute error", note, HEADER, rows)

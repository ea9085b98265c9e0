"""Benchmarks tuning, permutation importance and quantiles against baseline libraries."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import machine
import numpy as np
import quantile_forest
import sklearn.ensemble
from options import add_dataset_arguments
from problem import Problem
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from timing import format_comparison, measure_median_seconds

import weald

THREAD_COUNT = len(os.sched_getaffinity(0))
GRID = {"n_estimators": [25, 50, 100], "max_features": [2, 4, 8], "min_samples_leaf": [1, 3]}
QUANTILES = [0.05, 0.5, 0.95]

TableRow = dict[str, str]


def make_forest(problem: Problem, library: Any = weald, **options: Any) -> Any:
    estimator_class = (
        library.RandomForestRegressor if problem.regression else library.RandomForestClassifier
    )
    return estimator_class(
        problem.tree_count,
        random_state=0,
        n_jobs=THREAD_COUNT,
        **problem.resolve_options(),
        **options,
    )


def benchmark_tuning(problem: Problem, repeat_count: int) -> Iterator[TableRow]:
    x, y = problem.x_train, problem.y_train
    scoring = "neg_mean_squared_error" if problem.regression else "neg_log_loss"
    baseline_forest = make_forest(problem, sklearn.ensemble).set_params(n_jobs=1)
    search = GridSearchCV(baseline_forest, GRID, scoring=scoring, cv=5, n_jobs=THREAD_COUNT)
    tuning_results = []
    median_seconds = measure_median_seconds(
        repeat_count,
        lambda: tuning_results.append(weald.tune(make_forest(problem), GRID, x, y)),
        lambda: search.fit(x, y),
    )

    def format_best_model(result: Any) -> str:
        model = result.best_estimator_
        text = ", ".join(str(result.best_params_[name]) for name in GRID)
        text += f": error {problem.compute_test_error(model.predict(problem.x_test)):.4g}"
        if problem.regression:
            return text
        return (
            f"{text}, log-loss {log_loss(problem.y_test, model.predict_proba(problem.x_test)):.4f}"
        )

    yield {
        "Search": format_comparison(*median_seconds),
        "Weald's best": format_best_model(tuning_results[0]),
        "Baseline's best": format_best_model(search),
    }


def benchmark_importance(problem: Problem, repeat_count: int) -> Iterator[TableRow]:
    x, y = problem.x_train, problem.y_train
    forest = make_forest(problem, oob_score=True)
    options = problem.resolve_options()
    script_path = Path(__file__).parent / "engines" / "ranger_importance.R"
    forest_parameters = [
        problem.column_count,
        problem.tree_count,
        options["max_features"],
        options["min_samples_leaf"],
    ]
    timings = []
    with tempfile.TemporaryDirectory() as directory:
        problem.save(Path(directory))
        command = [
            "Rscript",
            str(script_path),
            directory,
            problem.task,
            *map(str, [*forest_parameters, THREAD_COUNT]),
        ]
        for _ in range(repeat_count):
            weald_seconds = measure_median_seconds(
                1, lambda: forest.fit(x, y), lambda: forest.oob_permutation_importance(x, y)
            )
            timings.append([*weald_seconds, *map(float, subprocess.check_output(command).split())])
    fit_seconds, importance_seconds, baseline_fit_seconds, baseline_total_seconds = np.median(
        timings, axis=0
    )
    yield {
        "Importance alone": format_comparison(
            importance_seconds, baseline_total_seconds - baseline_fit_seconds
        ),
        "With the fit": format_comparison(fit_seconds + importance_seconds, baseline_total_seconds),
    }


def benchmark_quantiles(problem: Problem, repeat_count: int) -> Iterator[TableRow]:
    x, y, x_test = problem.x_train, problem.y_train, problem.x_test
    weald_forest = make_forest(problem, quantiles=True)
    baseline_forest = quantile_forest.RandomForestQuantileRegressor(
        problem.tree_count, random_state=0, n_jobs=THREAD_COUNT, **problem.resolve_options()
    )
    predictions: dict[str, Any] = {}

    def predict_weald(rows: Any = x_test) -> None:
        predictions["weald"] = weald_forest.predict_quantiles(rows, QUANTILES)

    def predict_baseline(rows: Any = x_test) -> None:
        predictions["baseline"] = baseline_forest.predict(rows, quantiles=QUANTILES)

    # Weald indexes the training rows in its first prediction, and the baseline in its fit.
    calls = [
        lambda: weald_forest.fit(x, y),
        predict_weald,
        lambda: baseline_forest.fit(x, y),
        predict_baseline,
    ]
    weald_seconds, baseline_seconds = np.reshape(
        measure_median_seconds(repeat_count, *calls), (2, 2)
    )
    one_row_seconds = measure_median_seconds(
        21, lambda: predict_weald(x_test[:1]), lambda: predict_baseline(x_test[:1])
    )
    later_seconds = measure_median_seconds(repeat_count, predict_weald, predict_baseline)

    def format_coverage(bounds: Any) -> str:
        return (
            f"{np.mean((bounds[:, 0] <= problem.y_test) & (problem.y_test <= bounds[:, -1])):.1%}"
        )

    def format_pinball_loss(quantiles: Any) -> str:
        residuals = problem.y_test[:, None] - quantiles
        return f"{np.mean(residuals * (np.array(QUANTILES) - (residuals < 0))):.4g}"

    yield {
        "Fit and first prediction": format_comparison(weald_seconds.sum(), baseline_seconds.sum()),
        "First prediction": format_comparison(weald_seconds[1], baseline_seconds[1]),
        "Later prediction": format_comparison(*later_seconds),
        "One row": format_comparison(*one_row_seconds),
        "Pinball loss": f"{format_pinball_loss(predictions['weald'])} against "
        f"{format_pinball_loss(predictions['baseline'])}",
        "Coverage of 5% to 95%": f"{format_coverage(predictions['weald'])} against "
        f"{format_coverage(predictions['baseline'])}",
    }


BENCHMARKS = {
    "tuning": (benchmark_tuning, ["letter"]),
    "importance": (benchmark_importance, ["letter", "california", "covertype", "nfl"]),
    "quantiles": (benchmark_quantiles, ["california", "diamonds"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_dataset_arguments(parser)
    parser.add_argument("--benchmarks", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--repeats", dest="repeat_count", type=int, default=3)
    arguments = parser.parse_args()
    print(machine.get_hardware(), machine.get_versions(), sep="\n")
    for benchmark_name in arguments.benchmarks:
        benchmark, default_datasets = BENCHMARKS[benchmark_name]
        print(f"\n## {benchmark_name}\n")
        has_header = False
        for dataset_name, load_problem in datasets.select_loaders(
            arguments.dataset_names or default_datasets, arguments.data
        ).items():
            problem = load_problem()
            if benchmark is benchmark_quantiles and not problem.regression:
                continue
            for row in benchmark(problem, arguments.repeat_count):
                if not has_header:
                    print("| Dataset |", " | ".join(row), "|\n|" + " --- |" * (len(row) + 1))
                has_header = True
                print(f"| {dataset_name} |", " | ".join(row.values()), "|", flush=True)


if __name__ == "__main__":
    main()

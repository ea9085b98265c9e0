"""Compares the default `weald.tune` with one default scikit-learn fit, by test score and time.

Each run is appended to the results file when it ends, and a later call skips the stored runs.
"""

import argparse
import json
import statistics
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import datasets
import machine
import numpy as np
import sklearn.ensemble
from options import add_dataset_arguments, add_threads_argument
from problem import Problem
from sklearn.metrics import log_loss

import weald

# In ascending order of scikit-learn's fit time.
DATASET_NAMES = [
    *("prostate", "letter", "adult", "bank", "covertype", "california", "credit", "diamonds"),
    *("rare", "nfl", "tails", "fashion", "dense", "friedman"),
]
WEALD, BASELINE = "weald", "scikit-learn"
METRIC_TITLES = {"log_loss": "Log-loss", "error": "Error", "rmse": "RMSE"}


@dataclass(frozen=True)
class Run:
    dataset: str
    library: str
    seed: int
    test_row_count: int
    scores: dict[str, float]
    best_params: dict[str, Any]
    seconds: float | None  # None unless the run is part of a --time pass.


def measure_run(
    name: str, problem: Problem, groups: Any, library: str, seed: int, arguments: argparse.Namespace
) -> Run:
    module = weald if library == WEALD else sklearn.ensemble
    forest_class = (
        module.RandomForestRegressor if problem.regression else module.RandomForestClassifier
    )
    model = forest_class(problem.tree_count, random_state=seed, n_jobs=arguments.thread_count)
    best_params = {}
    start_time = time.perf_counter()
    if library == WEALD:
        result = weald.tune(model, None, problem.x_train, problem.y_train, groups)
        model, best_params = result.best_estimator_, result.best_params_
    else:
        model.fit(problem.x_train, problem.y_train)
    seconds = time.perf_counter() - start_time if arguments.time else None
    error = problem.compute_test_error(model.predict(problem.x_test))
    scores = {"rmse" if problem.regression else "error": error}
    if not problem.regression:
        probabilities = np.asarray(model.predict_proba(problem.x_test), dtype=np.float64)
        scores["log_loss"] = log_loss(problem.y_test, probabilities, labels=model.classes_)
    return Run(name, library, seed, len(problem.y_test), scores, best_params, seconds)


def load_runs(path: Path) -> dict[tuple[str, str, int], Run]:
    """Returns the last stored run for each (dataset, library, seed)."""
    runs = (Run(**json.loads(line)) for line in path.read_text().splitlines())
    return {(run.dataset, run.library, run.seed): run for run in runs}


def measure_missing_runs(arguments: argparse.Namespace) -> None:
    stored_runs = {} if arguments.time else load_runs(arguments.results)
    for name, load_problem in datasets.select_loaders(
        arguments.dataset_names, arguments.data
    ).items():
        missing_runs = [
            (library, seed)
            for seed in range(arguments.seed_count)[-1 if arguments.time else 0 :]
            for library in arguments.libraries
            if (name, library, seed) not in stored_runs
        ]
        if not missing_runs:
            continue
        problem, groups = load_problem(), datasets.load_train_groups(name, arguments.data)
        for library, seed in missing_runs:
            run = measure_run(name, problem, groups, library, seed, arguments)
            with arguments.results.open("a") as file:
                print(json.dumps(asdict(run)), file=file)


def is_worse_beyond_noise(metric: str, runs: list[Run], baseline_runs: list[Run]) -> bool:
    """Applies the suite's accuracy threshold: 1%, three standard errors and two test rows."""
    baseline_scores = [run.scores[metric] for run in baseline_runs]
    max_score = 1.01 * statistics.mean(baseline_scores)
    if len(baseline_scores) > 1:
        max_score += 3 * statistics.stdev(baseline_scores) / len(baseline_scores) ** 0.5
    if metric == "error":
        max_score += 2 / runs[0].test_row_count
    return statistics.mean(run.scores[metric] for run in runs) > max_score


def format_table(stored_runs: list[Run], dataset_names: list[str]) -> Iterator[str]:
    titles = METRIC_TITLES | {"seconds": "Seconds"}
    ratios: dict[str, list[float]] = {metric: [] for metric in titles}
    yield f"| Dataset | Seeds | {' | '.join(titles.values())} |"
    yield "|" + " --- |" * (len(titles) + 2)
    for name in dataset_names:
        runs, baseline_runs = (
            [run for run in stored_runs if (run.dataset, run.library) == (name, library)]
            for library in (WEALD, BASELINE)
        )
        if not runs or not baseline_runs:
            continue
        cells = dict.fromkeys(titles, "")
        for metric in titles:
            values, baseline_values = (
                [
                    value
                    for run in library_runs
                    if (value := (run.scores | {"seconds": run.seconds}).get(metric)) is not None
                ]
                for library_runs in (runs, baseline_runs)
            )
            if not values or not baseline_values:
                continue
            value, baseline_value = statistics.mean(values), statistics.mean(baseline_values)
            # One row is the resolution of an error rate, and keeps the ratio finite and positive.
            floor = 1 / runs[0].test_row_count if metric == "error" else 0
            ratio = max(value, floor) / max(baseline_value, floor)
            ratios[metric].append(ratio)
            cells[metric] = f"{value:.4g} against {baseline_value:.4g}, {ratio:.3f}x"
            if (
                ratio > 1
                if metric == "seconds"
                else is_worse_beyond_noise(metric, runs, baseline_runs)
            ):
                cells[metric] = f"**{cells[metric]}, a loss**"
        yield f"| {name} | {len(runs)} and {len(baseline_runs)} | {' | '.join(cells.values())} |"
    means = (
        f"{statistics.geometric_mean(values):.3f}x" if values else "" for values in ratios.values()
    )
    yield f"| Geometric mean | | {' | '.join(means)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_dataset_arguments(parser)
    parser.set_defaults(dataset_names=DATASET_NAMES)
    parser.add_argument(
        "--results",
        type=Path,
        default=Path("build/tuning.jsonl"),
        help="the results file (default: %(default)s)",
    )
    parser.add_argument("--seeds", dest="seed_count", type=int, default=5)
    parser.add_argument(
        "--libraries", nargs="+", choices=[WEALD, BASELINE], default=[WEALD, BASELINE]
    )
    add_threads_argument(parser)
    parser.add_argument(
        "--time", action="store_true", help="run the last seed even if it is stored, and time it"
    )
    arguments = parser.parse_args()
    arguments.results.touch()
    measure_missing_runs(arguments)
    print(machine.get_hardware(), machine.get_versions(), "", sep="\n")
    dataset_names = [request.partition(":")[0] for request in arguments.dataset_names]
    print(*format_table(list(load_runs(arguments.results).values()), dataset_names), sep="\n")


if __name__ == "__main__":
    main()

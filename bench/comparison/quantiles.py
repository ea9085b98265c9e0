"""Measures the coverage and the pinball loss of quantiles at default settings."""

import argparse
from collections.abc import Callable
from functools import partial

import datasets
import machine
import numpy as np
import quantile_forest
from numpy.typing import NDArray
from options import add_dataset_arguments
from problem import Problem, split_train_test

import weald

QUANTILES = np.array([0.05, 0.5, 0.95])
TEST_ROW_COUNT = 4000
BIN_COUNT = 5

Floats = NDArray[np.float64]


def make_synthetic_problem(feature_count: int, row_count: int, seed: int) -> Problem:
    """The noise has a standard deviation of 0.1 to 1.1, which grows with the first feature."""
    rng = np.random.default_rng(seed)
    x = rng.random((row_count + TEST_ROW_COUNT, feature_count))
    signal = np.sin(6 * x[:, 0]) + 2 * x[:, 1 % feature_count] * x[:, 2 % feature_count]
    y = signal + (0.1 + x[:, 0]) * rng.normal(size=len(x))
    return split_train_test(x, y, row_count, regression=True)


def resplit_problem(problem: Problem, seed: int) -> Problem:
    x = np.concatenate([problem.x_train, problem.x_test])
    y = np.concatenate([problem.y_train, problem.y_test])
    rows = np.random.default_rng(seed).permutation(len(y))
    return split_train_test(x[rows], y[rows], problem.row_count, regression=True)


def score_quantiles(quantiles: Floats, y: Floats, predictions: Floats) -> list[float]:
    """Returns the coverage, its minimum over bins of `predictions`, and the pinball loss."""
    is_covered = (quantiles[:, 0] <= y) & (y <= quantiles[:, -1])
    bins = np.array_split(is_covered[np.argsort(predictions)], BIN_COUNT)
    residuals = y[:, None] - quantiles
    loss = np.mean(residuals * (QUANTILES - (residuals < 0)))
    return [float(is_covered.mean()), float(min(map(np.mean, bins))), float(loss)]


def score_methods(problem: Problem, seed: int, max_baseline_rows: int) -> dict[str, list[float]]:
    x, y, x_test = problem.x_train, problem.y_train, problem.x_test
    forest = weald.RandomForestRegressor(quantiles=True, random_state=seed, n_jobs=-1).fit(x, y)
    quantiles = {
        "corrected": forest.predict_quantiles(x_test, QUANTILES),
        "plain": forest.predict_quantiles(x_test, QUANTILES, plain=True),
    }
    if problem.row_count <= max_baseline_rows:
        baseline = quantile_forest.RandomForestQuantileRegressor(random_state=seed, n_jobs=-1)
        quantiles["quantile-forest"] = baseline.fit(x, y).predict(x_test, QUANTILES.tolist())
    predictions = forest.predict(x_test)
    return {
        method: score_quantiles(values, problem.y_test, predictions)
        for method, values in quantiles.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_dataset_arguments(parser)
    parser.add_argument("--rows", dest="row_count", type=int, default=2000)
    parser.add_argument("--seeds", dest="seed_count", type=int, default=5)
    parser.add_argument(
        "--max-baseline-rows",
        type=int,
        default=10_000,
        help="skip quantile-forest, which fits slowly, on larger datasets",
    )
    arguments = parser.parse_args()
    cases: dict[str, Callable[[int], Problem]] = {
        f"synthetic, p = {feature_count}": partial(
            make_synthetic_problem, feature_count, arguments.row_count
        )
        for feature_count in (1, 3, 10)
    }
    if arguments.data:
        names = arguments.dataset_names or ["california", "diamonds"]
        for name, load_problem in datasets.select_loaders(names, arguments.data).items():
            cases[name] = partial(resplit_problem, load_problem())
    print(machine.get_hardware(), machine.get_versions(), sep="\n")
    print("\n| Dataset | Method | Coverage | Range over seeds | Lowest bin | Pinball loss |")
    print("|" + " --- |" * 6)
    for name, make_problem in cases.items():
        scores = [
            score_methods(make_problem(seed), seed, arguments.max_baseline_rows)
            for seed in range(arguments.seed_count)
        ]
        for method in scores[0]:
            coverages, min_bin_coverages, losses = np.transpose([row[method] for row in scores])
            print(
                f"| {name} | {method} | {coverages.mean():.1%} | {coverages.min():.1%} to "
                f"{coverages.max():.1%} | {min_bin_coverages.mean():.1%} | {losses.mean():.4g} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""Compares standard errors with the spread over new training sets, and their time with ranger's."""

import copy
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import datasets
import numpy as np
from numpy.typing import NDArray
from problem import Problem, split_train_test
from report.cells import format_markdown_table
from sklearn.datasets import make_classification, make_friedman1
from timing import format_comparison, measure_median_seconds

import weald
from family import Settings

ROW_COUNT = 400
TRAINING_SET_COUNT = 30
TREE_COUNTS = (100, 500, 2000)
TIMED_TREE_COUNT = 500
GROUP_SIZE = 5
POPULATION_SAMPLE_SIZES = {
    "california": 1000,
    "diamonds": 500,
    "bank": 2000,
    "credit": 500,
    "letter": 1000,
}

# The arguments of `fit`, by name.
Sample = dict[str, NDArray[Any]]


def sample_regression(seed: int) -> Sample:
    x, y = make_friedman1(ROW_COUNT, noise=1, random_state=seed)
    return {"X": x, "y": y}


def sample_weighted_regression(seed: int) -> Sample:
    weights = np.random.default_rng(seed).exponential(size=ROW_COUNT)
    return sample_regression(seed) | {"sample_weight": weights}


def sample_grouped_regression(seed: int) -> Sample:
    """Rows of a group have similar features, and share most of their noise."""
    rng = np.random.default_rng(seed)
    groups = np.arange(ROW_COUNT) // GROUP_SIZE
    x, y = make_friedman1(ROW_COUNT, noise=2, random_state=seed)
    x = x[groups] + rng.normal(0, 0.03, x.shape)
    return {"X": x, "y": y[groups] + rng.normal(size=ROW_COUNT), "groups": groups}


def convert_to_classes(
    sample_data: Callable[[int], Sample], threshold: float = 14.5
) -> Callable[[int], Sample]:
    def sample_classes(seed: int) -> Sample:
        sample = sample_data(seed)
        return sample | {"y": sample["y"] > threshold}

    return sample_classes


def make_population_sampler(x: Any, y: Any, row_count: int) -> Callable[[int], Sample]:
    """Treats the rows of a large dataset as the population."""

    def sample_rows(seed: int) -> Sample:
        rows = np.random.default_rng(seed).integers(len(x), size=row_count)
        return {"X": x[rows], "y": y[rows]}

    return sample_rows


def compute_spread_ratio(forest: Any, sample_data: Callable[[int], Sample]) -> float:
    """The mean standard error, divided by the mean standard deviation over training sets."""
    x_test = sample_data(TRAINING_SET_COUNT)["X"][::GROUP_SIZE]
    predictions, standard_errors = [], []
    for seed in range(TRAINING_SET_COUNT):
        forest.set_params(random_state=seed).fit(**sample_data(seed))
        predictions.append(getattr(forest, "predict_proba", forest.predict)(x_test))
        standard_errors.append(forest.predict_standard_error(x_test))
    return float(np.mean(standard_errors) / np.std(predictions, axis=0, ddof=1).mean())


def make_cases(settings: Settings) -> dict[str, tuple[Any, Callable[[int], Sample]]]:
    regressor, classifier = weald.RandomForestRegressor, weald.RandomForestClassifier
    cases = {
        "Regression": (regressor(), sample_regression),
        "Regression, groups": (regressor(), sample_grouped_regression),
        "Regression, weights": (regressor(), sample_weighted_regression),
        "Regression, half without replacement": (
            regressor(bootstrap=False, max_samples=0.5),
            sample_regression,
        ),
        "Classification": (classifier(), convert_to_classes(sample_regression)),
        "Classification, groups": (classifier(), convert_to_classes(sample_grouped_regression)),
        "Classification, a 12% class, balanced": (
            classifier(class_weight="balanced"),
            convert_to_classes(sample_regression, 20.5),
        ),
    }
    if settings.data_directory:
        loaders = datasets.select_loaders(list(POPULATION_SAMPLE_SIZES), settings.data_directory)
        for name, row_count in POPULATION_SAMPLE_SIZES.items():
            problem = loaders[name]()
            cases[f"{name}, {row_count:,} rows"] = (
                regressor() if problem.regression else classifier(),
                make_population_sampler(problem.x_train, problem.y_train, row_count),
            )
    return cases


def make_accuracy_table(settings: Settings) -> str:
    rows = []
    for name, (forest, sample_data) in make_cases(settings).items():
        ratios = [
            compute_spread_ratio(
                forest.set_params(n_estimators=tree_count, n_jobs=settings.thread_count),
                sample_data,
            )
            for tree_count in TREE_COUNTS
        ]
        rows.append([name, *(f"{ratio:.2f}" for ratio in ratios)])
    note = (
        "The mean standard error, divided by the mean standard deviation of the predictions over "
        f"{TRAINING_SET_COUNT} training sets: {ROW_COUNT} rows of Friedman's first function, or a "
        "sample of the named dataset."
    )
    header = ["Data", *(f"{tree_count:,} trees" for tree_count in TREE_COUNTS)]
    return format_markdown_table("Standard errors", note, header, rows)


def compare_with_ranger(problem: Problem, settings: Settings) -> str:
    make_forest = (
        weald.RandomForestRegressor if problem.regression else weald.RandomForestClassifier
    )
    forest = make_forest(TIMED_TREE_COUNT, random_state=0, n_jobs=settings.thread_count)
    forest.fit(problem.x_train, problem.y_train)
    # A copy has no cached Gram matrix.
    [weald_seconds] = measure_median_seconds(
        settings.repeat_count, lambda: copy.copy(forest).predict_standard_error(problem.x_test)
    )
    script_path = Path(__file__).parents[1] / "engines" / "ranger_standard_errors.R"
    task = "regression" if problem.regression else "classification"
    counts = [problem.column_count, TIMED_TREE_COUNT, settings.thread_count, settings.repeat_count]
    with tempfile.TemporaryDirectory() as directory:
        problem.save(Path(directory))
        command = ["Rscript", str(script_path), directory, task, *map(str, counts)]
        return format_comparison(weald_seconds, float(subprocess.check_output(command)))


def split_generated_data(data: tuple[Any, Any], row_count: int, *, regression: bool) -> Problem:
    return split_train_test(*data, row_count, regression=regression)


def make_time_table(settings: Settings) -> str:
    problems = {
        "Regression": split_generated_data(
            make_friedman1(2500, noise=1, random_state=0), 2000, regression=True
        ),
        "Regression, few test rows": split_generated_data(
            make_friedman1(4100, noise=1, random_state=0), 4000, regression=True
        ),
        "3 classes": split_generated_data(
            make_classification(1300, 30, n_informative=8, n_classes=3, random_state=0),
            1000,
            regression=False,
        ),
    }
    rows = [
        [
            name,
            f"{len(problem.x_train):,}",
            f"{len(problem.x_test):,}",
            compare_with_ranger(problem, settings),
        ]
        for name, problem in problems.items()
    ]
    note = f'{TIMED_TREE_COUNT} trees. ranger runs `predict(type="se", se.method="infjack")`.'
    header = ["Data", "Training rows", "Test rows", "Weald against ranger"]
    return format_markdown_table("Time of standard errors", note, header, rows)


def make_tables(settings: Settings) -> Iterator[str]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*too few for reliable standard errors")
        tables = [make_accuracy_table(settings), make_time_table(settings)]
    yield from tables

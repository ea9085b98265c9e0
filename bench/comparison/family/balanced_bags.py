"""Compares recipes for a rare class with imbalanced-learn's balanced random forest."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import datasets
import numpy as np
from problem import Problem, split_train_test
from report.cells import format_markdown_table
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score

import weald
from family import Settings

RARE_FRACTION = 0.01
SEED_COUNT = 5
HEADER = ["Dataset", "Forest", "Balanced accuracy", "ROC AUC", "Average precision", "Fit"]


def make_synthetic_problem(seed: int) -> Problem:
    x, y = make_classification(
        60_000, 20, n_informative=8, weights=[1 - RARE_FRACTION], flip_y=0, random_state=seed
    )
    return split_train_test(x, y, 20_000, regression=False)


def make_class_rare(problem: Problem, seed: int) -> Problem:
    """Drops training rows of the smallest class until it is RARE_FRACTION of the rows."""
    labels, counts = np.unique(problem.y_train, return_counts=True)
    is_rare = problem.y_train == labels[counts.argmin()]
    rare_row_count = round((~is_rare).sum() * RARE_FRACTION / (1 - RARE_FRACTION))
    rare_rows = np.random.default_rng(seed).permutation(np.flatnonzero(is_rare))[:rare_row_count]
    rows = np.concatenate([np.flatnonzero(~is_rare), rare_rows])
    x = np.concatenate([problem.x_train[rows], problem.x_test])
    y = np.concatenate([is_rare[rows], problem.y_test == labels[counts.argmin()]])
    return split_train_test(x, y.astype(int), len(rows), regression=False)


def make_forests(problem: Problem, **options: Any) -> dict[str, Any]:
    from imblearn.ensemble import BalancedRandomForestClassifier

    bag_size = 2 * int(problem.y_train.sum())
    make_forest = weald.RandomForestClassifier
    return {
        "imbalanced-learn": BalancedRandomForestClassifier(**options),
        "Weald, balanced bags": make_forest(
            class_weight="balanced", max_samples=bag_size, **options
        ),
        "Weald, `class_weight` only": make_forest(class_weight="balanced", **options),
        "Weald, default": make_forest(**options),
    }


def score_forest(forest: Any, problem: Problem) -> list[float]:
    start_time = time.perf_counter()
    forest.fit(problem.x_train, problem.y_train)
    fit_seconds = time.perf_counter() - start_time
    probabilities = forest.predict_proba(problem.x_test)[:, 1]
    return [
        balanced_accuracy_score(problem.y_test, forest.predict(problem.x_test)),
        roc_auc_score(problem.y_test, probabilities),
        average_precision_score(problem.y_test, probabilities),
        fit_seconds,
    ]


def make_rows(
    name: str, make_problem: Callable[[int], Problem], thread_count: int
) -> Iterator[list[str]]:
    scores: dict[str, list[list[float]]] = {}
    for seed in range(SEED_COUNT):
        problem = make_problem(seed)
        for label, forest in make_forests(problem, random_state=seed, n_jobs=thread_count).items():
            scores.setdefault(label, []).append(score_forest(forest, problem))
    for label, seed_scores in scores.items():
        *metrics, fit_seconds = np.transpose(seed_scores)
        means = [f"{values.mean():.3f}" for values in metrics]
        yield [name, label, *means, f"{np.median(fit_seconds):.3g} s"]


def make_tables(settings: Settings) -> Iterator[str]:
    rows = list(make_rows("synthetic", make_synthetic_problem, settings.thread_count))
    if settings.data_directory:
        loaders = datasets.select_loaders(["bank", "credit"], settings.data_directory)
        for name, load_problem in loaders.items():
            rows += make_rows(name, partial(make_class_rare, load_problem()), settings.thread_count)
    note = (
        f"The rare class is {RARE_FRACTION:.0%} of the training rows. "
        f"Mean scores and median times of {SEED_COUNT} seeds."
    )
    yield format_markdown_table("Balanced bags", note, HEADER, rows)

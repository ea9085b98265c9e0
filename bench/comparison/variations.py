"""Transformations of a problem, for the options and data types that scikit-learn also supports."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from problem import Problem


def add_missing_values(problem: Problem) -> Problem:
    rng = np.random.default_rng(1)

    def insert_missing_values(x: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.where(rng.random(x.shape) < 0.1, np.float32("nan"), x)

    return replace(
        problem,
        x_train=insert_missing_values(problem.x_train),
        x_test=insert_missing_values(problem.x_test),
    )


def add_sample_weights(problem: Problem) -> Problem:
    return replace(problem, weights=np.random.default_rng(1).uniform(0.2, 3, len(problem.y_train)))


def add_second_output(problem: Problem) -> Problem:
    """Removes the last feature from the inputs, and derives a second target from it."""
    median = np.median(problem.x_train[:, -1])

    def make_targets(x: NDArray[np.float32], y: NDArray[np.float64]) -> NDArray[np.float64]:
        scale = problem.y_train.std() / problem.x_train[:, -1].std()
        return np.column_stack([y, x[:, -1] * scale if problem.regression else x[:, -1] > median])

    return replace(
        problem,
        x_train=problem.x_train[:, :-1].copy(),
        y_train=make_targets(problem.x_train, problem.y_train),
        x_test=problem.x_test[:, :-1].copy(),
        y_test=make_targets(problem.x_test, problem.y_test),
    )


def add_monotonic_constraint(problem: Problem) -> Problem | None:
    """Constrains the feature with the highest absolute correlation with the target."""
    if not problem.regression and problem.y_train.max() > 1:
        return None
    correlations = np.nan_to_num(np.corrcoef(problem.y_train, problem.x_train.T)[0, 1:])
    is_most_correlated = np.abs(correlations) == np.abs(correlations).max()
    signs = (np.sign(correlations) * is_most_correlated).astype(int).tolist()
    return replace(problem, options={"monotonic_cst": signs})


def make_option_variation(**options: object) -> Callable[[Problem], Problem]:
    return lambda problem: replace(problem, options=options)


def make_classifier_variation(**options: object) -> Callable[[Problem], Problem | None]:
    return lambda problem: None if problem.regression else replace(problem, options=options)


def use_poisson_criterion(problem: Problem) -> Problem | None:
    is_applicable = problem.regression and problem.y_train.min() >= 0
    return replace(problem, options={"criterion": "poisson"}) if is_applicable else None


def make_pruning_variation(option: str) -> Callable[[Problem], Problem]:
    def apply_variation(problem: Problem) -> Problem:
        impurity = float(problem.y_train.var()) if problem.regression else 1.0
        return replace(problem, options={option: 5e-5 * impurity})

    return apply_variation


# A variation returns None if it is not applicable to the problem.
VARIATIONS: dict[str, Callable[[Problem], Problem | None]] = {
    "missing": add_missing_values,
    "weights": add_sample_weights,
    "balanced": make_classifier_variation(class_weight="balanced"),
    "balanced_subsample": make_classifier_variation(class_weight="balanced_subsample"),
    "extra_trees": lambda problem: replace(problem, family="ExtraTrees"),
    "entropy": make_classifier_variation(criterion="entropy"),
    "poisson": use_poisson_criterion,
    "outputs": add_second_output,
    "monotonic_cst": add_monotonic_constraint,
    "min_impurity_decrease": make_pruning_variation("min_impurity_decrease"),
    "min_weight_fraction_leaf": make_option_variation(min_weight_fraction_leaf=0.001),
    "max_leaf_nodes": make_option_variation(max_leaf_nodes=300),
    "ccp_alpha": make_pruning_variation("ccp_alpha"),
}

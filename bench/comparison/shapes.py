"""Additional dataset and forest shapes, sized so that the fastest baseline takes seconds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from problem import Matrix, Problem, split_train_test
from scipy import sparse
from sklearn.datasets import make_blobs, make_friedman1

TEST_ROW_COUNT = 20_000


def make_normal_features(row_count: int, column_count: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal((row_count, column_count), dtype=np.float32)


def compute_noisy_target(x: Matrix) -> NDArray[np.float64]:
    """Returns a nonlinear function of the first three columns, plus noise."""
    noise = np.random.default_rng(1).normal(0, 0.5, len(x))
    return np.asarray(x[:, 0] + x[:, 1] * x[:, 2] + noise)


def make_binary_problem(
    row_count: int, column_count: int, tree_count: int = 100, test_row_count: int = TEST_ROW_COUNT
) -> Problem:
    x = make_normal_features(row_count + test_row_count, column_count)
    return split_train_test(x, compute_noisy_target(x) > 0, row_count, tree_count=tree_count)


def make_many_class_problem() -> Problem:
    """Uses few trees, because some baselines store 500 values per node."""
    x, y = make_blobs(25_000, 20, centers=500, cluster_std=5, random_state=0)
    return split_train_test(x, y, 20_000, tree_count=16)


def make_imbalanced_problem() -> Problem:
    x = make_normal_features(250_000, 20)
    score = compute_noisy_target(x)
    return split_train_test(x, score > np.quantile(score, 0.999), 150_000)


def make_sparse_problem(*, as_sparse: bool) -> Problem:
    """2% of the values are nonzero."""
    rng = np.random.default_rng(0)
    x = sparse.random(15_000, 500, density=0.02, format="csr", dtype=np.float32, rng=rng)
    score = x @ (rng.normal(size=500) / np.sqrt(np.arange(1, 501)))
    return split_train_test(x if as_sparse else x.toarray(), score > np.median(score), 10_000)


def make_duplicate_row_problem() -> Problem:
    """Each unique row occurs about 50 times, with independent label noise."""
    x = make_normal_features(2_000, 20)[
        np.random.default_rng(2).integers(2_000, size=100_000 + TEST_ROW_COUNT)
    ]
    return split_train_test(x, compute_noisy_target(x) > 0, 100_000)


def make_sorted_problem() -> Problem:
    """Sorts the rows by class, then by the most informative feature."""
    problem = make_binary_problem(50_000, 20)
    order = np.lexsort((problem.x_train[:, 0], problem.y_train))
    return replace(problem, x_train=problem.x_train[order], y_train=problem.y_train[order])


def make_default_regression_problem() -> Problem:
    x, y = make_friedman1(20_000 + TEST_ROW_COUNT, 20, noise=1, random_state=0)
    problem = split_train_test(x, y, 20_000, regression=True)
    return replace(problem, options={"max_features": problem.column_count, "min_samples_leaf": 1})


SHAPES: dict[str, Callable[[], Problem]] = {
    "150-rows": lambda: make_binary_problem(150, 4, test_row_count=150),
    "5m-rows": lambda: make_binary_problem(5_000_000, 6, tree_count=4, test_row_count=500_000),
    "3-columns": lambda: make_binary_problem(100_000, 3),
    "20k-columns": lambda: make_binary_problem(1_000, 20_000, test_row_count=1_000),
    "500-classes": make_many_class_problem,
    "1-in-1000": make_imbalanced_problem,
    "zeros-dense": lambda: make_sparse_problem(as_sparse=False),
    "zeros-sparse": lambda: make_sparse_problem(as_sparse=True),
    "duplicates": make_duplicate_row_problem,
    "sorted": make_sorted_problem,
    "depth-6": lambda: replace(make_binary_problem(200_000, 20), options={"max_depth": 6}),
    "regression-defaults": make_default_regression_problem,
    "1000-trees": lambda: make_binary_problem(5_000, 20, tree_count=1_000),
}

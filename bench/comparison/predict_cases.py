"""The problems of the prediction benchmark, beyond the suite's datasets and shapes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from problem import Problem, split_train_test
from scipy import sparse
from shapes import make_binary_problem

NONZERO_COUNT = 20


def make_shallow_problem(max_depth: int) -> Problem:
    problem = make_binary_problem(20_000, 20, test_row_count=100_000)
    return replace(problem, options={"max_depth": max_depth})


def make_wide_sparse_problem(column_count: int) -> Problem:
    """Each row has NONZERO_COUNT entries in uniformly random columns.

    A split separates only a few rows, so the fit time is quadratic in the training row count.
    """
    rng = np.random.default_rng(0)
    train_row_count, row_count = 2_000, 6_000
    indices = np.sort([rng.choice(column_count, NONZERO_COUNT, False) for _ in range(row_count)])
    offsets = np.arange(row_count + 1) * NONZERO_COUNT
    x = sparse.csr_matrix(
        (1 - rng.random(indices.size, np.float32), indices.ravel(), offsets),
        (row_count, column_count),
    )
    score = x @ rng.normal(size=column_count)
    return split_train_test(x, score > np.median(score), train_row_count)


SHALLOW_PROBLEMS: dict[str, Callable[[], Problem]] = {
    f"shallow-{max_depth}": partial(make_shallow_problem, max_depth) for max_depth in (4, 6, 8)
}
SPARSE_PROBLEMS: dict[str, Callable[[], Problem]] = {
    f"sparse-{column_count // 1000}k": partial(make_wide_sparse_problem, column_count)
    for column_count in (2_000, 20_000, 100_000)
}

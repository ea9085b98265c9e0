"""Times SHAP values against the shap package, on the same trees and on one thread."""

from dataclasses import replace
from typing import Any

import numpy as np
import shap
from engines.estimators import Weald
from problem import Problem
from results import BenchmarkCase, Run
from timing import measure_median_seconds

TREE_COUNT = 10
BATCH_ROW_COUNT = 64
# The time for one row is the mean over this many different rows.
SINGLE_ROW_COUNT = 8


def convert_to_shap_model(forest: Any) -> dict[str, Any]:
    """Converts Weald's trees to the input format of the shap package."""
    trees = [
        {
            "children_left": tree.children_left,
            "children_right": tree.children_right,
            "children_default": np.where(
                tree.missing_go_to_left, tree.children_left, tree.children_right
            ),
            "features": tree.feature,
            "thresholds": tree.threshold,
            "values": tree.value.reshape(tree.node_count, -1) / len(forest),
            "node_sample_weight": tree.weighted_n_node_samples,
        }
        for tree in (view.tree_ for view in forest)
    ]
    return {"trees": trees}


def make_shap_problem(problem: Problem) -> Problem:
    return replace(
        problem,
        x_test=problem.x_test[:BATCH_ROW_COUNT],
        y_test=problem.y_test[:BATCH_ROW_COUNT],
        tree_count=TREE_COUNT,
        options={"min_samples_leaf": 1},
    )


def run_shap_case(case: BenchmarkCase, problem: Problem, repeat_count: int) -> None:
    forest = Weald(problem, 0, 1).fit()
    explainer = shap.TreeExplainer(convert_to_shap_model(forest))
    rows = np.split(problem.x_test[:SINGLE_ROW_COUNT], min(SINGLE_ROW_COUNT, case.test_row_count))
    case.runs = {"weald": [Run(0)], "shap": [Run(0)]}

    def time_inputs(metric: str, inputs: list[Any]) -> float:
        """Stores the time per input, and returns the maximum difference of the SHAP values."""
        values: dict[str, Any] = {}
        forest.shap_values(inputs[0])  # Builds Weald's explainer, as shap's is built already.
        median_seconds = measure_median_seconds(
            repeat_count,
            lambda: values.update(weald=[forest.shap_values(x) for x in inputs]),
            lambda: values.update(
                shap=[explainer.shap_values(x, check_additivity=False) for x in inputs]
            ),
        )
        for (run,), seconds in zip(case.runs.values(), median_seconds, strict=True):
            run.metrics[metric] = seconds / len(inputs)
        return float(np.abs(np.subtract(values["weald"], values["shap"])).max())

    case.runs["weald"][0].metrics["difference"] = max(
        time_inputs("row", rows), time_inputs("predict", [problem.x_test])
    )

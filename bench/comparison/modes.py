"""The libraries and repeat counts of each benchmark mode. Modes on one case share their runs."""

from collections.abc import Callable
from typing import Any

from benchmark_runner import BenchmarkRunner
from engines import BASELINES
from equal_error import benchmark_equal_error
from job import LibraryConfig

# A baseline is repeated if its first fit time is within this factor of the fastest baseline's.
REPEAT_THRESHOLD = 1.3


def select_fastest_baselines(runner: BenchmarkRunner) -> list[str]:
    fastest_fit = runner.case.find_best(BASELINES, "fit")
    if fastest_fit is None:
        return []
    seconds_by_baseline = {
        baseline: runner.case.get_metric(baseline, "fit") for baseline in BASELINES
    }
    return [
        baseline
        for baseline, seconds in seconds_by_baseline.items()
        if seconds and seconds <= REPEAT_THRESHOLD * fastest_fit[0]
    ]


def benchmark_all_libraries(runner: BenchmarkRunner, *, check_accuracy: bool) -> None:
    """Runs each baseline once and repeats the fastest.

    With `check_accuracy`, scikit-learn runs on every seed.
    """
    config = runner.config
    baselines = [baseline for baseline in BASELINES if baseline in config.baselines]
    needs_reference_runs = check_accuracy and len(runner.case.previous_errors) < config.seed_count
    repeated_baselines = baselines
    for seed in range(max(config.seed_count if check_accuracy else 0, config.repeat_count)):
        runner.run_once(runner.make_library_config("weald"), seed, measures_all_stages=True)
        if check_accuracy and seed < config.repeat_count:
            runner.run_once(
                runner.make_library_config("weald-oob", "weald", options={"oob_score": True}), seed
            )
        for baseline in baselines:
            is_reference = check_accuracy and baseline == "scikit-learn"
            if (baseline in repeated_baselines and seed < config.repeat_count) or (
                is_reference and needs_reference_runs
            ):
                runner.run_once(
                    runner.make_library_config(baseline),
                    seed,
                    measures_all_stages=seed == 0,
                    use_timeout=not is_reference,
                )
        if seed == 0:
            repeated_baselines = select_fastest_baselines(runner)


def benchmark_variation(runner: BenchmarkRunner) -> None:
    runner.run_interleaved(
        [runner.make_library_config("weald"), runner.make_library_config("scikit-learn")],
        runner.config.seed_count,
    )


def benchmark_unmodified(runner: BenchmarkRunner) -> None:
    """Measures the reference time for the variations."""
    runner.run_interleaved([runner.make_library_config("weald")], runner.config.repeat_count)


def make_single_tree_settings(runner: BenchmarkRunner) -> dict[str, Any]:
    """Returns a decision tree's defaults: all rows, features and thresholds, and leaf size 1."""
    options = {"max_features": runner.problem.column_count, "min_samples_leaf": 1}
    return {"options": options, "problem_overrides": {"family": "DecisionTree"}}


def make_single_tree_configs(runner: BenchmarkRunner) -> list[LibraryConfig]:
    """Returns the configs of a single tree on all threads and on one thread."""
    return [
        runner.make_library_config("weald-tree", "weald", **make_single_tree_settings(runner)),
        runner.make_library_config(
            "weald-tree-serial", "weald", thread_count=1, **make_single_tree_settings(runner)
        ),
    ]


def benchmark_exact(runner: BenchmarkRunner) -> None:
    """Times exact splits. Weald's tree also runs on one thread, as scikit-learn's tree does."""
    runner.run_once(runner.make_library_config("scikit-learn"), 0)
    runner.run_once(
        runner.make_library_config(
            "scikit-learn-tree", "scikit-learn", **make_single_tree_settings(runner)
        ),
        0,
    )
    library_configs = [
        runner.make_library_config("weald-exact", "weald", options={"exact": True}),
        *make_single_tree_configs(runner),
    ]
    runner.run_interleaved(library_configs, runner.config.repeat_count)


def benchmark_threads(runner: BenchmarkRunner) -> None:
    library_configs = [
        runner.make_library_config("weald"),
        runner.make_library_config("weald-serial", "weald", thread_count=1),
        *make_single_tree_configs(runner),
    ]
    runner.run_interleaved(library_configs, runner.config.repeat_count)


def benchmark_binding(runner: BenchmarkRunner) -> None:
    library_configs = [
        runner.make_library_config("weald"),
        runner.make_library_config("weald-c++", "c++"),
    ]
    runner.run_interleaved(library_configs, runner.config.repeat_count)


# The modes that run on the unmodified datasets, in execution order.
DATASET_MODES: dict[str, Callable[[BenchmarkRunner], None]] = {
    "suite": lambda runner: benchmark_all_libraries(runner, check_accuracy=True),
    "equal-error": benchmark_equal_error,
    "exact": benchmark_exact,
    "threads": benchmark_threads,
    "binding": benchmark_binding,
}
MODES = DATASET_MODES | {
    "shapes": lambda runner: benchmark_all_libraries(runner, check_accuracy=False),
    "plain": benchmark_unmodified,
    "variations": benchmark_variation,
}

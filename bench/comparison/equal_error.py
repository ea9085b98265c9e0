"""Compares a subsampling baseline with the fastest Weald forest of equal or lower test error."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product

from benchmark_runner import BenchmarkRunner
from engines import SUBSAMPLING_BASELINES
from engines.estimators import Weald
from worker import time_call

TREE_COUNTS = (4, 8, 16, 32, 64, 128, 256)
ROW_FRACTIONS = (1 / 16, 1 / 4, 1 / 2, 1.0)
ROW_FRACTIONS_WITHOUT_REPLACEMENT = (1 / 4, 1 / 2, 4 / 5)
# A setting must reach the error on this seed and on the reported seeds, to limit selection bias.
SEARCH_SEED = 1_000
# The search stops at settings whose expected fit time exceeds this multiple of the baseline's.
MAX_FIT_TIME_FACTOR = 3


@dataclass(frozen=True, order=True)
class Setting:
    trees: int
    max_samples: int
    max_features: int
    min_samples_leaf: int
    min_samples_split: int = 2
    bootstrap: bool = True

    def get_options(self) -> dict[str, int]:
        return {name: value for name, value in asdict(self).items() if name != "trees"}


class SettingSearch:
    """Best-first search: starts with small forests, and doubles the fastest one's tree count."""

    def __init__(self, runner: BenchmarkRunner) -> None:
        self.runner = runner
        self.trials: dict[Setting, tuple[float, float]] = {}

    def list_initial_settings(self) -> list[Setting]:
        problem, options = self.runner.problem, self.runner.problem.resolve_options()
        # The baseline's default classifier samples 60% of the features.
        feature_counts = {options["max_features"], math.ceil(0.6 * problem.column_count)}
        row_counts = [math.ceil(fraction * problem.row_count) for fraction in ROW_FRACTIONS]
        bootstrap_settings = [
            Setting(TREE_COUNTS[0], *combination)
            for combination in product(row_counts, feature_counts, (1, 5))
        ]
        # Its default regressor: 90% of the features, no replacement, and no split below 8 rows.
        return bootstrap_settings + [
            Setting(
                TREE_COUNTS[0],
                max_samples=math.ceil(fraction * problem.row_count),
                max_features=math.ceil(0.9 * problem.column_count),
                min_samples_leaf=1,
                min_samples_split=8,
                bootstrap=False,
            )
            for fraction in ROW_FRACTIONS_WITHOUT_REPLACEMENT
        ]

    def evaluate_setting(self, setting: Setting) -> tuple[float, float]:
        """Returns the fit time in seconds and the test error."""
        if setting not in self.trials:
            problem = replace(
                self.runner.problem, tree_count=setting.trees, options=setting.get_options()
            )
            model, fit_seconds = time_call(
                Weald(problem, SEARCH_SEED, self.runner.config.thread_count).fit
            )
            self.trials[setting] = (
                fit_seconds,
                problem.compute_test_error(model.predict(problem.x_test)),
            )
        return self.trials[setting]

    def can_reach_error(self, setting: Setting, target_error: float) -> bool:
        """Returns whether doubling `setting.trees` again may reach `target_error`.

        The remaining error reduction is estimated as three times that of the last doubling.
        """
        if setting.trees < TREE_COUNTS[2]:
            return True
        error = self.evaluate_setting(setting)[1]
        error_reduction = (
            self.evaluate_setting(replace(setting, trees=setting.trees // 2))[1] - error
        )
        tolerance = 0 if self.runner.problem.regression else 2 / len(self.runner.problem.y_test)
        return (
            setting.trees < TREE_COUNTS[-1]
            and error - 3 * max(error_reduction, 0) <= 1.01 * target_error + tolerance
        )

    def generate_candidates(self, target_error: float, max_seconds: float) -> Iterator[Setting]:
        """Yields settings that meet `target_error`, roughly fastest first, until the timeout."""
        queue = [(0.0, setting) for setting in sorted(self.list_initial_settings())]
        total_seconds = 0.0
        while (
            queue
            and queue[0][0] <= max_seconds
            and total_seconds < self.runner.config.timeout_seconds
        ):
            expected_seconds, setting = heapq.heappop(queue)
            fit_seconds, error = self.evaluate_setting(setting)
            total_seconds += fit_seconds
            if expected_seconds == 0:  # first evaluation: requeue with the measured time
                heapq.heappush(queue, (fit_seconds, setting))
                continue
            if error <= target_error:
                yield setting
            if self.can_reach_error(setting, target_error):
                heapq.heappush(queue, (2 * fit_seconds, replace(setting, trees=2 * setting.trees)))


def find_matching_setting(runner: BenchmarkRunner, search: SettingSearch, baseline: str) -> None:
    """Records the first candidate whose mean error on the reported seeds matches `baseline`."""
    case, label = runner.case, f"weald-like-{baseline}"
    target_error, baseline_fit_seconds = (
        case.get_metric(baseline, "error"),
        case.get_metric(baseline, "fit"),
    )
    if target_error is None or baseline_fit_seconds is None:
        return
    for setting in search.generate_candidates(
        target_error, MAX_FIT_TIME_FACTOR * baseline_fit_seconds
    ):
        problem_overrides = {"tree_count": setting.trees}
        library_config = runner.make_library_config(
            label, "weald", options=setting.get_options(), problem_overrides=problem_overrides
        )
        runner.run_interleaved([library_config], runner.config.repeat_count)
        error = case.get_metric(label, "error")
        if error is not None and error <= target_error:
            case.matches[baseline] = asdict(setting)
            return
        case.runs[f"weald-rejected for {baseline}: {setting}"] = case.runs.pop(label)


def benchmark_equal_error(runner: BenchmarkRunner) -> None:
    if "fastforest" not in runner.config.baselines:
        return
    runner.run_interleaved(
        [runner.make_library_config(baseline) for baseline in SUBSAMPLING_BASELINES],
        runner.config.repeat_count,
    )
    search = SettingSearch(runner)
    for baseline in SUBSAMPLING_BASELINES:
        find_matching_setting(runner, search, baseline)

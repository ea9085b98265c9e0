"""The raw benchmark results and their JSON format: the only input of the tables and the chart."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import mean, median, stdev
from typing import Any


@dataclass
class Run:
    """The metrics are `fit`, `predict`, `row` and `load` in seconds, `memory` and `size` in bytes,
    `error`, `mismatches` (rows that differ from the imported forest's) and `difference` (between
    SHAP values). A fit that timed out has `lower_bounds` instead: the values at the timeout."""

    seed: int
    metrics: dict[str, float] = field(default_factory=dict)
    lower_bounds: dict[str, float] = field(default_factory=dict)
    failure: str = ""


def compute_accuracy_threshold(errors: list[float]) -> float:
    """Returns the mean of `errors` plus 1% and three standard errors."""
    return float(1.01 * mean(errors) + 3 * stdev(errors) / len(errors) ** 0.5)


@dataclass
class BenchmarkCase:
    """The runs on one problem, keyed by library label. `modes` selects the tables that show it."""

    name: str
    modes: list[str]
    row_count: int
    column_count: int
    test_row_count: int
    tree_count: int
    regression: bool
    fingerprint: str
    runs: dict[str, list[Run]] = field(default_factory=dict)
    # Weald's hyperparameters that match each subsampling baseline's test error.
    matches: dict[str, dict[str, Any]] = field(default_factory=dict)
    # scikit-learn's errors from previous results; they are deterministic for each seed.
    previous_errors: list[float] = field(default_factory=list)

    def get_values(self, label: str, metric: str) -> list[float]:
        return [run.metrics[metric] for run in self.runs.get(label, []) if metric in run.metrics]

    def get_metric(self, label: str, metric: str) -> float | None:
        """Returns the median over the runs, or the mean if `metric` is `error`."""
        values = self.get_values(label, metric)
        return (mean if metric == "error" else median)(values) if values else None

    def get_lower_bound(self, label: str, metric: str) -> float | None:
        return next((run.lower_bounds.get(metric) for run in self.runs.get(label, [])), None)

    def get_failure(self, label: str) -> str:
        return next((run.failure for run in self.runs.get(label, []) if run.failure), "")

    def find_best(self, labels: Iterable[str], metric: str) -> tuple[float, str] | None:
        """Returns the minimum of `metric` among `labels`, and its label."""
        labeled_values = ((self.get_metric(label, metric), label) for label in labels)
        return min(
            ((value, label) for value, label in labeled_values if value is not None), default=None
        )

    def find_proven_best(self, labels: Collection[str], metric: str) -> tuple[float, str] | None:
        """Like `find_best`, but None if a library that timed out might have had a lower value."""
        best = self.find_best(labels, metric)
        lower_bounds = (
            self.get_lower_bound(label, metric)
            for label in labels
            if self.get_metric(label, metric) is None
        )
        if best is None or any(bound is not None and bound < best[0] for bound in lower_bounds):
            return None
        return best

    def get_reference_errors(self) -> list[float]:
        return max(self.get_values("scikit-learn", "error"), self.previous_errors, key=len)

    def compute_max_allowed_error(self) -> float | None:
        """Returns scikit-learn's mean error plus 1%, three standard errors and two test rows."""
        errors = self.get_reference_errors()
        if len(errors) < 2:
            return None
        tolerance = 0 if self.regression else 2 / self.test_row_count
        return compute_accuracy_threshold(errors) + tolerance

    def meets_accuracy_threshold(self) -> bool | None:
        """Returns None if there are too few runs."""
        error, max_error = self.get_metric("weald", "error"), self.compute_max_allowed_error()
        return None if error is None or max_error is None else error <= max_error


@dataclass
class Results:
    date: str
    options: str
    thread_count: int
    hardware: dict[str, str]
    versions: dict[str, str]
    # Notes on values that were copied from previous results instead of measured.
    caveats: list[str] = field(default_factory=list)
    cases: list[BenchmarkCase] = field(default_factory=list)

    def get_cases_by_mode(self, mode: str) -> list[BenchmarkCase]:
        return [case for case in self.cases if mode in case.modes]

    def find_matching_case(self, case: BenchmarkCase) -> BenchmarkCase | None:
        key = case.name, case.fingerprint
        return next((other for other in self.cases if (other.name, other.fingerprint) == key), None)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        values = json.loads(path.read_text())
        for case in values["cases"]:
            case["runs"] = {
                label: [Run(**run) for run in runs] for label, runs in case["runs"].items()
            }
        values["cases"] = [BenchmarkCase(**case) for case in values["cases"]]
        return Results(**values)

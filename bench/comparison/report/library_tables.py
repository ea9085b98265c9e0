"""The tables that compare Weald with all baseline libraries."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from engines import BASELINES
from results import BenchmarkCase

from report.cells import (
    compute_ratio,
    format_cell,
    format_markdown_table,
    format_mean_ratio,
    format_overhead,
    format_quantity,
    format_ratio,
    get_speedup_over_fastest,
)

METRIC_TITLES = {
    "fit": "Fit",
    "memory": "Peak memory of the fit, above the input",
    "size": "Model file",
    "load": "Loading the model",
    "error": "Test error: RMSE, or the misclassification rate",
}
MEMORY_BASELINES = ("scikit-learn", "onedal", "ranger")


class Comparison(NamedTuple):
    """The speedup of `label` over the fastest of `baselines`."""

    title: str
    metric: str
    baselines: Sequence[str]
    label: str = "weald"

    def compute_speedup(self, case: BenchmarkCase) -> tuple[float | None, str]:
        return get_speedup_over_fastest(case, self.baselines, self.metric, self.label)


FIT_COMPARISON = Comparison("Fit", "fit", BASELINES)


def make_speed_table(
    cases: list[BenchmarkCase], title: str, comparisons: Sequence[Comparison]
) -> str:
    header, mean_cells = ["Dataset"], ["Geometric mean"]
    rows = [[case.name] for case in cases]
    for comparison in comparisons:
        speedups = [comparison.compute_speedup(case) for case in cases]
        has_one_baseline = len(comparison.baselines) == 1
        baseline_name = comparison.baselines[0] if has_one_baseline else "fastest baseline"
        header += [comparison.title, f"vs {baseline_name}"]
        mean_cells += ["", format_mean_ratio([ratio for ratio, _ in speedups])]
        for row, case, (ratio, baseline) in zip(rows, cases, speedups, strict=True):
            row.append(format_cell(case, comparison.label, comparison.metric))
            row.append(f"{format_ratio(ratio)} {'' if has_one_baseline else baseline}".strip())
    note = "Weald's median time, and the baseline's divided by it."
    return format_markdown_table(title, note, header, [*rows, mean_cells])


def format_memory_ratio(case: BenchmarkCase) -> str:
    ratio, baseline = get_speedup_over_fastest(case, MEMORY_BASELINES, "memory")
    return f"{format_ratio(ratio)} {baseline}".strip()


def make_resource_table(cases: list[BenchmarkCase], title: str) -> str:
    header = [
        *("Dataset", "Rows", "Columns", "Trees", "OOB overhead", "Memory", "vs smallest"),
        *("File", "vs scikit-learn", "Load", "vs scikit-learn"),
    ]
    rows = (
        [
            *(case.name, f"{case.row_count:,}", f"{case.column_count:,}", f"{case.tree_count:,}"),
            format_overhead(compute_ratio(case, "weald-oob", "weald")),
            *(format_cell(case, "weald", "memory"), format_memory_ratio(case)),
            *(
                format_cell(case, "weald", "size"),
                format_ratio(get_speedup_over_fastest(case, ["scikit-learn"], "size")[0]),
            ),
            *(
                format_cell(case, "weald", "load"),
                format_ratio(get_speedup_over_fastest(case, ["scikit-learn"], "load")[0]),
            ),
        ]
        for case in cases
    )
    note = (
        "Weald's value, and the baseline's divided by it. "
        f"Smallest of: {', '.join(MEMORY_BASELINES)}; "
        "no ratio if one that timed out might be the smallest."
    )
    return format_markdown_table(f"{title}: memory and storage", note, header, rows)


def make_accuracy_cells(case: BenchmarkCase) -> list[str]:
    errors = case.get_reference_errors()
    return [
        format_cell(case, "weald", "error"),
        format_quantity(sum(errors) / len(errors) if errors else None, "error"),
        format_quantity(case.compute_max_allowed_error(), "error"),
        f"{len(case.get_values('weald', 'error'))} and {len(errors)}",
        {True: "pass", False: "**FAIL**", None: "too few seeds"}[case.meets_accuracy_threshold()],
    ]


ACCURACY_HEADER = ["Weald's error", "scikit-learn's", "Allowed", "Seeds", "Result"]


def make_accuracy_table(cases: list[BenchmarkCase]) -> str:
    note = (
        "Allowed: scikit-learn's mean, plus 1%, three standard errors and two misclassified rows."
    )
    rows = ([case.name, *make_accuracy_cells(case)] for case in cases)
    return format_markdown_table("Accuracy threshold", note, ["Dataset", *ACCURACY_HEADER], rows)


def make_metric_tables(
    cases: list[BenchmarkCase], title: str, labels: Iterable[str], metric_titles: dict[str, str]
) -> Iterator[str]:
    benchmarked_labels = [label for label in labels if any(label in case.runs for case in cases)]
    for metric, metric_title in metric_titles.items():
        rows = (
            [case.name, *(format_cell(case, label, metric) for label in benchmarked_labels)]
            for case in cases
        )
        yield format_markdown_table(
            f"{title}, every library. {metric_title}", "", ["Dataset", *benchmarked_labels], rows
        )

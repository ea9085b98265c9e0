"""Renders benchmark results as Markdown."""

from collections.abc import Iterator

from engines import BASELINES, SUBSAMPLING_BASELINES
from results import BenchmarkCase, Results

from report.cells import (
    EMPTY_CELL,
    compute_ratio,
    format_cell,
    format_markdown_table,
    format_mean_ratio,
    format_overhead,
    format_ratio,
)
from report.library_tables import (
    ACCURACY_HEADER,
    FIT_COMPARISON,
    METRIC_TITLES,
    make_accuracy_cells,
    make_accuracy_table,
    make_metric_tables,
    make_resource_table,
    make_speed_table,
)

MODE_TITLES = {"suite": "The suite", "shapes": "Other shapes"}


def make_preamble(results: Results, subcommand: str) -> Iterator[str]:
    def format_properties(properties: dict[str, str]) -> str:
        return ", ".join(f"{name} {value}" for name, value in properties.items() if value)

    command = f"./run {subcommand} {results.options}".strip()
    modes = dict.fromkeys(mode for case in results.cases for mode in case.modes)
    yield f"# Results of {subcommand}: {', '.join(modes)}"
    yield f"`{command}`, {results.date}. Threads: {results.thread_count}."
    yield f"Hardware: {format_properties(results.hardware)}."
    yield f"Versions: {format_properties(results.versions)}."
    yield from (f"**{caveat}**" for caveat in results.caveats)


def make_equal_error_table(cases: list[BenchmarkCase], baseline: str) -> str:
    weald_label = f"weald-like-{baseline}"
    benchmarked_cases = [case for case in cases if baseline in case.runs]

    def make_result_cells(case: BenchmarkCase) -> list[str]:
        if baseline not in case.matches:
            message = (
                "**no setting found, a loss**" if case.get_metric(baseline, "error") else EMPTY_CELL
            )
            return [message, EMPTY_CELL]
        setting = ", ".join(str(value) for value in case.matches[baseline].values())
        return [format_ratio(compute_ratio(case, baseline, weald_label)), setting]

    def make_metric_cells(case: BenchmarkCase) -> list[str]:
        return [
            format_cell(case, label, metric)
            for label in (baseline, weald_label)
            for metric in ("fit", "error")
        ]

    rows = [
        [case.name, *make_metric_cells(case), *make_result_cells(case)]
        for case in benchmarked_cases
    ]
    if rows:
        mean_ratio = format_mean_ratio(
            [compute_ratio(case, baseline, weald_label) for case in benchmarked_cases]
        )
        rows.append(["Geometric mean", *[""] * 4, mean_ratio, ""])
    header = [
        "Dataset",
        "Baseline's fit",
        "Baseline's error",
        "Weald's fit",
        "Weald's error",
        "Ratio",
        "Setting",
    ]
    note = (
        "The fastest setting found (trees, max_samples, max_features, min_samples_leaf, "
        "min_samples_split, bootstrap) whose mean test error is no worse. "
        "It is chosen on the same test rows, which favours Weald."
    )
    return format_markdown_table(f"At equal test error: {baseline}", note, header, rows)


def make_comparison_table(
    title: str, cases: list[BenchmarkCase], comparisons: dict[str, tuple[str, str]]
) -> str:
    """Each value of `comparisons` is a pair of labels: (expected slower, expected faster)."""

    def format_pair(case: BenchmarkCase, slower_label: str, faster_label: str) -> str:
        times_text = (
            f"{format_cell(case, slower_label, 'fit')} / {format_cell(case, faster_label, 'fit')}"
        )
        return f"{format_ratio(compute_ratio(case, slower_label, faster_label))} ({times_text})"

    rows = [
        [case.name, *(format_pair(case, *pair) for pair in comparisons.values())] for case in cases
    ]
    if rows:
        mean_ratios = (
            format_mean_ratio([compute_ratio(case, *pair) for case in cases])
            for pair in comparisons.values()
        )
        rows.append(["Geometric mean", *mean_ratios])
    return format_markdown_table(title, "", ["Dataset", *comparisons], rows)


def make_binding_table(cases: list[BenchmarkCase]) -> str:
    rows = (
        [
            *(case.name, format_cell(case, "weald-c++", "fit"), format_cell(case, "weald", "fit")),
            format_overhead(compute_ratio(case, "weald", "weald-c++")),
        ]
        for case in cases
    )
    note = (
        "The C++ runner times a process's third fit, and Python its first, "
        "unless that is too short to time."
    )
    return format_markdown_table(
        "A fit from Python and from C++", note, ["Dataset", "C++", "Python", "Overhead"], rows
    )


def make_variation_table(results: Results) -> str:
    default_seconds_by_dataset = {
        case.name: case.get_metric("weald", "fit") for case in results.get_cases_by_mode("plain")
    }

    def make_row(case: BenchmarkCase) -> list[str]:
        name, _, variation = case.name.partition("/")
        seconds, default_seconds = case.get_metric("weald", "fit"), default_seconds_by_dataset[name]
        ratio = format_ratio(compute_ratio(case, "scikit-learn", "weald"))
        overhead = format_overhead(
            seconds / default_seconds if seconds and default_seconds else None
        )
        return [name, variation, ratio, overhead, *make_accuracy_cells(case)]

    header = [
        "Dataset",
        "Variation",
        "Fit vs scikit-learn",
        "Overhead over the default fit",
        *ACCURACY_HEADER,
    ]
    return format_markdown_table(
        "Variations", "", header, map(make_row, results.get_cases_by_mode("variations"))
    )


def make_failure_table(cases: list[BenchmarkCase]) -> str:
    """Omits fit timeouts, which the other tables already show."""
    rows = (
        [case.name, label, case.get_failure(label).replace("|", "/")]
        for case in cases
        for label in case.runs
        if case.get_failure(label) and case.get_lower_bound(label, "fit") is None
    )
    return format_markdown_table(
        "Skipped and failed runs", "", ["Dataset", "Library", "Reason"], rows
    )


def make_sections(results: Results) -> Iterator[str]:
    yield from make_preamble(results, "race")
    for mode, title in MODE_TITLES.items():
        if cases := results.get_cases_by_mode(mode):
            yield make_speed_table(cases, f"{title}: speed", [FIT_COMPARISON])
            yield make_resource_table(cases, title)
    yield make_accuracy_table(results.get_cases_by_mode("suite"))
    for baseline in SUBSAMPLING_BASELINES:
        yield make_equal_error_table(results.get_cases_by_mode("equal-error"), baseline)
    exact_comparisons = {
        "Forest": ("scikit-learn", "weald-exact"),
        "One tree": ("scikit-learn-tree", "weald-tree"),
        "One tree, on one thread": ("scikit-learn-tree", "weald-tree-serial"),
    }
    yield make_comparison_table(
        "Exact splits: speedup over scikit-learn",
        results.get_cases_by_mode("exact"),
        exact_comparisons,
    )
    scaling_comparisons = {
        "Forest": ("weald-serial", "weald"),
        "One tree": ("weald-tree-serial", "weald-tree"),
    }
    title = f"Thread scaling: fit time on 1 thread divided by that on {results.thread_count}"
    yield make_comparison_table(title, results.get_cases_by_mode("threads"), scaling_comparisons)
    yield make_binding_table(results.get_cases_by_mode("binding"))
    yield make_variation_table(results)
    for mode, title in MODE_TITLES.items():
        yield from make_metric_tables(
            results.get_cases_by_mode(mode), title, ["weald", *BASELINES], METRIC_TITLES
        )
    yield make_failure_table(results.cases)


def render_markdown(results: Results) -> str:
    return "\n\n".join(filter(None, make_sections(results))) + "\n"

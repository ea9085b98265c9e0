"""Runs each feature at 1x and 10x input size, and fails if time or memory grows over 15x."""

import argparse
import os
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from executables import WEALD_EXECUTABLE
from growth_cases import FEATURES, Feature
from growth_ratio import MAX_RATIO, SCALE_FACTOR, Growth, Ratio, compute_growth
from growth_workload import DIMENSIONS, STARTUP_SIZE, Workload
from process_usage import Usage
from report.cells import EMPTY_CELL, format_markdown_table

MAX_ROUND_COUNT = 3


def get_minimum_usage(runs: tuple[Usage, ...]) -> Usage:
    """Returns the minimum of each field over `runs`, since machine load only increases a cost."""
    return Usage(*map(min, zip(*runs, strict=True)))


def format_usage(usage: Usage) -> str:
    return f"{usage.cpu_seconds:.3f} s, {usage.peak_bytes / 2**20:.1f} MiB"


def measure_growth(feature: Feature, workloads: list[Workload]) -> tuple[Growth, list[Usage]]:
    """Measures the start-up, 1x and 10x `workloads`, repeatedly if the time ratio is too high."""
    usages_by_round: list[list[Usage]] = []
    while True:
        usages_by_round.append([*map(feature.measure_usage, workloads)])
        usages = [*map(get_minimum_usage, zip(*usages_by_round, strict=True))]
        growth = compute_growth(*usages)
        # A ratio over 2 * MAX_RATIO is not measurement noise, so it needs no repeat.
        if (
            len(usages_by_round) == MAX_ROUND_COUNT
            or not MAX_RATIO < growth.time.value < 2 * MAX_RATIO
        ):
            return growth, usages


def format_ratio(ratio: Ratio) -> str:
    prefix = "≥" if ratio.is_lower_bound else ""
    # One decimal place distinguishes 15.2, which fails, from 14.8.
    return f"**{prefix}{ratio.value:.1f}**" if ratio.exceeds_limit else f"{prefix}{ratio.value:.0f}"


def format_growth(growth: Growth | None) -> str:
    return " / ".join(map(format_ratio, growth)) if growth else EMPTY_CELL


def format_growth_table(results: dict[str, dict[str, Growth]]) -> str:
    dimensions = [name for name in DIMENSIONS if any(name in row for row in results.values())]
    return format_markdown_table(
        f"Growth at {SCALE_FACTOR}x the input",
        f"Ratios of CPU time / peak memory, net of start-up; bold is over {MAX_RATIO}. "
        "≥ marks a cost at 1x that is too small to measure.",
        ["Feature", *dimensions],
        (
            [name, *(format_growth(row.get(dimension)) for dimension in dimensions)]
            for name, row in results.items()
        ),
    )


def select_cases(patterns: list[str]) -> list[tuple[Feature, str]]:
    """Returns the cases that match `patterns`. Raises ValueError if a pattern matches none."""
    cases = {
        f"{feature.name}/{dimension}": (feature, dimension)
        for feature in FEATURES
        for dimension in feature.dimensions
    }
    selected_names = set()
    for pattern in patterns:
        full_pattern = pattern if "/" in pattern else f"{pattern}/*"
        matching_names = [name for name in cases if fnmatch(name, full_pattern)]
        if not matching_names:
            raise ValueError(f"--cases: '{pattern}' matches no FEATURE/DIMENSION")
        selected_names.update(matching_names)
    return [case for name, case in cases.items() if name in selected_names]


def run_cases(
    cases: list[tuple[Feature, str]], executable_path: Path, directory: Path
) -> dict[str, dict[str, Growth]]:
    results: dict[str, dict[str, Growth]] = {}
    for feature, dimension in cases:
        sizes = [STARTUP_SIZE, *map(DIMENSIONS[dimension].scale_size, (1, SCALE_FACTOR))]
        workloads = [Workload(size, directory, executable_path) for size in sizes]
        growth, usages = measure_growth(feature, workloads)
        results.setdefault(feature.name, {})[dimension] = growth
        formatted_usages = "; ".join(map(format_usage, usages))
        print(
            f"{feature.name}/{dimension}: {format_growth(growth)} ({formatted_usages})",
            file=sys.stderr,
        )
    return results


def main() -> int:
    feature_names = ", ".join(dict.fromkeys(feature.name for feature in FEATURES))
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"Features: {feature_names}. Dimensions: {', '.join(DIMENSIONS)}.",
    )
    parser.add_argument(
        "--command",
        type=Path,
        default=WEALD_EXECUTABLE,
        help="path of the weald command (default: that of build/release)",
    )
    parser.add_argument(
        "--cases",
        nargs="+",
        default=["*"],
        metavar="FEATURE[/DIMENSION]",
        help="glob patterns, such as 'train-*' or '*/classes' (default: all)",
    )
    arguments = parser.parse_args()
    try:
        cases = select_cases(arguments.cases)
    except ValueError as error:
        parser.error(str(error))
    # Sets the default thread count of the command and of the Python package.
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as directory:
        results = run_cases(cases, arguments.command, Path(directory))
    print(format_growth_table(results))
    return int(any(growth.exceeds_limit for row in results.values() for growth in row.values()))


if __name__ == "__main__":
    sys.exit(main())

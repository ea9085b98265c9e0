"""The command-line options of run_benchmarks.py."""

import argparse
import os
from pathlib import Path

from engines import BASELINES
from modes import DATASET_MODES
from shapes import SHAPES
from variations import VARIATIONS

DEFAULT_MODES = ["suite", "equal-error"]


def parse_positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, got {text}")
    return int(text)


def parse_positive_float(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"must be greater than 0, got {text}")
    return float(text)


def add_data_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIRECTORY", help="a directory of CSV files")


def add_dataset_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    parser.add_argument(
        "--sets",
        dest="dataset_names",
        nargs="+",
        metavar="NAME[:TARGET]",
        help="benchmark only these datasets; a custom file's target defaults to its last column",
    )


def add_selection_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_arguments(parser)
    add_argument = parser.add_argument_group("benchmark selection").add_argument
    add_argument(
        "--peers",
        dest="baselines",
        nargs="*",
        choices=BASELINES,
        help="benchmark only these baselines",
    )
    add_argument(
        "--modes",
        nargs="+",
        choices=list(DATASET_MODES),
        help=f"what to measure on the datasets (default: {' '.join(DEFAULT_MODES)})",
    )
    add_argument(
        "--shapes", nargs="*", choices=list(SHAPES), help="benchmark these shapes of data, or all"
    )
    add_argument(
        "--variations",
        nargs="*",
        choices=list(VARIATIONS),
        help="benchmark these options, or all, against scikit-learn on the datasets",
    )
    add_argument("--runner", type=Path, help="weald_suite_runner, for the mode `binding`")


def add_threads_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads",
        dest="thread_count",
        type=parse_positive_int,
        default=len(os.sched_getaffinity(0)),
        help="default: all",
    )


def add_limit_arguments(parser: argparse.ArgumentParser) -> None:
    add_threads_argument(parser)
    add_argument = parser.add_argument_group("repeats and timeouts").add_argument
    add_argument(
        "--seeds",
        dest="seed_count",
        type=parse_positive_int,
        default=5,
        help="number of seeds for the accuracy check (default: %(default)s)",
    )
    add_argument(
        "--repeats",
        dest="repeat_count",
        type=parse_positive_int,
        default=3,
        help="runs of Weald and of the baselines near the fastest (default: %(default)s)",
    )
    add_argument(
        "--patience",
        dest="timeout_factor",
        type=parse_positive_float,
        default=3,
        help="fit timeout, as a multiple of the fastest baseline's fit time (default: %(default)s)",
    )
    add_argument(
        "--time-limit",
        dest="timeout_seconds",
        type=parse_positive_float,
        default=90,
        metavar="SECONDS",
        help="timeout for each stage of a baseline (default: %(default)s)",
    )
    add_argument(
        "--finish",
        dest="no_timeout_libraries",
        nargs="+",
        choices=BASELINES,
        default=[],
        help="run these baselines without a timeout",
    )
    add_argument(
        "--reuse", type=Path, metavar="JSON", help="take the baselines' runs from previous results"
    )
    add_argument(
        "--reference-errors",
        type=Path,
        metavar="JSON",
        help="take scikit-learn's errors from previous results, so that it runs only once",
    )


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Benchmarks Weald against other forest libraries.")
    add_selection_arguments(parser)
    add_limit_arguments(parser)
    add_argument = parser.add_argument_group("output").add_argument
    add_argument(
        "--output",
        type=Path,
        default=Path("build/race"),
        metavar="STEM",
        help="write STEM.json, STEM.md and STEM.svg (default: %(default)s)",
    )
    add_argument(
        "--report-only", type=Path, metavar="JSON", help="only regenerate the tables and the chart"
    )
    add_argument(
        "--export",
        type=Path,
        metavar="DIRECTORY",
        help="only write the problems here, and print the C++ runner's command for each",
    )
    return parser

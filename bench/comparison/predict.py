"""Benchmarks prediction and SHAP values against other predictors.

Most baselines import one scikit-learn forest. Weald predicts with its own forest, and also imports
that one. The baselines' models are cached, so only the first run trains and compiles them.
"""

import argparse
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import datasets
from engines import PREDICTION_BASELINES, WEALD_PREDICTORS
from options import add_threads_argument, parse_positive_float, parse_positive_int
from predict_cases import SHALLOW_PROBLEMS, SPARSE_PROBLEMS
from predict_runner import TIMING_COMMANDS, PredictionRunner, select_near_fastest
from predict_shap import make_shap_problem, run_shap_case
from problem import Problem
from report.chart import render_chart
from report.prediction_tables import (
    BATCH,
    OTHER_PREDICTORS,
    ROW,
    SECTIONS,
    render_prediction_markdown,
)
from results import BenchmarkCase, Results
from run_benchmarks import Loaders, exit_with_report, make_case, make_results, write_report
from shapes import SHAPES

GENERATED_LOADERS = {"shallow": SHALLOW_PROBLEMS, "sparse": SPARSE_PROBLEMS, "shapes": SHAPES}
DEFAULT_MODES = ["suite", "shallow", "sparse", "shap"]
SHAP_DATASETS = ["letter", "california", "covertype", "nfl"]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add_argument = parser.add_argument
    add_argument("--data", type=Path, help="a directory of CSV files, as for ./run race")
    add_argument(
        "--modes",
        nargs="+",
        choices=[*DEFAULT_MODES, "shapes"],
        default=DEFAULT_MODES,
        help=f"default: {' '.join(DEFAULT_MODES)}",
    )
    add_argument(
        "--sets",
        dest="dataset_names",
        nargs="+",
        metavar="NAME[:TARGET]",
        help="only these datasets, such as letter, shallow-6 or sparse-20k",
    )
    add_argument(
        "--peers",
        dest="baselines",
        nargs="*",
        choices=OTHER_PREDICTORS,
        default=PREDICTION_BASELINES,
        help=f"default: {' '.join(PREDICTION_BASELINES)}",
    )
    add_argument(
        "--fastest-from",
        type=Path,
        metavar="JSON",
        help="on each dataset, time only the baselines that were near the fastest in these results",
    )
    add_threads_argument(parser)
    add_argument(
        "--repeats",
        dest="repeat_count",
        type=parse_positive_int,
        default=5,
        help="timings of Weald and of the baselines near the fastest (default: %(default)s)",
    )
    add_argument(
        "--time-limit",
        dest="timeout_seconds",
        type=parse_positive_float,
        default=240,
        metavar="SECONDS",
        help="timeout for converting, compiling or training a model (default: %(default)s)",
    )
    add_argument(
        "--work-directory",
        type=Path,
        default=Path("build/race-predict-models"),
        metavar="DIRECTORY",
        help="the cache of models (default: %(default)s)",
    )
    add_argument(
        "--output",
        type=Path,
        default=Path("build/race-predict"),
        metavar="STEM",
        help="write STEM.json, STEM.md and STEM.svg (default: %(default)s)",
    )
    return parser


def select_mode_loaders(mode: str, arguments: argparse.Namespace) -> Loaders:
    names = arguments.dataset_names
    if mode in GENERATED_LOADERS:
        loaders = GENERATED_LOADERS[mode]
        return {name: loaders[name] for name in names or loaders if name in loaders}
    if names:
        generated_names = {name for loaders in GENERATED_LOADERS.values() for name in loaders}
        requests = [name for name in names if name not in generated_names]
        return datasets.select_loaders(requests, arguments.data) if requests else {}
    loaders = datasets.select_loaders(None, arguments.data)
    if mode == "suite":
        return loaders
    return {name: loaders[name] for name in SHAP_DATASETS if name in loaders} or {
        "tails": loaders["tails"]
    }


def list_cases(arguments: argparse.Namespace) -> Iterator[tuple[BenchmarkCase, Problem]]:
    for mode in arguments.modes:
        for name, load_problem in select_mode_loaders(mode, arguments).items():
            problem = make_shap_problem(load_problem()) if mode == "shap" else load_problem()
            yield make_case(name, problem, [mode]), problem


def select_baselines(
    case: BenchmarkCase, baselines: list[str], previous: Results | None
) -> list[str]:
    if previous is None or (previous_case := previous.find_matching_case(case)) is None:
        return baselines
    fastest_labels = {
        label for metric in TIMING_COMMANDS for label in select_near_fastest(previous_case, metric)
    }
    # A section that compares with one named baseline needs it whatever its speed.
    _, comparisons = SECTIONS[case.modes[0]]
    fastest_labels.update(entry.baselines[0] for entry in comparisons if len(entry.baselines) == 1)
    return [label for label in baselines if label in fastest_labels]


def make_cache_directory(work_directory: Path, results: Results) -> Path:
    """Returns a directory that is specific to the thread count and the baselines' versions."""
    versions = {
        name: version
        for name, version in results.versions.items()
        if name not in ("weald", "checkout")
    }
    checksum = zlib.crc32(repr((results.thread_count, versions)).encode())
    cache_directory = work_directory.resolve() / f"{checksum:08x}"
    cache_directory.mkdir(parents=True, exist_ok=True)
    return cache_directory


def run_benchmarks(arguments: argparse.Namespace) -> Results:
    results = make_results(arguments)
    previous = Results.load(arguments.fastest_from) if arguments.fastest_from else None
    if previous:
        if arguments.fastest_from.resolve() == Path(f"{arguments.output}.json").resolve():
            raise ValueError("this benchmark would overwrite --fastest-from; pass another --output")
        results.caveats.append(f"Only the baselines that were near the fastest on {previous.date}.")
    cache_directory = make_cache_directory(arguments.work_directory, results)
    with closing(
        PredictionRunner(cache_directory, arguments.thread_count, arguments.timeout_seconds)
    ) as runner:
        for case, problem in list_cases(arguments):
            if case.modes == ["shap"]:
                run_shap_case(case, problem, arguments.repeat_count)
            else:
                baselines = select_baselines(case, arguments.baselines, previous)
                runner.run_case(case, problem, baselines, arguments.repeat_count)
            results.cases.append(case)
            # Preserves partial results on interruption.
            markdown, svg = render_prediction_markdown(results), render_chart(results, [BATCH, ROW])
            write_report(results, markdown, svg, arguments.output)
    return results


def list_failures(case: BenchmarkCase) -> Iterator[str]:
    for label in WEALD_PREDICTORS:
        if failure := case.get_failure(label):
            yield f"{case.name}: {label} failed: {failure}"
        if mismatch_count := case.get_metric(label, "mismatches"):
            yield f"{case.name}: {label} differs from scikit-learn on {mismatch_count} rows."


def main() -> None:
    parser = make_parser()
    try:
        results = run_benchmarks(parser.parse_args())
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    exit_with_report(results, render_prediction_markdown(results), list_failures)


if __name__ == "__main__":
    main()

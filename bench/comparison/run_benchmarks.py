"""Benchmarks Weald against other forest libraries, and checks its error against scikit-learn's."""

import argparse
import importlib.util
import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import datasets
import machine
from benchmark_runner import BenchmarkRunner, RunnerConfig
from cpp_runner import make_runner_command
from engines import BASELINES
from job import Job, LibraryConfig
from modes import DATASET_MODES, MODES
from options import DEFAULT_MODES, make_parser
from problem import Problem
from report.chart import render_chart
from report.library_tables import FIT_COMPARISON
from report.tables import render_markdown
from results import BenchmarkCase, Results
from shapes import SHAPES
from variations import VARIATIONS

Loaders = dict[str, Callable[[], Problem]]


def resolve_selection(names: list[str] | None, all_names: list[str]) -> list[str]:
    """Returns `names`, or `all_names` if the option was given without values."""
    return [] if names is None else names or all_names


def list_benchmark_cases(
    arguments: argparse.Namespace, loaders: Loaders
) -> Iterator[tuple[str, Problem, list[str]]]:
    """Yields the name, the problem and the modes of each benchmark case."""
    shapes = resolve_selection(arguments.shapes, list(SHAPES))
    variations = resolve_selection(arguments.variations, list(VARIATIONS))
    requested_modes = arguments.modes or ([] if shapes or variations else DEFAULT_MODES)
    modes = [mode for mode in DATASET_MODES if mode in requested_modes] + (
        ["plain"] if variations else []
    )
    for name, load_problem in loaders.items() if modes else []:
        problem = load_problem()
        yield name, problem, modes
        for variation in variations:
            if varied_problem := VARIATIONS[variation](problem):
                yield f"{name}/{variation}", varied_problem, ["variations"]
    for shape in shapes:
        yield shape, SHAPES[shape](), ["shapes"]


def make_case(name: str, problem: Problem, modes: list[str]) -> BenchmarkCase:
    counts = problem.row_count, problem.column_count, len(problem.y_test), problem.tree_count
    return BenchmarkCase(name, modes, *counts, problem.regression, problem.compute_fingerprint())


def format_options(arguments: argparse.Namespace) -> str:
    """Returns the options after `./run race`, without paths, because results are published."""
    placeholders = {
        path: key.upper() for key, path in vars(arguments).items() if isinstance(path, Path)
    }
    tokens = [token for argument in sys.argv[1:] for token in argument.split("=", 1)]
    option_text = " ".join(placeholders.get(Path(token), token) for token in tokens)
    return option_text.removeprefix("--runner RUNNER").strip()


def make_results(arguments: argparse.Namespace) -> Results:
    date = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    options = format_options(arguments)
    return Results(
        date, options, arguments.thread_count, machine.get_hardware(), machine.get_versions()
    )


def load_previous_results(arguments: argparse.Namespace, results: Results) -> Results | None:
    """Loads the --reuse or --reference-errors file, and records that in `results.caveats`."""
    previous_path = arguments.reuse or arguments.reference_errors
    if previous_path and previous_path.resolve() == Path(f"{arguments.output}.json").resolve():
        raise ValueError(
            f"this benchmark would overwrite {previous_path}; pass a different --output"
        )
    if arguments.reuse:
        previous = Results.load(arguments.reuse)
        if (previous.hardware, previous.thread_count) != (results.hardware, results.thread_count):
            raise ValueError("--reuse requires results from the same hardware and threads")
        results.versions |= {
            name: version
            for name, version in previous.versions.items()
            if name not in ("weald", "checkout")
        }
        caveat = (
            f"Combined runs: the baselines' results come from the benchmark of {previous.date}."
        )
        results.caveats += [caveat, *previous.caveats]
        return previous
    if arguments.reference_errors:
        previous = Results.load(arguments.reference_errors)
        if previous.versions["scikit-learn"] != results.versions["scikit-learn"]:
            raise ValueError("--reference-errors requires the same scikit-learn version")
        caveat = f"scikit-learn's reference errors come from the benchmark of {previous.date}."
        results.caveats.append(caveat)
        return previous
    return None


def copy_previous_results(
    case: BenchmarkCase, previous: Results | None, *, with_runs: bool
) -> None:
    if previous is None:
        return
    previous_case = previous.find_matching_case(case)
    if previous_case is None:
        print(f"{case.name}: no previous results; running the baselines", file=sys.stderr)
        return
    case.previous_errors = previous_case.get_reference_errors()
    if with_runs:
        case.runs = {
            label: runs
            for label, runs in previous_case.runs.items()
            if not label.startswith("weald")
        }


def make_runner_config(arguments: argparse.Namespace, previous: Results | None) -> RunnerConfig:
    baselines = arguments.baselines
    if baselines is None and arguments.reuse and previous:
        benchmarked_labels = {label for case in previous.cases for label in case.runs}
        baselines = [
            baseline
            for baseline in BASELINES
            if any(label.startswith(baseline) for label in benchmarked_labels)
        ]
    limits = (
        arguments.seed_count,
        arguments.repeat_count,
        arguments.timeout_factor,
        arguments.timeout_seconds,
    )
    baselines = BASELINES if baselines is None else baselines
    return RunnerConfig(
        baselines, arguments.thread_count, *limits, arguments.no_timeout_libraries, arguments.runner
    )


def write_report(results: Results, markdown: str, svg: str, path_stem: Path) -> None:
    path_stem.parent.mkdir(parents=True, exist_ok=True)
    results.save(Path(f"{path_stem}.json"))
    Path(f"{path_stem}.md").write_text(markdown)
    if svg:
        Path(f"{path_stem}.svg").write_text(svg)


def write_results(results: Results, path_stem: Path) -> None:
    svg = render_chart(results, [FIT_COMPARISON])
    write_report(results, render_markdown(results), svg, path_stem)


def export_problems(arguments: argparse.Namespace, loaders: Loaders) -> None:
    runner_path = arguments.runner or Path("weald_suite_runner")
    for name, problem, modes in list_benchmark_cases(arguments, loaders):
        if not problem.is_sparse and modes != ["variations"]:
            directory = arguments.export / name
            problem.save(directory)
            job = Job(
                LibraryConfig("weald-c++", "c++", arguments.thread_count), str(directory), 0, False
            )
            print(shlex.join(make_runner_command(runner_path, job, problem)))


def run_benchmarks(arguments: argparse.Namespace, loaders: Loaders) -> Results:
    if not importlib.util.find_spec("weald"):
        raise ValueError("the weald package is not installed")
    if "binding" in (arguments.modes or []) and not arguments.runner:
        raise ValueError("the mode `binding` needs --runner")
    if arguments.thread_count > len(os.sched_getaffinity(0)):
        raise ValueError("--threads exceeds the number of usable CPUs")
    results = make_results(arguments)
    previous = load_previous_results(arguments, results)
    config = make_runner_config(arguments, previous)
    for name, problem, modes in list_benchmark_cases(arguments, loaders):
        case = make_case(name, problem, modes)
        copy_previous_results(case, previous, with_runs=bool(arguments.reuse))
        with (
            tempfile.TemporaryDirectory(prefix="weald-benchmark-") as directory,
            closing(BenchmarkRunner(case, problem, Path(directory), config)) as runner,
        ):
            for mode in modes:
                MODES[mode](runner)
        results.cases.append(case)
        write_results(results, arguments.output)  # Preserves partial results on interruption.
    return results


def list_failures(case: BenchmarkCase) -> Iterator[str]:
    if case.meets_accuracy_threshold() is False:
        yield f"{case.name}: Weald's error exceeds the accuracy threshold."
    for label in case.runs:
        if label.startswith("weald") and case.get_failure(label):
            yield f"{case.name}: {label} failed: {case.get_failure(label)}"


def exit_with_report(
    results: Results, markdown: str, list_case_failures: Callable[[BenchmarkCase], Iterator[str]]
) -> None:
    """Prints `markdown`. The exit status is 1 if any case has failures."""
    print(markdown, end="")
    failures = [failure for case in results.cases for failure in list_case_failures(case)]
    sys.exit("\n".join(failures) or 0)


def main() -> None:
    parser = make_parser()
    arguments = parser.parse_args()
    try:
        if arguments.report_only:
            results = Results.load(arguments.report_only)
            write_results(results, arguments.output)
        elif arguments.export:
            export_problems(
                arguments, datasets.select_loaders(arguments.dataset_names, arguments.data)
            )
            return
        else:
            results = run_benchmarks(
                arguments, datasets.select_loaders(arguments.dataset_names, arguments.data)
            )
    except (OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    exit_with_report(results, render_markdown(results), list_failures)


if __name__ == "__main__":
    main()

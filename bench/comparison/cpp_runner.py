"""Fits a saved problem through the C++ API, to measure the overhead of the Python package."""

import json
import subprocess
from pathlib import Path

from job import Job
from problem import Problem
from results import Run


def make_runner_command(runner_path: Path, job: Job, problem: Problem) -> list[str]:
    options = {
        "trees": problem.tree_count,
        "seed": job.seed,
        "threads": job.library_config.thread_count,
    }
    option_arguments = [
        f"{key}={value}" for key, value in (options | problem.resolve_options()).items()
    ]
    return [
        str(runner_path),
        job.directory,
        problem.task,
        str(problem.column_count),
        *option_arguments,
    ]


def run_cpp(runner_path: Path, job: Job, problem: Problem) -> Run:
    return Run(
        job.seed,
        json.loads(subprocess.check_output(make_runner_command(runner_path, job, problem))),
    )

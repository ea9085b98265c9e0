"""Measures one library on one problem, in a process of its own; see supervisor.py."""

import ctypes
import gc
import json
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from engines import PYTHON_ENGINES
from engines.base import Engine, UnsupportedError
from job import REPORT_PREFIX, Job
from problem import Problem, split_train_test

# An operation is repeated until its total time reaches this value, and the median is reported.
MIN_MEASUREMENT_SECONDS = 0.15


def send_report(stage: str, **metrics: float | str) -> None:
    print(f"\n{REPORT_PREFIX}{json.dumps({'stage': stage, **metrics})}", flush=True)


def report_and_wait(stage: str, **metrics: float) -> None:
    """Sends the metrics so far and the next `stage`, then blocks until the supervisor replies."""
    send_report(stage, **metrics)
    sys.stdin.readline()


def time_call(function: Callable[[], Any]) -> tuple[Any, float]:
    start_time = time.perf_counter()
    result = function()
    return result, time.perf_counter() - start_time


def measure_median_seconds(function: Callable[[], Any], first_seconds: float) -> float:
    times, total_seconds = [first_seconds], first_seconds
    while total_seconds < MIN_MEASUREMENT_SECONDS:
        times.append(time_call(function)[1])
        total_seconds += times[-1]
    return median(times)


def force_initialization(engine: Engine, model: Any) -> Any:
    if engine.builds_lazily:
        engine.predict(model, engine.problem.x_test[:1])
    return model


def warm_up(job: Job, regression: bool) -> None:
    """Runs a small untimed fit to load the library's code and start its threads."""
    x = np.random.default_rng(0).random((80, 4))
    small_problem = split_train_test(x, x[:, 0] > 0.5, 64, regression=regression, tree_count=2)
    engine = PYTHON_ENGINES[job.library_config.engine](
        small_problem, job.seed, job.library_config.thread_count
    )
    engine.predict(engine.fit(), small_problem.x_test)


def release_memory() -> None:
    """Returns freed pages to the OS, since their reuse would lower a fit's measured peak memory."""
    gc.collect()
    getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)(0)


def measure_fit(engine: Engine) -> Any:
    def fit() -> Any:
        return force_initialization(engine, engine.fit())

    release_memory()
    report_and_wait("fit")
    model, first_seconds = time_call(fit)
    report_and_wait("refit", fit=first_seconds)
    report_and_wait("predict", fit=measure_median_seconds(fit, first_seconds))
    return model


def measure_load(engine: Engine, path: Path) -> None:
    """Loads `path` from the page cache, and reports the time and the file size."""

    def load() -> Any:
        return force_initialization(engine, engine.load(path))

    first_seconds = time_call(load)[1]
    model_bytes = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    report_and_wait("finish", size=model_bytes, load=measure_median_seconds(load, first_seconds))


def run_job(job: Job) -> None:
    library_config, directory = job.library_config, Path(job.directory)
    problem = Problem.load(directory)
    problem = replace(problem, options=problem.options | library_config.options)
    problem = replace(problem, **library_config.problem_overrides)
    engine = PYTHON_ENGINES[library_config.engine](problem, job.seed, library_config.thread_count)
    model_path = directory / f"{library_config.label}.model"
    warm_up(job, problem.regression)
    model = measure_fit(engine)
    predictions = engine.predict(model, problem.x_test)
    np.asarray(predictions, dtype=np.float64).T.tofile(directory / "predictions")
    report_and_wait("load")
    if job.measures_all_stages:
        engine.save(model, model_path)
        del model
        measure_load(engine, model_path)


def serve_jobs() -> None:
    """Reads one JSON job per line from standard input, and runs it."""
    while line := sys.stdin.readline():
        failure = ""
        try:
            run_job(Job.from_json(line))
        except UnsupportedError as error:
            failure = str(error)
        except ModuleNotFoundError as error:
            failure = f"{error.name} is not installed"
        release_memory()
        send_report("end", failure=failure)


if __name__ == "__main__":
    serve_jobs()

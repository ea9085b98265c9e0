"""Runs the predictors on a problem: builds or reuses their models, and interleaves their timings.

Each predictor has one worker process for all problems. An idle worker is suspended, because the
thread pools of some libraries spin after a call.
"""

import json
import math
import signal
import sys
import threading
import time
from pathlib import Path

from engines import PREDICTORS, WEALD_PREDICTORS
from engines.base import Importer
from problem import Problem
from results import BenchmarkCase, Run
from supervisor import SCRIPT_DIRECTORY, Worker

TIMING_COMMANDS = {"predict": "time_batch", "row": "time_row"}
# After the first round, a baseline is timed again only if it is within this factor of the fastest.
REPEAT_THRESHOLD = 2


class PredictorError(Exception):
    """A predictor does not support the problem, or its worker has exited."""


class BuildTimeoutError(PredictorError):
    """The worker was killed at the timeout of a command."""


def get_source(label: str) -> str | None:
    """Returns the label of the predictor whose model `label` imports."""
    engine = PREDICTORS[label]
    return engine.source if issubclass(engine, Importer) else None


def select_near_fastest(case: BenchmarkCase, metric: str) -> list[str]:
    """Returns the baselines whose `metric` is within REPEAT_THRESHOLD of the fastest baseline's."""
    seconds_by_label = {
        label: seconds
        for label in case.runs
        if label not in WEALD_PREDICTORS and (seconds := case.get_metric(label, metric))
    }
    max_seconds = REPEAT_THRESHOLD * min(seconds_by_label.values(), default=0)
    return [label for label, seconds in seconds_by_label.items() if seconds <= max_seconds]


class PredictionRunner:
    def __init__(self, cache_directory: Path, thread_count: int, timeout_seconds: float) -> None:
        self.cache_directory = cache_directory
        self.thread_count, self.timeout_seconds = thread_count, timeout_seconds
        self.workers: dict[str, Worker] = {}

    def close(self) -> None:
        while self.workers:
            self.workers.popitem()[1].close()

    def send_command(
        self, label: str, *command: str | float, timeout_seconds: float = threading.TIMEOUT_MAX
    ) -> dict[str, float]:
        if label not in self.workers:
            self.workers[label] = Worker(
                [sys.executable, str(SCRIPT_DIRECTORY / "predict_worker.py")],
                self.thread_count,
                self.cache_directory / f"{label}.log",
            )
        worker = self.workers[label]
        worker.send_signal(signal.SIGCONT)
        start_time = time.monotonic()
        timer = threading.Timer(timeout_seconds, worker.send_signal, [signal.SIGKILL])
        timer.start()
        try:
            worker.send_line(json.dumps(command))
            report = worker.read_report()
        finally:
            timer.cancel()
            timer.join()
        if not report:
            exit_message = worker.get_exit_message()
            self.workers.pop(label).close()
            if time.monotonic() - start_time >= timeout_seconds:
                raise BuildTimeoutError
            raise PredictorError(exit_message)
        worker.send_signal(signal.SIGSTOP)
        metrics = json.loads(report)
        if "failure" in metrics:
            raise PredictorError(metrics["failure"])
        return {name: value for name, value in metrics.items() if name != "stage"}

    def prepare_model(self, label: str, directory: Path) -> None:
        """Starts a session, and builds the model unless it is cached. Weald's never are."""
        self.send_command(label, "start_session", label, str(directory), self.thread_count)
        if label not in WEALD_PREDICTORS and (directory / f"{label}.model").exists():
            return
        source = get_source(label)
        if source and not (directory / f"{source}.model").exists():
            try:
                self.prepare_model(source, directory)
            except PredictorError as error:
                raise PredictorError(f"needs the model of {source}: {error}") from None
        # Every importer needs scikit-learn's forest, so its fit has no timeout.
        timeout = threading.TIMEOUT_MAX if label == "scikit-learn" else self.timeout_seconds
        timeout_path = directory / f"{label}.timeout"
        expired_timeout = float(timeout_path.read_text()) if timeout_path.exists() else -math.inf
        if timeout > expired_timeout:
            try:
                self.send_command(label, "build_model", timeout, timeout_seconds=timeout)
            except BuildTimeoutError:
                timeout_path.write_text(str(expired_timeout := timeout))
            else:
                return
        raise PredictorError(f"building the model took over {expired_timeout:g} s")

    def load_predictor(self, label: str, directory: Path) -> Run:
        try:
            self.prepare_model(label, directory)
            return Run(0, self.send_command(label, "load_model"))
        except PredictorError as error:
            return Run(0, failure=str(error))

    def time_predictor(self, label: str, metric: str) -> Run:
        try:
            return Run(0, self.send_command(label, TIMING_COMMANDS[metric]))
        except PredictorError as error:
            return Run(0, failure=str(error))

    def run_case(
        self, case: BenchmarkCase, problem: Problem, baselines: list[str], repeat_count: int
    ) -> None:
        directory = self.cache_directory / f"{case.name}-{case.fingerprint}"
        if not (directory / "problem.json").exists():
            problem.save(directory)
        for label in (*WEALD_PREDICTORS, *baselines):
            start_time = time.monotonic()
            case.runs[label] = [self.load_predictor(label, directory)]
            outcome = case.get_failure(label) or f"ready in {time.monotonic() - start_time:.1f} s"
            print(f"{case.name}: {label}: {outcome}", file=sys.stderr)
        for metric in TIMING_COMMANDS:
            timed_baselines = baselines
            for _ in range(repeat_count):
                for label in (*WEALD_PREDICTORS, *timed_baselines):
                    if not case.get_failure(label):
                        case.runs[label].append(self.time_predictor(label, metric))
                timed_baselines = select_near_fastest(case, metric)

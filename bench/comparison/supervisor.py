"""Runs each library in its own process, enforces timeouts, and measures memory.

A worker prints a report between stages and blocks until it reads a line. Memory can therefore be
read externally, in the same way for Python and R, and also when a fit times out.
"""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
from job import REPORT_PREFIX, Job
from problem import Problem
from process_usage import read_memory_field, reset_peak_memory
from results import Run

SCRIPT_DIRECTORY = Path(__file__).resolve().parent


def make_ranger_command(job: Job, problem: Problem) -> list[str]:
    options = problem.resolve_options()
    integer_arguments = [
        *(
            problem.column_count,
            problem.tree_count,
            options["max_features"],
            options["min_samples_leaf"],
        ),
        *(
            options.get("max_depth", 0),
            job.seed,
            job.library_config.thread_count,
            int(job.measures_all_stages),
        ),
    ]
    script_path = SCRIPT_DIRECTORY / "engines" / "ranger.R"
    return ["Rscript", str(script_path), job.directory, problem.task, *map(str, integer_arguments)]


def get_ranger_skip_reason(problem: Problem) -> str:
    """Returns why ranger cannot run, or "". Python workers report their own skip reasons."""
    if problem.is_sparse:
        return "benchmarked on dense input only"
    return "" if shutil.which("Rscript") else "R is not installed"


class Worker:
    """A process pinned to `thread_count` CPUs, however many threads its library starts."""

    def __init__(self, command: list[str], thread_count: int, log_path: Path) -> None:
        cpu_list = ",".join(map(str, sorted(os.sched_getaffinity(0))[:thread_count]))
        thread_variables = dict.fromkeys(
            ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(thread_count)
        )
        with log_path.open("w") as log_file:
            self.process = subprocess.Popen(
                # A process group of its own does not get the signals that end this process.
                ["setpriv", "--pdeathsig", "KILL", "taskset", "--cpu-list", cpu_list, *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log_file,
                env=os.environ | thread_variables,
                text=True,
                errors="replace",
                process_group=0,
            )
        self.log_path = log_path
        self.fit_count = 0

    def send_line(self, line: str = "") -> None:
        print(line, file=self.process.stdin, flush=True)

    def read_report(self) -> str:
        """Returns the next report, or an empty string if the process has exited."""
        lines = (line for line in self.process.stdout or [] if line.startswith(REPORT_PREFIX))
        return next(lines, "").removeprefix(REPORT_PREFIX)

    def get_exit_message(self) -> str:
        exit_status = self.process.wait()
        last_line = " ".join(self.log_path.read_text(errors="replace").strip().splitlines()[-1:])
        return f"exit status {exit_status}: {last_line[:200]}"

    def send_signal(self, signal_number: int) -> None:
        """Signals the worker's process group, which includes any compiler that it has started."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal_number)

    def close(self) -> None:
        with self.process:
            self.send_signal(signal.SIGKILL)


class JobMonitor:
    """Monitors a worker during one job, and populates `run`. Timeouts are in seconds."""

    def __init__(self, worker: Worker, run: Run, fit_timeout: float, stage_timeout: float) -> None:
        self.worker, self.run = worker, run
        self.fit_timeout, self.stage_timeout = fit_timeout, stage_timeout
        self.rss_bytes_before_fit = 0

    def measure_memory_growth(self) -> dict[str, float]:
        """Returns the peak RSS increase, or {} after the first fit, as freed memory is retained."""
        peak_bytes = read_memory_field(self.worker.process.pid, "VmHWM")
        return (
            {"memory": max(0, peak_bytes - self.rss_bytes_before_fit)}
            if self.worker.fit_count == 1
            else {}
        )

    def handle_timeout(self, stage: str, timeout: float) -> None:
        if stage == "fit":
            self.run.lower_bounds = {"fit": timeout, **self.measure_memory_growth()}
        self.run.failure = f"{stage} over {timeout:.3g} s"
        self.worker.process.kill()

    def wait_for_report(self, stage: str) -> str:
        timeout = self.fit_timeout if stage == "fit" else self.stage_timeout
        if math.isinf(timeout):
            return self.worker.read_report()
        timer = threading.Timer(timeout, self.handle_timeout, (stage, timeout))
        timer.start()
        try:
            return self.worker.read_report()
        finally:
            timer.cancel()
            timer.join()

    def wait_for_completion(self) -> None:
        stage = "start"
        while (report := self.wait_for_report(stage)) and not self.run.failure:
            metrics = json.loads(report)
            stage = metrics.pop("stage")
            self.run.failure = metrics.pop("failure", "")
            self.run.metrics |= metrics
            if stage == "end":
                return
            if stage == "fit":
                self.worker.fit_count += 1
                self.rss_bytes_before_fit = reset_peak_memory(self.worker.process.pid)
            elif stage == "refit":
                self.run.metrics |= self.measure_memory_growth()
            self.worker.send_line()
        self.run.failure = self.run.failure or self.worker.get_exit_message()


class Supervisor:
    """Runs jobs on one problem. Worker processes are reused to avoid the startup cost."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.workers: dict[tuple[str, int], Worker] = {}

    def run(self, job: Job, fit_timeout: float = math.inf, stage_timeout: float = math.inf) -> Run:
        engine, thread_count = key = job.library_config.engine, job.library_config.thread_count
        uses_r = engine == "ranger"
        run = Run(job.seed, failure=get_ranger_skip_reason(self.problem) if uses_r else "")
        if run.failure:
            return run
        if key not in self.workers:
            python_command = [sys.executable, str(SCRIPT_DIRECTORY / "worker.py")]
            command = make_ranger_command(job, self.problem) if uses_r else python_command
            self.workers[key] = Worker(
                command, thread_count, Path(job.directory, f"{engine}{thread_count}.log")
            )
        predictions_path = Path(job.directory, "predictions")
        predictions_path.unlink(missing_ok=True)
        if not uses_r:
            self.workers[key].send_line(job.to_json())
        JobMonitor(self.workers[key], run, fit_timeout, stage_timeout).wait_for_completion()
        if uses_r or run.failure:
            self.workers.pop(key).close()
        if predictions_path.exists():
            flat_predictions = np.fromfile(predictions_path)
            predictions = flat_predictions.reshape(self.problem.y_test.T.shape).T
            run.metrics["error"] = self.problem.compute_test_error(predictions)
        return run

    def close(self) -> None:
        while self.workers:
            self.workers.popitem()[1].close()

"""Runs libraries on one problem, and times out baselines that cannot be the fastest."""

import math
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cpp_runner import run_cpp
from engines import BASELINES
from job import Job, LibraryConfig
from problem import Problem
from results import BenchmarkCase, Run
from supervisor import Supervisor

# Lower bound on the fit timeout, so that every baseline finishes its fit on small datasets.
MIN_FIT_TIMEOUT_SECONDS = 4.0


@dataclass(frozen=True)
class RunnerConfig:
    """The command-line options; see `run_benchmarks.py --help`."""

    baselines: list[str]
    thread_count: int
    seed_count: int
    repeat_count: int
    timeout_factor: float
    timeout_seconds: float
    no_timeout_libraries: list[str]
    runner_path: Path | None


class BenchmarkRunner:
    def __init__(
        self, case: BenchmarkCase, problem: Problem, directory: Path, config: RunnerConfig
    ) -> None:
        self.case, self.problem, self.directory, self.config = case, problem, directory, config
        # Existing runs come from previous results (--reuse), and are not extended.
        self.reused_labels = set(case.runs)
        self.supervisor = Supervisor(problem)
        problem.save(directory)

    def close(self) -> None:
        self.supervisor.close()

    def make_library_config(
        self, label: str, engine: str = "", thread_count: int = 0, **settings: Any
    ) -> LibraryConfig:
        return LibraryConfig(
            label, engine or label, thread_count or self.config.thread_count, **settings
        )

    def make_job(
        self, library_config: LibraryConfig, seed: int, measures_all_stages: bool = False
    ) -> Job:
        return Job(library_config, str(self.directory), seed, measures_all_stages)

    def get_fit_timeout(self) -> float:
        fastest_fit = self.case.find_best(BASELINES, "fit")
        relative_timeout = self.config.timeout_factor * fastest_fit[0] if fastest_fit else math.inf
        return min(self.config.timeout_seconds, max(MIN_FIT_TIMEOUT_SECONDS, relative_timeout))

    def run_once(
        self,
        library_config: LibraryConfig,
        seed: int,
        *,
        measures_all_stages: bool = False,
        use_timeout: bool = False,
    ) -> None:
        """Runs `seed`, unless `library_config` has already run it or has failed to fit."""
        runs = self.case.runs.setdefault(library_config.label, [])
        should_skip = any(run.seed == seed or "fit" not in run.metrics for run in runs)
        if should_skip or library_config.label in self.reused_labels:
            return
        job = self.make_job(library_config, seed, measures_all_stages)
        if library_config.engine == "c++" and self.config.runner_path:
            runs.append(run_cpp(self.config.runner_path, job, self.problem))
        elif use_timeout and library_config.label not in self.config.no_timeout_libraries:
            runs.append(
                self.supervisor.run(job, self.get_fit_timeout(), self.config.timeout_seconds)
            )
        else:
            runs.append(self.supervisor.run(job))
        self.discard_model(library_config)
        self.log_run(library_config, runs[-1])

    def run_interleaved(self, library_configs: list[LibraryConfig], repeat_count: int) -> None:
        """Interleaves the libraries, so that variations in machine load affect all equally."""
        for seed in range(repeat_count):
            for library_config in library_configs:
                self.run_once(library_config, seed)

    def discard_model(self, library_config: LibraryConfig) -> None:
        model_path = self.directory / f"{library_config.label}.model"
        if model_path.is_dir():
            shutil.rmtree(model_path)
        else:
            model_path.unlink(missing_ok=True)

    def log_run(self, library_config: LibraryConfig, run: Run) -> None:
        metric_names = [name for name in ("fit", "error") if name in run.metrics]
        formatted_metrics = [f"{name} {run.metrics[name]:.4g}" for name in metric_names]
        outcome = ", ".join(filter(None, [*formatted_metrics, run.failure]))
        print(
            f"{self.case.name}: {library_config.label}, seed {run.seed}: {outcome}", file=sys.stderr
        )

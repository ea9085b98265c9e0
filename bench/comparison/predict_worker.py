"""Builds, loads and times one predictor, in a process of its own; see predict_runner.py."""

import json
import shutil
import sys
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from engines import PREDICTORS
from engines.base import Importer, UnsupportedError
from problem import Problem
from worker import measure_median_seconds, release_memory, send_report, time_call

# Single-row timing cycles through this many rows, so that their decision paths do not stay in
# the CPU cache or the branch predictor.
MAX_SINGLE_ROWS = 5_000


class Session:
    """One predictor on one problem. Each method is a command, and returns its metrics."""

    def __init__(self, label: str, directory: str, thread_count: int) -> None:
        self.directory = Path(directory)
        self.label = label
        self.problem = Problem.load(self.directory)
        self.engine = PREDICTORS[label](self.problem, 0, thread_count)
        self.model_path = self.directory / f"{label}.model"

    def build_model(self, timeout_seconds: float) -> dict[str, float]:
        """Publishes the model by renaming it, so that an interrupted build is never loaded."""
        temporary_directory = self.directory / "incomplete"
        shutil.rmtree(temporary_directory, ignore_errors=True)
        temporary_directory.mkdir()
        path = temporary_directory / self.model_path.name
        if isinstance(self.engine, Importer):
            source_path = self.directory / f"{self.engine.source}.model"
            self.engine.convert_model(source_path, path, timeout_seconds)
        else:
            model = self.engine.fit()
            self.engine.save(model, path)
            if self.label == "scikit-learn":
                predict_scores = model.predict if self.problem.regression else model.predict_proba
                np.save(self.directory / "reference.npy", predict_scores(self.problem.x_test))
        path.replace(self.model_path)
        return {}

    def load_model(self) -> dict[str, float]:
        """Also checks the predictions, which warms up the model."""
        release_memory()
        x = self.problem.x_test
        self.model = self.engine.load(self.model_path)
        self.predict_row = self.engine.make_row_predictor(self.model)
        self.rows = cycle([x[i : i + 1] for i in range(min(x.shape[0], MAX_SINGLE_ROWS))])
        self.predict_row(next(self.rows))
        predictions = np.ravel(self.engine.predict(self.model, x))
        metrics = {"error": self.problem.compute_test_error(predictions)}
        if isinstance(self.engine, Importer):
            reference = np.load(self.directory / "reference.npy")
            metrics["mismatches"] = count_mismatches(predictions, reference)
        return metrics

    def time_batch(self) -> dict[str, float]:
        return {"predict": measure_call(self.engine.predict, self.model, self.problem.x_test)}

    def time_row(self) -> dict[str, float]:
        return {"row": measure_call(lambda: self.predict_row(next(self.rows)))}


def measure_call(function: Any, *arguments: Any) -> float:
    bound_function = partial(function, *arguments)
    return measure_median_seconds(bound_function, time_call(bound_function)[1])


def count_mismatches(predictions: Any, reference: Any) -> int:
    """Counts the rows that differ from scikit-learn's values or probabilities beyond rounding.

    Any of several tied classes is correct.
    """
    tolerance = 1e-5 * np.abs(reference).max()
    if reference.ndim == 1:
        differences = np.abs(predictions - reference)
    else:
        chosen_probabilities = reference[np.arange(len(reference)), predictions.astype(int)]
        differences = reference.max(axis=1) - chosen_probabilities
    return int(np.count_nonzero(~(differences <= tolerance)))


def serve_commands() -> None:
    """Reads one JSON array per line: the name of a command, and its arguments."""
    session = None
    while line := sys.stdin.readline():
        command, *arguments = json.loads(line)
        try:
            if command == "start_session":
                session = Session(*arguments)
                send_report(command)
            else:
                send_report(command, **getattr(session, command)(*arguments))
        except UnsupportedError as error:
            send_report(command, failure=str(error))
        except ModuleNotFoundError as error:
            send_report(command, failure=f"{error.name} is not installed")


if __name__ == "__main__":
    serve_commands()

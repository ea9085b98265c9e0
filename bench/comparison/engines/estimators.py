"""The libraries that use scikit-learn's parameter names."""

import copy
import importlib
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from problem import Matrix, Problem

from engines.base import Engine, UnsupportedError


class Estimator(Engine):
    def fit(self) -> Any:
        problem = self.problem
        return self.make_estimator().fit(
            problem.x_train, problem.y_train, sample_weight=problem.weights
        )

    def make_estimator(self) -> Any:
        estimator_class = self.get_estimator_class(self.problem.family)
        # A decision tree accepts neither n_estimators nor n_jobs; CPU affinity limits its threads.
        forest_options = {"n_estimators": self.problem.tree_count, "n_jobs": self.thread_count}
        accepted_names = forest_options.keys() & inspect.signature(estimator_class).parameters
        return estimator_class(
            random_state=self.seed,
            **{key: forest_options[key] for key in accepted_names} | self.options,
        )

    def make_row_predictor(self, model: Any) -> Callable[[Matrix], Any]:
        """Uses one thread, because parallel overhead dominates for a single row."""
        serial_model = copy.copy(model)
        serial_model.n_jobs = 1
        return super().make_row_predictor(serial_model)


class Weald(Estimator):
    module = "weald"
    supports_sparse = True
    builds_lazily = True

    def save(self, model: Any, path: Path) -> None:
        model.save(path)

    def load(self, path: Path) -> Any:
        return self.library.load(path)


class ScikitLearn(Estimator):
    """The reference: exact split search, with leaf sizes counted in unique rows."""

    module = "sklearn.ensemble"
    supports_sparse = True

    def __init__(self, problem: Problem, seed: int, thread_count: int) -> None:
        super().__init__(problem, seed, thread_count)
        if problem.family == "DecisionTree":
            self.library = importlib.import_module("sklearn.tree")


class FallbackDetector(logging.Handler):
    """Raises when scikit-learn-intelex falls back to scikit-learn, which it otherwise only logs."""

    def emit(self, record: logging.LogRecord) -> None:
        if "fallback" in record.getMessage():
            raise UnsupportedError("falls back to scikit-learn")


class OneDal(Estimator):
    """Unlike in scikit-learn, thresholds lie between 256 bins per feature, computed once."""

    module = "sklearnex.ensemble"
    supports_sparse = True

    def __init__(self, problem: Problem, seed: int, thread_count: int) -> None:
        super().__init__(problem, seed, thread_count)
        logger = logging.getLogger("sklearnex")
        logger.setLevel(logging.INFO)
        logger.handlers = [FallbackDetector()]

    def fit(self) -> Any:
        model = super().fit()
        if not hasattr(model, "_onedal_estimator"):
            raise UnsupportedError("oneDAL did not run")
        return model


class SnapMl(Estimator):
    """Exact split search; histogram mode is disabled, because it is slower at full depth.

    The fit includes tree compression, which makes prediction faster.
    Its test error is much higher than the other libraries' on one-hot columns.
    """

    module = "snapml"

    def make_estimator(self) -> Any:
        return super().make_estimator().set_params(compress_trees=True)

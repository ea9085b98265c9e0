"""The adapter interface for a benchmarked library."""

import importlib
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from problem import Matrix, Problem

# The fraction of unique rows in a bootstrap, for libraries that only sample without replacement.
BOOTSTRAP_UNIQUE_FRACTION = 0.632


class UnsupportedError(Exception):
    """The library does not support this problem."""


def load_pickle(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def count_nodes(forest: Any) -> int:
    return sum(tree.tree_.node_count for tree in forest.estimators_)


class Engine(ABC):
    """A library configured for one problem. The default methods assume scikit-learn's API."""

    module: ClassVar[str]
    supports_sparse: ClassVar[bool] = False
    # True if the first prediction initializes the model. Fit and load times then include one.
    builds_lazily: ClassVar[bool] = False

    def __init__(self, problem: Problem, seed: int, thread_count: int) -> None:
        if problem.is_sparse and not self.supports_sparse:
            raise UnsupportedError("does not support sparse input")
        self.library: Any = importlib.import_module(self.module)
        self.problem = problem
        self.options = problem.resolve_options()
        self.seed = seed
        self.thread_count = thread_count

    def get_estimator_class(self, prefix: str) -> Any:
        task_suffix = "Regressor" if self.problem.regression else "Classifier"
        return getattr(self.library, prefix + task_suffix)

    def get_feature_fraction(self) -> float:
        """Returns a fraction that yields `max_features` whether it is rounded or truncated."""
        return min(1.0, (int(self.options["max_features"]) + 0.25) / self.problem.column_count)

    @abstractmethod
    def fit(self) -> Any: ...

    def predict(self, model: Any, x: Matrix) -> Any:
        """Predicts labels or values, using all threads."""
        return model.predict(x)

    def make_row_predictor(self, model: Any) -> Callable[[Matrix], Any]:
        """Returns the library's fastest public single-row call. Leaves `model` unchanged."""
        return lambda row: self.predict(model, row)

    def save(self, model: Any, path: Path) -> None:
        with path.open("wb") as file:
            pickle.dump(model, file, pickle.HIGHEST_PROTOCOL)

    def load(self, path: Path) -> Any:
        return load_pickle(path)


class Importer(Engine):
    """A predictor that gets scikit-learn's forest, from the model file of the engine `source`."""

    source: ClassVar[str] = "scikit-learn"

    def fit(self) -> Any:
        raise UnsupportedError("does not support training")

    @abstractmethod
    def convert_model(self, source_path: Path, path: Path, timeout_seconds: float) -> None:
        """Writes the file or directory that load() reads. The caller enforces the timeout."""

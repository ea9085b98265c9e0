"""Yggdrasil Decision Forests."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from problem import Matrix

from engines.base import Engine, Importer, load_pickle


class Yggdrasil(Engine):
    """Exact split search. Overrides the defaults of depth 16, leaf size 5, hard voting and OOB.

    Differences: it classifies by entropy, and leaf sizes count duplicate bootstrap rows.
    """

    module = "ydf"
    builds_lazily = True

    def fit(self) -> Any:
        problem, tasks = self.problem, self.library.Task
        learner = self.library.RandomForestLearner(
            label="y",
            task=tasks.REGRESSION if problem.regression else tasks.CLASSIFICATION,
            num_trees=problem.tree_count,
            # ydf's max_depth counts the root, and -1 means no limit.
            max_depth=self.options.get("max_depth", -2) + 1,
            min_examples=self.options["min_samples_leaf"],
            num_candidate_attributes=self.options["max_features"],
            winner_take_all=False,
            compute_oob_performances=False,
            keep_non_leaf_label_distribution=False,
            random_seed=self.seed,
            num_threads=self.thread_count,
        )
        y = problem.y_train.astype(np.float32 if problem.regression else np.int32)
        return learner.train({"x": problem.x_train, "y": y}, verbose=0)

    def predict(self, model: Any, x: Matrix) -> Any:
        scores = model.predict({"x": x}, num_threads=self.thread_count)
        if self.problem.regression:
            return scores
        class_indices = (
            (scores > 0.5).astype(int) if scores.ndim == 1 else np.argmax(scores, axis=1)
        )
        return self.get_labels(model, class_indices)

    def get_labels(self, model: Any, class_indices: Any) -> Any:
        return np.array(model.label_classes(), dtype=float)[class_indices]

    def make_row_predictor(self, model: Any) -> Callable[[Matrix], Any]:
        return lambda row: model.predict({"x": row}, num_threads=1)

    def save(self, model: Any, path: Path) -> None:
        model.save(str(path))

    def load(self, path: Path) -> Any:
        return self.library.load_model(str(path))


class YggdrasilImporter(Importer, Yggdrasil):
    def convert_model(self, source_path: Path, path: Path, timeout_seconds: float) -> None:
        self.save(self.library.from_sklearn(load_pickle(source_path), feature_name="x"), path)

    def get_labels(self, model: Any, class_indices: Any) -> Any:
        """The scores keep scikit-learn's class order, which label_classes() does not."""
        return class_indices

"""The libraries that predict with the forest that scikit-learn has trained.

GTIL and TL2cgen get no sparse input, because they read an absent entry as missing and not as zero.
"""

import importlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from problem import Matrix, Problem

from engines.base import Importer, UnsupportedError, count_nodes, load_pickle
from engines.estimators import Weald

# About the highest rate at which gcc compiles the nodes of a forest on one core.
TL2CGEN_NODES_PER_SECOND = 1_300
# The number of rows on which nvForest selects its node layout and chunk size.
NVFOREST_TUNING_ROW_COUNT = 2_048


def convert_to_treelite(pickle_path: Path) -> Any:
    return importlib.import_module("treelite").sklearn.import_model(load_pickle(pickle_path))


def select_predictions(problem: Problem, scores: Any) -> Any:
    """Converts Treelite's output of shape (n_rows, 1, n_classes or 1) to labels or values."""
    return scores[:, 0, 0] if problem.regression else scores[:, 0].argmax(axis=1)


class WealdImporter(Importer, Weald):
    def convert_model(self, source_path: Path, path: Path, timeout_seconds: float) -> None:
        self.save(self.library.from_sklearn(load_pickle(source_path)), path)


class Gtil(Importer):
    """Treelite's interpreter."""

    module = "treelite"

    def convert_model(self, source_path: Path, path: Path, timeout_seconds: float) -> None:
        convert_to_treelite(source_path).serialize(path)

    def load(self, path: Path) -> Any:
        return self.library.Model.deserialize(path)

    def predict(self, model: Any, x: Matrix) -> Any:
        scores = self.library.gtil.predict(model, x, nthread=self.thread_count)
        return select_predictions(self.problem, scores)

    def make_row_predictor(self, model: Any) -> Callable[[Matrix], Any]:
        return lambda row: self.library.gtil.predict(model, row, nthread=1)


class Tl2cgen(Importer):
    """Compiles the forest with gcc -O3. One file per tree compiles several times faster."""

    module = "tl2cgen"

    def convert_model(self, source_path: Path, path: Path, timeout_seconds: float) -> None:
        node_count = count_nodes(load_pickle(source_path))
        if node_count > TL2CGEN_NODES_PER_SECOND * self.thread_count * timeout_seconds:
            raise UnsupportedError(f"{node_count:,} nodes would not compile within the timeout")
        path.mkdir()
        self.library.export_lib(
            convert_to_treelite(source_path),
            "gcc",
            path / "forest.so",
            params={"parallel_comp": self.problem.tree_count},
            nthread=self.thread_count,
        )

    def load(self, path: Path) -> Any:
        """Returns a predictor for batches, and a single-threaded one."""
        return [
            self.library.Predictor(path / "forest.so", nthread=thread_count)
            for thread_count in (self.thread_count, 1)
        ]

    def predict(self, model: Any, x: Matrix) -> Any:
        return select_predictions(self.problem, model[0].predict(self.library.DMatrix(x)))

    def make_row_predictor(self, model: Any) -> Callable[[Matrix], Any]:
        return lambda row: model[1].predict(self.library.DMatrix(row))


class NvForest(Importer):
    """The CPU mode, in single precision, with the settings that its optimizer selects."""

    module = "nvforest"

    def create_model(self, treelite_model: Any, **settings: Any) -> Any:
        return self.library.load_from_treelite_model(
            treelite_model, device="cpu", precision="single", **settings
        )

    def convert_model(self, source_path: Path, path: Path, timeout_seconds: float) -> None:
        treelite_model = convert_to_treelite(source_path)
        model = self.create_model(treelite_model).optimize(
            data=self.problem.x_test[:NVFOREST_TUNING_ROW_COUNT]
        )
        path.mkdir()
        treelite_model.serialize(path / "forest")
        settings = {"layout": model.layout, "default_chunk_size": model.default_chunk_size}
        (path / "settings.json").write_text(json.dumps(settings))

    def load(self, path: Path) -> Any:
        return self.create_model(
            importlib.import_module("treelite").Model.deserialize(path / "forest"),
            **json.loads((path / "settings.json").read_text()),
        )

    def make_row_predictor(self, model: Any) -> Callable[[Matrix], Any]:
        return lambda row: model.predict(row, chunk_size=1)


class TwoClassImporter(Importer):
    """Imports only regressors and binary classifiers."""

    def __init__(self, problem: Problem, seed: int, thread_count: int) -> None:
        if not problem.regression and problem.y_train.max() > 1:
            raise UnsupportedError("does not import multiclass forests")
        super().__init__(problem, seed, thread_count)


class OneDalImporter(TwoClassImporter):
    """oneDAL's model builder, which treats a binary classifier as a regressor of probabilities."""

    module = "daal4py.mb"

    def convert_model(self, source_path: Path, path: Path, timeout_seconds: float) -> None:
        self.save(self.library.convert_model(convert_to_treelite(source_path)), path)

    def predict(self, model: Any, x: Matrix) -> Any:
        scores = model.predict(x)
        return scores if self.problem.regression else scores > 0.5


class SnapMlImporter(TwoClassImporter):
    """Imports the ONNX file, and compresses the trees for the paths of the training rows."""

    module = "snapml"
    source = "onnxruntime"

    def convert_model(self, source_path: Path, path: Path, timeout_seconds: float) -> None:
        model = self.get_estimator_class("RandomForest")(n_jobs=self.thread_count)
        model.import_model(os.fspath(source_path), "onnx", "compress_trees", self.problem.x_train)
        self.save(model, path)

    def load(self, path: Path) -> Any:
        """Returns a model for batches, and a single-threaded one."""
        return load_pickle(path), load_pickle(path).set_params(n_jobs=1)

    def predict(self, model: Any, x: Matrix) -> Any:
        return model[0].predict(x)

    def make_row_predictor(self, model: Any) -> Callable[[Matrix], Any]:
        return lambda row: model[1].predict(row)

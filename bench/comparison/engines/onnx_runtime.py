"""ONNX Runtime, predicting with the forest that scikit-learn has trained."""

import importlib
import os
from pathlib import Path
from typing import Any

from problem import Matrix, Problem

from engines.base import Importer, UnsupportedError, count_nodes, load_pickle

MAX_PROTOBUF_BYTES = 2**31
# Approximate size of a converted node, and the additional size per class.
BYTES_PER_NODE = 33
BYTES_PER_CLASS = 6


class OnnxRuntime(Importer):
    """One session serves batches and single rows, and parallelizes a row over the trees.

    Unlike in scikit-learn, thresholds and leaf values are rounded to float32.
    """

    module = "onnxruntime"

    def __init__(self, problem: Problem, seed: int, thread_count: int) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads this variable on import.
        super().__init__(problem, seed, thread_count)

    def convert_model(self, source_path: Path, path: Path, timeout_seconds: float) -> None:
        forest = load_pickle(source_path)
        estimated_bytes = count_nodes(forest) * (
            BYTES_PER_NODE + BYTES_PER_CLASS * getattr(forest, "n_classes_", 1)
        )
        if estimated_bytes > MAX_PROTOBUF_BYTES:
            raise UnsupportedError(
                f"about {estimated_bytes / 2**30:.1f} GiB, exceeds the 2 GiB limit"
            )
        # With zipmap enabled, a classifier builds a dictionary for each row.
        options = None if self.problem.regression else {"zipmap": False}
        to_onnx = importlib.import_module("skl2onnx").to_onnx
        graph = to_onnx(forest, self.problem.x_train[:1], options=options)
        path.write_bytes(graph.SerializeToString())

    def load(self, path: Path) -> Any:
        options = self.library.SessionOptions()
        options.intra_op_num_threads = self.thread_count
        return self.library.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def predict(self, model: Any, x: Matrix) -> Any:
        return model.run(["variable" if self.problem.regression else "label"], {"X": x})[0]

"""A dataset with the forest's hyperparameters, and its serialization."""

import json
import zlib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Matrix = Any  # float32: a row-major array, or a SciPy CSR matrix
ARRAY_TYPES = {
    "x_train": np.float32,
    "x_test": np.float32,
    "y_train": np.float64,
    "y_test": np.float64,
    "weights": np.float64,
}


@dataclass(frozen=True)
class Problem:
    """Classes are numbered from 0. `options` use scikit-learn's parameter names."""

    x_train: Matrix
    y_train: NDArray[np.float64]
    x_test: Matrix
    y_test: NDArray[np.float64]
    regression: bool
    tree_count: int
    weights: NDArray[np.float64] | None = None
    family: str = "RandomForest"
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def row_count(self) -> int:
        return int(self.x_train.shape[0])

    @property
    def column_count(self) -> int:
        return int(self.x_train.shape[1])

    @property
    def task(self) -> str:
        return "regression" if self.regression else "classification"

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.x_train))

    def resolve_options(self) -> dict[str, Any]:
        max_features = self.column_count / 3 if self.regression else self.column_count**0.5
        return {
            "max_features": max(1, int(max_features)),
            "min_samples_leaf": 5 if self.regression else 1,
            **self.options,
        }

    def compute_test_error(self, predictions: ArrayLike) -> float:
        """Returns the RMSE or the misclassification rate."""
        predicted = np.reshape(predictions, self.y_test.shape)
        if self.regression:
            return float(np.sqrt(np.mean((predicted - self.y_test) ** 2)))
        return float(np.mean(predicted != self.y_test))

    def compute_fingerprint(self) -> str:
        """Returns a checksum that identifies the same problem in previous results."""
        checksum = zlib.crc32(repr((self.tree_count, self.family, self.resolve_options())).encode())
        for array in (self.x_train.data, self.y_train, self.x_test.data, self.y_test):
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        return f"{checksum:08x}"

    def save(self, directory: Path) -> None:
        """Writes dense arrays as raw binary for R and C++, with targets in output-major order."""
        directory.mkdir(parents=True, exist_ok=True)
        field_values = {item.name: getattr(self, item.name) for item in fields(self)}
        for name in ARRAY_TYPES:
            array = field_values[name]
            if sparse.issparse(array):
                sparse.save_npz(directory / f"{name}.npz", array, compressed=False)
                field_values[name] = "sparse"
            elif array is not None:
                stored_array = array.T if name.startswith("y") else array
                stored_array.tofile(directory / name)
                field_values[name] = stored_array.shape
        (directory / "problem.json").write_text(json.dumps(field_values))

    @staticmethod
    def load(directory: Path) -> "Problem":
        field_values = json.loads((directory / "problem.json").read_text())
        for name, dtype in ARRAY_TYPES.items():
            if field_values[name] == "sparse":
                field_values[name] = sparse.load_npz(directory / f"{name}.npz")
            elif field_values[name] is not None:
                stored_array = np.fromfile(directory / name, dtype).reshape(field_values[name])
                field_values[name] = stored_array.T if name.startswith("y") else stored_array
        return Problem(**field_values)


def split_train_test(
    x: Matrix,
    y: ArrayLike,
    train_row_count: int,
    *,
    regression: bool = False,
    tree_count: int = 100,
) -> Problem:
    """Uses the first `train_row_count` rows for training and the rest for testing."""
    features = x if sparse.issparse(x) else np.ascontiguousarray(x, dtype=np.float32)
    target = np.asarray(y, dtype=np.float64)
    train_slice, test_slice = slice(train_row_count), slice(train_row_count, None)
    if not regression:
        # Some baselines require contiguous class labels, so test-only classes become -1.
        classes = np.unique(target[train_slice])
        target = np.where(np.isin(target, classes), np.searchsorted(classes, target), -1.0)
    return Problem(
        features[train_slice],
        target[train_slice],
        features[test_slice],
        target[test_slice],
        regression,
        tree_count,
    )

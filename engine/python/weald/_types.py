"""Type aliases for the values passed between the user, the estimators and the engine."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from weald._core import EncodedMatrix, Table, Target

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]

# An array, a list, a frame or a sparse matrix. Most of their libraries have no type stubs.
Data: TypeAlias = Any
CountOrFraction: TypeAlias = int | float
MaxFeatures: TypeAlias = int | float | Literal["sqrt", "log2"] | None
ClassWeight: TypeAlias = Mapping[Any, float] | Sequence[Mapping[Any, float]] | str | None
Categorical: TypeAlias = Literal["from_dtype"] | Sequence[str] | Sequence[int] | Array | None


class SparseMatrix(NamedTuple):
    """The arrays of a CSR matrix if `is_csr`, else of a CSC matrix."""

    values: Array
    indices: Array
    offsets: Array
    row_count: int
    column_count: int
    is_csr: bool


# X in a format that the engine can read.
Features: TypeAlias = "Array | SparseMatrix | Table"
# X encoded for prediction.
EncodedFeatures: TypeAlias = "Array | SparseMatrix | EncodedMatrix"


class TrainingInputs(NamedTuple):
    """The training data in the engine's input format."""

    features: Features
    targets: "list[Target]"
    weights: Floats | None
    groups: Integers | None
    metadata: dict[str, str]
    # The indices of the categorical columns of a Table, or None to infer them.
    categorical_indices: list[int] | None = None
    # The bytes that Python holds for converted inputs and results. They count against `memory`.
    copy_bytes: int = 0


# Per-row probabilities or predictions, the error curve, the reason for a missing score or "", and
# the metrics.
OutOfBagResult: TypeAlias = tuple[Floats, Floats, str, dict[str, Any] | None]
# Called with the completed and the total tree count.
ProgressCallback: TypeAlias = Callable[[int, int], None]

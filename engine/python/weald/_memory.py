"""Counts the arrays that the Python layer allocates against the parameter `memory`."""

import numpy as np
from scipy.sparse import issparse

from weald import _core
from weald._features import is_native_float_array, is_pandas_frame
from weald._options import make_options
from weald._types import Data

# Bytes per target value: its copies for the engine, and temporaries of out-of-bag scoring.
_BYTES_PER_TARGET_VALUE = 48


def reserve_copies(memory_limit: object, X: Data, target_value_count: int) -> int:
    """Returns the size in bytes of the copies of X and y that a fit makes.

    Returns 0 if `memory_limit` is None. Raises MemoryLimitError if the copies exceed
    `memory_limit`.
    """
    if memory_limit is None:
        return 0
    copy_bytes = _estimate_conversion_bytes(X) + _BYTES_PER_TARGET_VALUE * target_value_count
    _core.require_memory(make_options({"memory": memory_limit}), "converting X and y", copy_bytes)
    return copy_bytes


def _estimate_conversion_bytes(X: Data) -> int:
    """Returns the bytes needed to convert X. Native float32 and float64 data needs no copy."""
    if is_native_float_array(X):
        return 0
    if issparse(X):
        is_native = X.format in ("csr", "csc") and X.dtype.char in "fd" and X.has_canonical_format
        return 0 if is_native else 16 * int(X.nnz)
    if is_pandas_frame(X):
        return 8 * len(X) * sum(dtype not in (np.float32, np.float64) for dtype in X.dtypes)
    return 8 * int(np.prod(getattr(X, "shape", 0)))

"""Removes data that would disclose training targets or group ids from an estimator's pickle."""

from collections.abc import Callable
from typing import Any

import numpy as np

from weald._core import Intervals
from weald._types import Floats, Integers

# Exact residuals disclose integer targets even if sorted: a row's residual can be identified
# because adding it to the row's `oob_prediction_` gives an integer. A pickle therefore stores one
# rounded value per block of `_BLOCK_SIZE` consecutive sorted residuals.
_BLOCK_SIZE = 5
_RESIDUAL_BITS = 6
_WEIGHT_BITS = 11
# Intervals at these coverages stay exact, which requires storing two residuals for each.
_EXACT_COVERAGES = (0.5, 0.8, 0.9, 0.95, 0.99)


def redact_state(state: dict[str, Any]) -> dict[str, Any]:
    """Returns a copy of `state` without class labels, group ids or per-row residuals."""
    state = dict(state)
    if (row_data := state.get("_bagged")) is not None:
        groups = None if row_data.groups is None else _renumber_groups(row_data.groups)
        state["_bagged"] = row_data._replace(outputs=[], groups=groups)
    exact_residuals = state.pop("_oob_residuals", None)
    # With `quantiles` the model stores the targets by design, and recomputes exact residuals.
    if exact_residuals is not None and not state["_forest"].options.get_value("quantiles"):
        # Multi-output models have no prediction intervals.
        has_intervals = state["n_outputs_"] == 1
        state["_rounded_residuals"] = (
            _round_residuals(*exact_residuals) if has_intervals else (np.empty(0), None)
        )
        if has_intervals:
            intervals = Intervals.from_residuals(state["_forest"], *exact_residuals)
            state["_exact_margins"] = {
                coverage: intervals.get_margins(coverage) for coverage in _EXACT_COVERAGES
            }
    return state


def _renumber_groups(groups: Integers) -> Integers:
    """Replaces each group id with the index of the group's first row. The bags are unchanged."""
    _, first_rows, group_indices = np.unique(groups, return_index=True, return_inverse=True)
    return first_rows[group_indices].astype(np.int64)


def _round_residuals(residuals: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Returns sorted residuals, rounded away from their weighted median, and their weights."""
    weights = np.ones(len(residuals)) if weights is None else weights
    row_indices = np.flatnonzero((weights > 0) & ~np.isnan(residuals))
    row_indices = row_indices[np.argsort(residuals[row_indices], kind="stable")]
    cumulative_weights = np.cumsum(weights[row_indices])
    lower_rows, upper_rows = np.split(
        row_indices, [np.searchsorted(cumulative_weights, cumulative_weights[-1] / 2, "right")]
    )
    upper_rows = upper_rows[::-1]
    lower_residuals, lower_weights = _round_lower_tail(residuals[lower_rows], weights[lower_rows])
    upper_residuals, upper_weights = _round_lower_tail(-residuals[upper_rows], weights[upper_rows])
    return np.concatenate([lower_residuals, -upper_residuals]), np.concatenate(
        [lower_weights, upper_weights]
    )


def _round_lower_tail(sorted_residuals: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Replaces each block's values by its minimum, rounded down, and its weights by their mean.

    A row's own weight would identify the row, since the pickle also holds the weights in row order.
    """
    block_offsets = np.arange(0, len(sorted_residuals), _BLOCK_SIZE)[
        : max(1, len(sorted_residuals) // _BLOCK_SIZE)
    ]
    block_sizes = np.diff(block_offsets, append=len(sorted_residuals))
    minima = _round_mantissa(sorted_residuals[block_offsets], _RESIDUAL_BITS, np.floor)
    mean_weights = _round_mantissa(
        np.add.reduceat(weights, block_offsets) / block_sizes, _WEIGHT_BITS, np.rint
    )
    return np.repeat(minima, block_sizes), np.repeat(mean_weights, block_sizes)


def _round_mantissa(
    values: Floats, bit_count: int, rounding_function: Callable[[Floats], Floats]
) -> Floats:
    mantissas, exponents = np.frexp(values)
    return np.asarray(np.ldexp(rounding_function(mantissas * 2**bit_count), exponents - bit_count))

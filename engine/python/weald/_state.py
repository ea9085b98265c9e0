"""Caches, copies and pickles the instance attributes of an estimator."""

import sys
from collections.abc import Callable
from copy import deepcopy
from typing import Any, Self, TypeVar, cast

from sklearn.base import BaseEstimator

from weald._redaction import redact_state

_OUT_OF_BAG_ATTRIBUTES = (
    "oob_score_",
    "oob_decision_function_",
    "oob_prediction_",
    "oob_curve_",
    "oob_metrics_",
    "_oob_residuals",
    "_rounded_residuals",
    "_exact_margins",
    "_why_no_score",
)
_OPTIONAL_FITTED_ATTRIBUTES = ("feature_names_in_", *_OUT_OF_BAG_ATTRIBUTES)
# Computed on first use, and excluded from pickles.
_CACHED_ATTRIBUTES = (
    "_explainer",
    "_quantiles",
    "_plain_quantiles",
    "_intervals",
    "_plain_intervals",
    "_survival_curves",
    "_standard_errors",
    "_needs_encoding",
    "_trees",
    "_path_length_regressor",
)

CachedT = TypeVar("CachedT")


class EstimatorState(BaseEstimator):
    """Base class of Estimator that manages `__dict__`."""

    def __getstate__(self) -> dict[str, Any]:
        return redact_state(self._get_state())

    # Copies stay in the process, so unlike pickles they are not redacted.
    def __copy__(self) -> Self:
        copied = object.__new__(type(self))
        copied.__dict__.update(self._get_state())
        return copied

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copied = memo[id(self)] = object.__new__(type(self))
        copied.__dict__.update(deepcopy(self._get_state(), memo))
        return copied

    def __sizeof__(self) -> int:
        """Includes the model and the arrays, so that Dask can account for an estimator."""
        sizes = (
            getattr(value, "nbytes", 0) or sys.getsizeof(value) for value in vars(self).values()
        )
        return object.__sizeof__(self) + sum(sizes)

    def _get_state(self) -> dict[str, Any]:
        """Returns the instance attributes, excluding caches."""
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in _CACHED_ATTRIBUTES}

    def _copy_without_model(self) -> Self:
        """Returns a shallow copy with no trees or per-row data. Set its `_forest` to predict."""
        copied = self.__copy__()
        for name in ("_forest", "_bagged", *_OUT_OF_BAG_ATTRIBUTES):
            copied.__dict__.pop(name, None)
        return copied

    def _get_or_build(self, name: str, build: Callable[[], CachedT]) -> CachedT:
        """Returns the cached attribute `name`, calling `build` on first use.

        Properties are not used for this, because scikit-learn's __dir__ evaluates them.
        """
        if name not in self.__dict__:
            self.__dict__[name] = build()
        return cast(CachedT, self.__dict__[name])

    def _clear_derived_attributes(self) -> None:
        """Removes the caches and the optional fitted attributes of the previous forest."""
        for name in _OPTIONAL_FITTED_ATTRIBUTES + _CACHED_ATTRIBUTES:
            self.__dict__.pop(name, None)

"""Hyperparameters that several estimator families share."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from weald._types import (
    Array,
    CountOrFraction,
)


@dataclass(eq=False, repr=False, kw_only=True)
class VotingParameters:
    """How a classifier ensemble converts its trees' votes to probabilities and labels."""

    voting: str = "soft"
    calibration: str | None = None
    decision_threshold: float | str | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class TreeParameters:
    """Tree size and shape constraints shared by single trees and forests."""

    max_depth: int | None = None
    min_samples_split: CountOrFraction = 2
    min_samples_leaf: CountOrFraction = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Sequence[int] | Array | None = None

    def __post_init__(self) -> None:
        criterion = getattr(self, "criterion", None)
        if isinstance(criterion, str) and criterion == "friedman_mse":
            message = (
                "criterion='friedman_mse' is deprecated since scikit-learn 1.9; use "
                "'squared_error', which gives the same trees"
            )
            warnings.warn(message, FutureWarning, stacklevel=3)

"""Translates the categorical splits of scikit-learn 1.10 and later to lists of categories."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from weald._core import DataError, format_category
from weald._types import Array, Integers

# Values of `tree_.split_kind`.
_BITSET_SPLIT = 1
_HASH_SPLIT = 2


class CategoryTranslator:
    """Maps scikit-learn's category codes, which are sorted by value, to Weald's sorted strings."""

    def __init__(self, estimator: Any) -> None:
        self.categories_by_feature: dict[int, list[str]] = {}
        # For each feature, scikit-learn's code of each category in `categories_by_feature`.
        self._codes_by_feature: dict[int, NDArray[np.uint32]] = {}
        if getattr(estimator, "is_categorical_", None) is None:
            return
        if estimator._categorical_encoder is None:
            raise DataError(
                "the tree has categorical features, but only its forest stores their categories; "
                "import the forest, and take the tree from estimators_"
            )
        names = getattr(estimator, "feature_names_in_", range(estimator.n_features_in_))
        for feature_index, values in zip(
            np.flatnonzero(estimator.is_categorical_).tolist(),
            estimator._categorical_encoder.categories_,
            strict=True,
        ):
            # The count excludes a final NaN.
            values = values[: estimator._categorical_counts[feature_index]]
            categories = _format_categories(values, names[feature_index])
            codes = sorted(range(len(categories)), key=categories.__getitem__)
            self.categories_by_feature[feature_index] = sorted(categories)
            self._codes_by_feature[feature_index] = np.array(codes, np.uint32)

    def list_left_categories(self, nodes: Any) -> tuple[Integers, Integers]:
        """Returns `category_offsets` and `left_categories` of NodeArrays for the tree `nodes`."""
        if not self._codes_by_feature:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        node_parts, category_parts = [], []
        for feature_index, codes in self._codes_by_feature.items():
            split_nodes = np.flatnonzero(nodes.feature == feature_index)
            split_indices, category_indices = np.nonzero(_route_codes(nodes, split_nodes, codes))
            node_parts.append(split_nodes[split_indices])
            category_parts.append(category_indices)
        entry_nodes = np.concatenate(node_parts)
        offsets = np.cumsum(np.bincount(entry_nodes + 1, minlength=nodes.node_count + 1))
        return offsets, np.concatenate(category_parts)[np.argsort(entry_nodes, kind="stable")]


def _format_categories(values: Array, feature_name: object) -> list[str]:
    for value in values:
        if value is None or (isinstance(value, str) and not value.strip()):
            raise DataError(
                f"feature {feature_name!r} has the category {value!r}, which Weald reads as a "
                "missing value; replace it with NaN or a name, and fit again"
            )
    return list(map(format_category, values))


def _route_codes(nodes: Any, split_nodes: Integers, codes: NDArray[np.uint32]) -> Array:
    """Returns shape (n_splits, n_codes), which is nonzero where the code goes left."""
    bitsets, split_kinds = nodes._left_cat_bitset[split_nodes], nodes.split_kind[split_nodes]
    if (split_kinds == _BITSET_SPLIT).all():
        return np.asarray(bitsets[:, codes // 32] >> codes % 32 & 1)
    if (split_kinds == _HASH_SPLIT).all():
        # The random splitter stores a seed, and routes by the low bit of the hash "lowbias32".
        hashes = bitsets[:, :1] ^ codes
        for shift, multiplier in ((16, 0x7FEB352D), (15, 0x846CA68B)):
            hashes = (hashes ^ hashes >> shift) * np.uint32(multiplier)
        return np.asarray((hashes ^ hashes >> 16) & 1)
    raise DataError(
        f"the splits of a categorical feature have split_kind {np.unique(split_kinds).tolist()}; "
        f"expected only {_BITSET_SPLIT} or only {_HASH_SPLIT}"
    )

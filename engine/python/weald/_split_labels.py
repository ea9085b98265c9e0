"""Text for the splits that a bare threshold would misrepresent in scikit-learn's tree exporters.

The exporters print `feature <= threshold`. plot_tree and export_graphviz pass each threshold to
`round`, and export_text passes it to `format`.
"""

import re
from typing import TYPE_CHECKING

import numpy as np

from weald._core import Schema

if TYPE_CHECKING:
    from weald._tree_arrays import TreeArrays


class SplitLabel:
    """Prints as `threshold`, unless that is None, followed by `text`."""

    def __init__(self, threshold: float | None, text: str) -> None:
        self.threshold = threshold
        self.text = text

    def __format__(self, format_spec: str) -> str:
        return ("" if self.threshold is None else format(self.threshold, format_spec)) + self.text

    def __round__(self, digit_count: int) -> str:
        number = "" if self.threshold is None else str(round(self.threshold, digit_count))
        # These characters are special in a Graphviz string or in Matplotlib's text.
        return number + re.sub(r'["$\\]', r"\\\g<0>", self.text)


class SplitLabels:
    """Maps the index of a split node to its SplitLabel."""

    def __init__(self, tree: "TreeArrays", schema: Schema) -> None:
        self._tree = tree
        self._timestamp_features = schema.find_features_by_encoding("timestamp")
        self._duration_features = schema.find_features_by_encoding("duration")
        self._sentinels = schema.sentinels

    def __getitem__(self, node: int) -> SplitLabel:
        threshold = float(self._tree._thresholds[node])
        feature_index = self._tree.feature[node]
        missing_left = bool(self._tree.missing_go_to_left[node])
        if (categories := self._tree.left_categories(node)) is not None:
            if np.isfinite(threshold) and categories:
                return SplitLabel(None, repr(categories[-1]))
            members = [*map(repr, categories), *["missing"] * missing_left]
            return SplitLabel(None, "{" + ", ".join(members) + "}")
        if feature_index in self._timestamp_features:
            return SplitLabel(None, _format_timestamp(threshold))
        if feature_index in self._duration_features:
            return SplitLabel(threshold, " s")
        text = "".join(
            f" ({sentinel:.15g} counts as {'less' if missing_left else 'greater'})"
            for sentinel in self._sentinels
            if (sentinel <= threshold) != missing_left
        )
        return SplitLabel(threshold, text)


def _format_timestamp(seconds: float) -> str:
    if np.isinf(seconds):
        return str(seconds)
    time = (
        np.datetime64(int(seconds), "s")
        if seconds.is_integer()
        else np.datetime64(round(seconds * 1e6), "us")
    )
    return f"{time}Z"

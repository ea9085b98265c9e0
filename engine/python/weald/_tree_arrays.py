"""One tree as parallel arrays, in the layout of scikit-learn's `tree_`."""

import sys
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_matrix

from weald._core import Forest
from weald._docstrings import document_class
from weald._features import read_numeric_matrix
from weald._impurity import (
    LeafStatistics,
    compute_divergences,
    has_clipped_values,
    has_stored_impurities,
)
from weald._options import get_option_values
from weald._split_labels import SplitLabels
from weald._types import Data, EncodedFeatures, Floats, Integers

_NO_CHILD = -1
_UNDEFINED = -2


@document_class
class TreeArrays:
    """A read-only copy of a tree's nodes, which a fitted tree's `tree_` returns.

    Node 0 is the root, and children come after their parents.

    Examples
    --------
    {iris_tree}
    >>> tree.tree_.children_left, tree.tree_.n_node_samples.tolist()
    (array([ 1, -1,  3, -1, -1]), [150, 50, 100, 54, 46])
    """

    def __init__(self, forest: Forest, leaf_statistics: LeafStatistics | None) -> None:
        nodes = forest.get_tree_arrays(0)
        schema = forest.schema
        is_leaf = nodes["left"] == 0
        self._forest = forest
        self._leaf_statistics = leaf_statistics
        # The category codes of all splits, and each node's offset.
        self._category_codes = nodes["category_codes"]
        self._category_offsets = np.concatenate([[0], np.cumsum(nodes["category_count"])])
        self._stored_impurities = nodes["impurity"] if has_stored_impurities(forest) else None

        self.node_count = self.capacity = len(is_leaf)
        self.n_leaves = int(is_leaf.sum())
        self.n_features = schema.feature_count
        self.n_outputs = len(schema.outputs)
        self.n_classes = np.array([output.class_count or 1 for output in schema.outputs])
        self.max_n_classes = int(self.n_classes.max())
        self.children_left = np.where(is_leaf, _NO_CHILD, nodes["left"])
        self.children_right = np.where(is_leaf, _NO_CHILD, nodes["right"])
        self.feature = np.where(is_leaf, _UNDEFINED, nodes["feature"])
        self._thresholds = np.where(is_leaf, _UNDEFINED, nodes["threshold"])
        self._thresholds[np.isin(self.feature, schema.categorical_indices)] = np.nan
        self.missing_go_to_left = nodes["missing_left"].astype(np.uint8)
        self.n_node_samples = nodes["row_count"]
        self.weighted_n_node_samples = nodes["weight"]
        self.value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        class_mask = np.arange(self.max_n_classes) < self.n_classes[:, np.newaxis]
        self.value[:, class_mask] = nodes["value"].reshape(self.node_count, -1)
        self.max_depth = len(self._list_splits_by_depth())
        # The arrays are read-only, because modifying a copy would not affect predictions.
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False

    def __getstate__(self) -> dict[str, Any]:
        return {"_forest": self._forest, "_leaf_statistics": self._leaf_statistics}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of earlier versions have no `_leaf_statistics`.
        TreeArrays.__init__(self, state["_forest"], state.get("_leaf_statistics"))

    @property
    def threshold(self) -> Floats:
        # scikit-learn's exporters have no other way to print a category or a time.
        if sys._getframe(1).f_globals.get("__name__") == "sklearn.tree._export":
            return cast(Floats, self._split_labels)
        return self._thresholds

    @cached_property
    def _split_labels(self) -> SplitLabels:
        return SplitLabels(self, self._forest.schema)

    @cached_property
    def impurity(self) -> Floats:
        impurities = self._compute_impurities(np.nan)
        # Earlier releases imported such trees without their impurities.
        criterion = get_option_values(self._forest)["criterion"]
        if criterion == "absolute_error" and self._stored_impurities is None:
            impurities[self.n_node_samples > 1] = np.nan
        impurities.flags.writeable = False
        return impurities

    def apply(self, X: Data) -> Integers:
        """Find the leaf that each row reaches.

        Returns
        -------
        leaves : ndarray of shape (n_rows,)
            Node indices.

        Examples
        --------
        {iris_tree}
        >>> tree.tree_.apply(X[[0, 50, 100]])
        array([1, 3, 4])
        """
        return self._forest.apply(read_numeric_matrix(X), 0)[:, 0]

    def decision_path(self, X: Data) -> Any:
        """Find the nodes that each row passes.

        Returns
        -------
        indicator : CSR matrix of shape (n_rows, node_count)
            1 for each node on the row's path.

        Examples
        --------
        {iris_tree}
        >>> tree.tree_.decision_path(X[:1]).toarray().tolist()
        [[1, 1, 0, 0, 0]]
        """
        return compute_decision_paths(self._forest, read_numeric_matrix(X), 0)[0]

    def predict(self, X: Data) -> Floats:
        """Look up the `value` of each row's leaf.

        Returns
        -------
        values : ndarray of shape (n_rows[, n_outputs], max_n_classes)
            A single output has no axis.

        Examples
        --------
        {iris_tree}
        >>> tree.tree_.predict(X[:1])
        array([[1., 0., 0.]])
        """
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """Compute each feature's weighted impurity decrease.

        Returns
        -------
        importances : ndarray of shape (n_features,)
            The sum over the splits on each feature.

        Examples
        --------
        {iris_tree}
        >>> tree.tree_.compute_feature_importances()
        array([0., 0., 0., 1.])
        """
        weighted_impurities = self.weighted_n_node_samples * self._compute_impurities(0)
        splits = np.flatnonzero(self.children_left != _NO_CHILD)
        decreases = weighted_impurities[splits] - (
            weighted_impurities[self.children_left[splits]]
            + weighted_impurities[self.children_right[splits]]
        )
        importances = np.bincount(self.feature[splits], decreases, self.n_features)
        total = importances.sum() if normalize else self.weighted_n_node_samples[0]
        return np.asarray(importances / (total or 1.0))

    def compute_node_depths(self) -> Integers:
        """Compute the depth of each node.

        Returns
        -------
        depths : ndarray of shape (node_count,)
            The root has depth 1.

        Examples
        --------
        {iris_tree}
        >>> tree.tree_.compute_node_depths()
        array([1, 2, 2, 3, 3])
        """
        depths = np.ones(self.node_count, np.int64)
        for depth, splits in enumerate(self._list_splits_by_depth(), 2):
            depths[self.children_left[splits]] = depths[self.children_right[splits]] = depth
        return depths

    def left_categories(self, node: int) -> list[str] | None:
        """List the categories that go left at a node.

        Returns
        -------
        categories : list of str, or None
            None if the node does not split on categories.

        Examples
        --------
        >>> import weald
        >>> X, y = [["red"], ["green"], ["blue"]] * 10, [0, 1, 0] * 10
        >>> tree = weald.DecisionTreeRegressor(categorical_features=[0]).fit(X, y)
        >>> tree.tree_.left_categories(0)
        ['blue', 'red']
        """
        feature_index = int(self.feature[node])
        categories = (
            [] if feature_index == _UNDEFINED else self._forest.schema.get_categories(feature_index)
        )
        if not categories:
            return None
        if not np.isnan(threshold := self._thresholds[node]):
            return [category for index, category in enumerate(categories) if index <= threshold]
        start, end = self._category_offsets[node : node + 2]
        # The stored categories go to the child that does not receive missing values.
        stored_codes = set(self._category_codes[start:end].tolist())
        missing_left = bool(self.missing_go_to_left[node])
        return [
            category for i, category in enumerate(categories) if (i in stored_codes) != missing_left
        ]

    def _list_splits_by_depth(self) -> list[Integers]:
        splits_by_depth = []
        nodes = np.zeros(1, np.int64)
        while (splits := nodes[self.children_left[nodes] != _NO_CHILD]).size > 0:
            splits_by_depth.append(splits)
            nodes = np.concatenate([self.children_left[splits], self.children_right[splits]])
        return splits_by_depth

    def _compute_impurities(self, unknown_impurity: float) -> Floats:
        """Takes `unknown_impurity` for each regression leaf whose variance is unknown."""
        if self._stored_impurities is not None:
            return self._stored_impurities
        means = self.value[:, :, 0].copy()
        if self._leaf_statistics is None:
            is_known = (self.n_node_samples == 1) & (not has_clipped_values(self._forest))
            impurities = np.where(is_known, 0.0, unknown_impurity)
        else:
            leaves, leaf_impurities, leaf_means = self._leaf_statistics
            impurities = np.zeros(self.node_count)
            impurities[leaves] = leaf_impurities
            if leaf_means is not None:
                means[leaves] = leaf_means
        weights = self.weighted_n_node_samples
        for splits in reversed(self._list_splits_by_depth()):
            children = np.stack([self.children_left[splits], self.children_right[splits]])
            fractions = weights[children] / weights[splits]
            means[splits] = (fractions[..., np.newaxis] * means[children]).sum(axis=0)
            divergences = compute_divergences(self._forest, means[children], means[splits])
            impurities[splits] = (fractions * (impurities[children] + divergences)).sum(axis=0)
        return impurities


def compute_decision_paths(
    forest: Forest, features: EncodedFeatures, thread_count: int
) -> tuple[Any, Integers]:
    """Returns a CSR indicator matrix of shape (n_rows, n_nodes), and each tree's node offset."""
    row_offsets, nodes, tree_offsets = forest.compute_decision_paths(features, thread_count)
    shape = (len(row_offsets) - 1, int(tree_offsets[-1]))
    return csr_matrix((np.ones_like(nodes), nodes, row_offsets), shape=shape), tree_offsets

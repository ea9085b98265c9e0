"""The impurity of regression trees, which needs training rows, since a model stores no variances.

Squared error and Poisson deviance are Bregman divergences. So a split's impurity is the weighted
mean, over its children, of the child's impurity plus the divergence of the child's mean from the
split's mean. Absolute error is not one, so its trees store their impurities.
"""

from copy import deepcopy
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import kl_div

from weald import _core
from weald._targets import Rows, convert_times
from weald._types import EncodedFeatures, Features, Floats, Integers

# Node indices of leaves, their impurities, and their mean targets if those differ from their
# values. Other leaves have impurity 0. It is a plain tuple, so that pickles name no class for it.
LeafStatistics: TypeAlias = tuple[Integers, Floats, Floats | None]

# An ensemble copies its training data if X and y have at most this many values.
_MAX_COPIED_VALUE_COUNT = 2**18


def compute_divergences(tree: _core.Forest, values: Floats, means: Floats) -> Floats:
    """The divergences of `values` from `means`, averaged over the last axis, the outputs."""
    is_poisson = tree.options.get_value("criterion") == "poisson"
    divergences = kl_div(values, means) if is_poisson else np.square(values - means)
    return np.asarray(divergences.mean(axis=-1) if means.shape[-1] > 1 else divergences[..., 0])


def has_stored_impurities(forest: _core.Forest) -> bool:
    """Whether the impurities follow from the model alone, without training rows."""
    criterion = forest.options.get_value("criterion")
    return forest.schema.is_classification or criterion == "absolute_error"


def has_clipped_values(tree: _core.Forest) -> bool:
    """Whether a leaf's value may differ from its mean target."""
    return tree.options.get_value("monotonic_cst") is not None


def measure_leaves(
    tree: _core.Forest, leaves: Integers, targets: Floats, weights: Floats | None
) -> LeafStatistics:
    """`leaves`, `targets` and `weights` have an element for each training row of `tree`."""
    if weights is not None:
        rows = np.flatnonzero(weights)
        leaves, targets, weights = leaves[rows], targets[rows], weights[rows]
    row_counts = np.bincount(leaves)
    leaf_weights = row_counts if weights is None else np.bincount(leaves, weights)
    fractions = (1 if weights is None else weights) / leaf_weights[leaves]

    def average_by_leaf(values: Floats) -> Floats:
        return np.asarray(np.bincount(leaves, fractions * values), np.float64)

    means = np.column_stack([*map(average_by_leaf, targets.T)])
    impurities = average_by_leaf(compute_divergences(tree, targets, means[leaves]))
    needs_means = has_clipped_values(tree)
    indices = np.flatnonzero(row_counts if needs_means else impurities)
    return indices, impurities[indices], means[indices] if needs_means else None


def stack_targets(row_data: Rows) -> Floats:
    """Returns a copy of the targets, of shape (n_rows, n_outputs)."""
    columns = [convert_times(output.values) for output in row_data.outputs]
    return np.stack(columns, axis=1, dtype=np.float64, casting="unsafe")


def encode_training_features(forest: _core.Forest, features: Features) -> EncodedFeatures:
    if isinstance(features, _core.Table):
        return features.encode_without_warnings(forest, 0)
    return features


class TrainingRows(NamedTuple):
    """A copy of an ensemble's training data. Measuring every tree in `fit` would slow it down."""

    features: EncodedFeatures
    targets: Floats
    weights: Floats | None
    groups: Integers | None

    def measure_leaves(self, tree: _core.Forest) -> LeafStatistics:
        bags: list[Integers] = []
        _core.for_each_bag(tree, [], self.weights, self.groups, bags.append)
        weights = bags[0].astype(np.float64)
        # A bootstrap of rows samples by weight, after which the weights have no further effect.
        samples_by_weight = tree.options.get_value("bootstrap") and self.groups is None
        if self.weights is not None and not samples_by_weight:
            weights *= self.weights
        return measure_leaves(tree, tree.apply(self.features, 1)[:, 0], self.targets, weights)


class ImportedLeaves(NamedTuple):
    """The leaf statistics of an imported ensemble, by tree index."""

    statistics: list[LeafStatistics]

    def measure_leaves(self, tree: _core.Forest) -> LeafStatistics:
        return self.statistics[int(tree.options.get_value("first_tree"))]


LeafSource: TypeAlias = TrainingRows | ImportedLeaves


def copy_small_training_set(
    forest: _core.Forest, features: Features, row_data: Rows
) -> TrainingRows | None:
    column_count = forest.schema.feature_count + len(row_data.outputs)
    if len(row_data.outputs[0].values) * column_count > _MAX_COPIED_VALUE_COUNT:
        return None
    copied_features = (
        _core.copy_compared_values(forest, encode_training_features(forest, features))
        if isinstance(features, _core.Table)
        else deepcopy(features)
    )
    return TrainingRows(copied_features, stack_targets(row_data), row_data.weights, row_data.groups)

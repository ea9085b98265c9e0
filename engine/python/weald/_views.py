"""Builds estimators from a forest, recovering their parameters from its options."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any, overload

from weald._base import Estimator
from weald._core import Forest
from weald._impurity import LeafSource
from weald._options import OPTION_NAMES, get_option_values
from weald._trees import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor


def recover_option_values(forest: Forest) -> dict[str, Any]:
    """Returns option values that reproduce `forest`, in Estimator._get_option_values format."""
    schema = forest.schema
    names = schema.feature_names
    categorical_indices = sorted(
        schema.categorical_indices + schema.find_features_by_encoding("ordinal")
    )
    # Use "from_dtype" if any column is ignored, because an explicit list would require all other
    # columns to be numeric, including the ignored columns.
    is_inferred = not categorical_indices or schema.find_features_by_encoding("ignored")
    categorical_features = (
        "from_dtype" if is_inferred else [(names and names[i]) or i for i in categorical_indices]
    )
    return get_option_values(forest) | {"categorical_features": categorical_features}


def select_parameters(
    estimator_class: type[Estimator], option_values: dict[str, Any]
) -> dict[str, Any]:
    """Returns the entries of `option_values` that are parameters of `estimator_class`."""
    parameters = {}
    for field in fields(estimator_class):
        if (option := OPTION_NAMES.get(field.name, field.name)) in option_values:
            value = option_values[option]
            # Some classes represent "all features" as 1.0.
            is_all_features = value is None and isinstance(field.default, float)
            parameters[field.name] = field.default if is_all_features else value
    return parameters


def make_unfitted_tree(is_classifier: bool, option_values: dict[str, Any]) -> DecisionTree:
    estimator_class = DecisionTreeClassifier if is_classifier else DecisionTreeRegressor
    return estimator_class(**select_parameters(estimator_class, option_values))


class Trees(Sequence[Any]):
    """The trees of an ensemble as fitted DecisionTree estimators, each created on first access.

    They share the ensemble's nodes and schema, accept all of its columns and predict its labels.
    """

    def __init__(self, forest: Forest, leaf_source: LeafSource | None = None) -> None:
        self._forest = forest
        self._leaf_source = leaf_source
        self._views: dict[int, DecisionTree] = {}

    def __len__(self) -> int:
        return self._forest.tree_count

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[tree_index] for tree_index in range(len(self))[index]]
        tree_index = range(len(self))[index]
        if tree_index not in self._views:
            view = self._template._copy_without_model()
            view._forest = self._forest.extract_tree(tree_index)
            view._leaf_source = self._leaf_source
            self._views[tree_index] = view
        return self._views[tree_index]

    def reuse_views(self, previous_trees: "Trees") -> None:
        """Keeps the identity of the views in `previous_trees`, whose forest this one extends."""
        self._views.update(previous_trees._views)

    @cached_property
    def _template(self) -> DecisionTree:
        """The state shared by all trees: parameters, feature names and class labels."""
        template = make_unfitted_tree(
            self._forest.schema.is_classification, recover_option_values(self._forest)
        )
        template._set_forest(self._forest)
        return template

    def __reduce__(self) -> tuple[Any, ...]:
        # This omits the training rows, which a pickle must not disclose.
        return Trees, (self._forest,)

    def __repr__(self) -> str:
        return f"<{len(self)} trees>"

"""Converts scikit-learn's fitted trees and tree ensembles to Weald estimators."""

import json
from typing import Any

import numpy as np
import sklearn
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from weald import _core
from weald._base import FAMILY_METADATA_KEY, Estimator
from weald._docstrings import document_function
from weald._ensemble import Ensemble
from weald._import_categories import CategoryTranslator
from weald._impurity import ImportedLeaves, LeafStatistics, has_stored_impurities
from weald._models import restore_estimator
from weald._options import OPTION_NAMES, PARAMETERS_METADATA_KEY, make_options
from weald._targets import (
    Output,
    make_classification_target,
    make_label_dtype_metadata,
    make_regression_target,
)
from weald._trees import DecisionTree
from weald._types import Floats, Integers
from weald._views import Trees

_FOREST_TYPES = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BAGGING_TYPES = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
_CLASSIFIER_TREE_TYPES = (tree.DecisionTreeClassifier, tree.ExtraTreeClassifier)
_REGRESSOR_TREE_TYPES = (tree.DecisionTreeRegressor, tree.ExtraTreeRegressor)
_TREE_TYPES = _CLASSIFIER_TREE_TYPES + _REGRESSOR_TREE_TYPES


@document_function
def from_sklearn(estimator: Any) -> Any:
    """Convert a fitted scikit-learn forest, bagging of trees or single tree to a Weald estimator.

    Returns
    -------
    estimator : estimator
        Every row reaches the same leaves, and nodes keep their indices. It has no bags, so
        out-of-bag results, quantiles, intervals and warm starts are unavailable.

    Examples
    --------
    {iris}
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> forest = weald.from_sklearn(RandomForestClassifier(10, random_state=0).fit(X, y))
    >>> forest.predict(X[[0, 50, 100]])
    array([0, 1, 2])
    """
    trees = _list_trees(estimator)
    is_bagging = type(estimator) in _BAGGING_TYPES
    categories = CategoryTranslator(estimator)
    builder = _make_builder(estimator, trees[0], categories)
    importances = np.zeros(estimator.n_features_in_)
    all_features = np.arange(estimator.n_features_in_)
    for tree_index, fitted_tree in enumerate(trees):
        nodes = fitted_tree.tree_
        features: Integers = nodes.feature
        tree_features = all_features
        if is_bagging:
            tree_features = estimator.estimators_features_[tree_index]
            # The feature of a leaf is negative, and unused.
            features = tree_features.take(features, mode="clip")
        arrays = (
            nodes.children_left,
            nodes.children_right,
            features,
            nodes.threshold,
            nodes.missing_go_to_left,
            nodes.n_node_samples,
            nodes.weighted_n_node_samples,
            _read_node_values(estimator, fitted_tree),
        )
        left_categories = categories.list_left_categories(nodes)
        builder.add_tree(*map(np.ravel, arrays), *left_categories, np.ravel(nodes.impurity))
        np.add.at(importances, tree_features, nodes.compute_feature_importances())
    # Rounding can make an impurity decrease negative.
    imported = restore_estimator(builder.build(np.fmax(importances, 0)))
    _copy_leaf_impurities(trees, imported)
    return imported


def _copy_leaf_impurities(trees: list[Any], imported: Estimator) -> None:
    """Keeps the regression impurities, if those of the splits follow from those of the leaves."""
    if has_stored_impurities(imported._forest) or trees[0].monotonic_cst is not None:
        return
    statistics: list[LeafStatistics] = []
    for nodes in (fitted_tree.tree_ for fitted_tree in trees):
        leaves = np.flatnonzero((nodes.children_left < 0) & (nodes.n_node_samples > 1))
        statistics.append((leaves, nodes.impurity[leaves], None))
    if isinstance(imported, DecisionTree):
        imported._leaf_statistics = statistics[0]
    elif isinstance(imported, Ensemble):
        imported._trees = Trees(imported._forest, ImportedLeaves(statistics))


def _list_trees(estimator: Any) -> list[Any]:
    # Subclasses are rejected, because they may predict differently.
    if type(estimator) not in _FOREST_TYPES + _BAGGING_TYPES + _TREE_TYPES:
        raise TypeError(
            f"estimator is a {_format_type(estimator)}; expected scikit-learn's RandomForest, "
            "ExtraTrees, Bagging, DecisionTree or ExtraTree classifier or regressor, and not a "
            "subclass or a pipeline"
        )
    check_is_fitted(estimator, "tree_" if type(estimator) in _TREE_TYPES else "estimators_")
    trees = [estimator] if type(estimator) in _TREE_TYPES else list(estimator.estimators_)
    if not trees:
        raise _core.DataError("estimators_ is empty; expected at least one fitted tree")
    tree_types = _CLASSIFIER_TREE_TYPES if is_classifier(estimator) else _REGRESSOR_TREE_TYPES
    for tree_index, fitted_tree in enumerate(trees):
        if type(fitted_tree) not in tree_types:
            raise TypeError(
                f"estimators_[{tree_index}] is a {_format_type(fitted_tree)}; expected "
                f"scikit-learn's {tree_types[0].__name__} or {tree_types[1].__name__}"
            )
        is_categorical = getattr(fitted_tree, "is_categorical_", None)
        if type(estimator) in _BAGGING_TYPES and is_categorical is not None:
            raise _core.DataError(
                f"estimators_[{tree_index}] has categorical_features, which cannot be imported "
                "from bagging, because each tree has its own categories"
            )
    return trees


def _format_type(instance: object) -> str:
    return f"{type(instance).__module__}.{type(instance).__qualname__}"


def _make_builder(
    estimator: Any, first_tree: Any, categories: CategoryTranslator
) -> _core.ForestBuilder:
    options, unsupported_values = _translate_parameters(estimator, first_tree)
    metadata = {}
    if unsupported_values:
        metadata[PARAMETERS_METADATA_KEY] = json.dumps(unsupported_values, default=repr)
    if type(estimator) not in _FOREST_TYPES:
        is_bagging = type(estimator) in _BAGGING_TYPES
        metadata[FAMILY_METADATA_KEY] = "Bagging" if is_bagging else "DecisionTree"
    if is_classifier(estimator):
        classes = estimator.classes_ if first_tree.n_outputs_ > 1 else [estimator.classes_]
        outputs = [Output("", labels) for labels in classes]
        metadata |= make_label_dtype_metadata(outputs)
        targets = list(map(make_classification_target, outputs))
    else:
        targets = [make_regression_target(Output("", np.empty(0)))] * first_tree.n_outputs_
    return _core.ForestBuilder(
        list(getattr(estimator, "feature_names_in_", [""] * estimator.n_features_in_)),
        categories.categories_by_feature,
        targets,
        metadata,
        True,
        " ".join(f"scikit-learn {sklearn.__version__} {estimator!r}".split()),
        options,
    )


def _translate_parameters(estimator: Any, first_tree: Any) -> tuple[_core.Options, dict[str, Any]]:
    """Returns the training parameters as options, and the values that Options cannot hold."""
    values = first_tree.get_params() | {"random_state": estimator.random_state}
    values.pop("categorical_features", None)
    if type(estimator) in _TREE_TYPES:
        values |= {"bootstrap": False, "exact": True}
    else:
        values |= {"bootstrap": estimator.bootstrap, "max_samples": estimator.max_samples}
    if type(estimator) in _FOREST_TYPES:
        values["class_weight"] = getattr(estimator, "class_weight", None)
    else:
        values["tree_class_weight"] = values.get("class_weight") is not None
    if type(estimator) in _BAGGING_TYPES:
        values["max_features_per_tree"] = estimator.max_features
        values |= {"bootstrap_features": True} if estimator.bootstrap_features else {}
    if isinstance(values["random_state"], np.random.RandomState):
        values["random_state"] = None
    values = {OPTION_NAMES.get(name, name): value for name, value in values.items()}
    unsupported_values = {}
    for name, value in list(values.items()):
        try:
            make_options({name: value})
        except _core.OptionError:
            unsupported_values[name] = values.pop(name)
    return make_options(values), unsupported_values


def _read_node_values(estimator: Any, fitted_tree: Any) -> Floats:
    """Returns each node's prediction, with the classes of all outputs of `estimator` in order."""
    values: Floats = fitted_tree.tree_.value
    if type(estimator) is ensemble.BaggingClassifier:
        # A tree's labels are the indices of those classes that it was fitted on.
        all_values = np.zeros((len(values), estimator.n_classes_))
        all_values[:, fitted_tree.classes_] = values[:, 0]
        return all_values
    # Outputs are padded to the greatest class count.
    is_class = np.arange(values.shape[2]) < fitted_tree.tree_.n_classes[:, np.newaxis]
    return values if is_class.all() else values[:, is_class]

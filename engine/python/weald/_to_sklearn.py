"""Converts a fitted estimator to scikit-learn's class of the same name."""

import inspect
from copy import deepcopy
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree
from sklearn.base import clone
from sklearn.tree._tree import NODE_DTYPE, Tree

from weald._bagging import Bagging
from weald._base import Estimator
from weald._core import DataError, Schema
from weald._ensemble import Ensemble
from weald._errors import get_feature_label, make_feature_error
from weald._tree_arrays import TreeArrays
from weald._trees import DecisionTree
from weald._types import Floats, Integers
from weald._warnings import InputWarning, warn_at_caller

# scikit-learn 1.10 added categorical splits, with these values of the node field `split_kind`.
_HAS_CATEGORICAL_SPLITS = "split_kind" in NODE_DTYPE.names
_LEAF_KIND, _NUMERIC_SPLIT_KIND = -1, 0
_COPIED_ATTRIBUTES = ("n_features_in_", "n_outputs_", "n_classes_")
# The trees of scikit-learn's ensembles lack these attributes, or have class indices in them.
_TOP_LEVEL_ATTRIBUTES = (
    "classes_",
    "feature_names_in_",
    "oob_score_",
    "oob_decision_function_",
    "oob_prediction_",
)
# Any large data set has a few adjacent values that are equal in float32.
_MAX_FLOAT64_SPLIT_FRACTION = 0.01


def convert_estimator(estimator: Estimator) -> Any:
    forest = estimator._get_forest()
    if forest.schema.is_anomaly:
        raise DataError("to_sklearn does not support IsolationForest; use to_onnx or save")
    if forest.schema.is_survival:
        raise DataError("a survival forest cannot be converted, because scikit-learn has none")
    for name in ("calibration", "decision_threshold"):
        if (value := forest.options.get_value(name)) is not None:
            raise DataError(
                f"the model has {name}={value!r}, which scikit-learn's forests cannot apply; fit "
                f"it with {name}=None"
            )
    schema = forest.schema
    if isinstance(estimator, Ensemble):
        trees = [_convert_tree(tree, estimator) for tree in estimator.estimators_]
        converted = _make_ensemble(estimator, trees)
    else:
        assert isinstance(estimator, DecisionTree)
        trees = [converted := _convert_tree(estimator, None)]
    features = np.concatenate([tree.tree_.feature for tree in trees])
    thresholds = np.concatenate([tree.tree_.threshold for tree in trees])
    _check_numeric_splits(schema, features[features >= 0])
    _warn_of_float64_splits(schema, features[features >= 0], thresholds[features >= 0])
    _copy_attributes(estimator, converted, _TOP_LEVEL_ATTRIBUTES)
    return converted


def _check_numeric_splits(schema: Schema, split_features: Integers) -> None:
    """Rejects a split on a feature whose values scikit-learn would read differently."""
    one_hot_advice, time_advice = "one-hot encode it", "convert it to a number"
    for indices, description, advice in (
        (schema.categorical_indices, "is categorical", one_hot_advice),
        (schema.find_features_by_encoding("ordinal"), "is ordinal", "replace it by its codes"),
        (schema.find_features_by_encoding("timestamp"), "is a timestamp", time_advice),
        (schema.find_features_by_encoding("duration"), "is a duration", time_advice),
        (
            split_features if schema.sentinels else [],
            f"takes {schema.sentinels} as missing values",
            "replace them by NaN",
        ),
    ):
        if len(indices) > 0 and len(rejected := np.intersect1d(indices, split_features)) > 0:
            reason = f"{description}, which to_sklearn cannot convert; {advice} and fit again"
            raise make_feature_error(schema, int(rejected[0]), reason)


def _warn_of_float64_splits(schema: Schema, features: Integers, thresholds: Floats) -> None:
    """Training chooses a float32 threshold, unless the adjacent values are too close for one."""
    with np.errstate(over="ignore"):
        needs_float64 = thresholds.astype(np.float32) != thresholds
    counts = np.bincount(features, needs_float64)
    split_counts = np.bincount(features)
    for index in np.flatnonzero(counts > _MAX_FLOAT64_SPLIT_FRACTION * split_counts):
        column = get_feature_label(schema, int(index))
        warning = InputWarning(
            f"scikit-learn rounds X to float32, but {counts[index]:.0f} of {split_counts[index]} "
            f"splits on feature {column!r} need float64, so predictions may differ; subtract the "
            "feature's mean and fit again"
        )
        warning.column = column
        warn_at_caller(warning)


def _make_ensemble(ensemble: Ensemble, trees: list[Any]) -> Any:
    if not isinstance(ensemble, Bagging):
        family = "ExtraTrees" if trees[0].splitter == "random" else "RandomForest"
        converted = _make_unfitted(sklearn.ensemble, family, ensemble)
        converted.estimator_ = clone(converted.estimator)
    elif ensemble._is_classifier and ensemble.n_outputs_ > 1:
        raise DataError(
            f"the model has {ensemble.n_outputs_} outputs, but scikit-learn's BaggingClassifier "
            "takes one; fit a RandomForestClassifier with max_features=None instead"
        )
    else:
        converted = _make_unfitted(sklearn.ensemble, "Bagging", ensemble)
        if isinstance(ensemble.estimator, DecisionTree):
            converted.estimator = _make_unfitted(sklearn.tree, "DecisionTree", ensemble.estimator)
        converted.estimator_ = clone(trees[0])
        # Weald's trees take all columns.
        converted.estimators_features_ = [np.arange(ensemble.n_features_in_)] * len(trees)
    converted.n_estimators, converted.estimators_ = len(trees), trees
    _set_fitted_attributes(ensemble, converted)
    return converted


def _convert_tree(tree: DecisionTree, ensemble: Ensemble | None) -> Any:
    is_extra_tree = ensemble is not None and tree.splitter == "random"
    converted = _make_unfitted(sklearn.tree, "ExtraTree" if is_extra_tree else "DecisionTree", tree)
    _set_fitted_attributes(tree, converted)
    # Unlike `tree.tree_`, these arrays are freed after the conversion.
    arrays = TreeArrays(tree._forest, tree._get_leaf_statistics())
    converted.tree_, converted.max_features_ = _convert_arrays(arrays), tree.max_features_
    if tree._is_classifier:
        # As in scikit-learn, whose bagging indexes its probabilities by these classes.
        dtype = np.int64 if isinstance(ensemble, Bagging) else np.float64
        classes = [np.arange(count, dtype=dtype) for count in arrays.n_classes]
        converted.classes_ = classes if len(classes) > 1 else classes[0]
        converted.n_classes_ = np.array(converted.n_classes_, np.intp)[()]
    return converted


def _convert_arrays(arrays: TreeArrays) -> Tree:
    nodes = np.zeros(arrays.node_count, NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = arrays.children_left, arrays.children_right
    # scikit-learn compares a float32 value with a float64 threshold, so thresholds stay unrounded.
    for name in ("feature", "threshold", "n_node_samples", "weighted_n_node_samples"):
        nodes[name] = getattr(arrays, name)
    nodes["missing_go_to_left"] = arrays.missing_go_to_left
    # scikit-learn computes importances from differences of impurities, which NaN would destroy.
    nodes["impurity"] = arrays._compute_impurities(0)
    arguments = [arrays.n_features, arrays.n_classes.astype(np.intp), arrays.n_outputs]
    if _HAS_CATEGORICAL_SPLITS:
        nodes["split_kind"] = np.where(arrays.feature < 0, _LEAF_KIND, _NUMERIC_SPLIT_KIND)
        arguments.append(np.full(arrays.n_features, -1, np.intp))
    tree = Tree(*arguments)
    state = {"max_depth": arrays.max_depth, "node_count": arrays.node_count}
    tree.__setstate__(state | {"nodes": nodes, "values": arrays.value})
    return tree


def _make_unfitted(module: Any, family: str, source: Estimator) -> Any:
    """Returns the estimator of `family` in `module`, with those parameters of `source` it has."""
    estimator_class = getattr(
        module, family + ("Classifier" if source._is_classifier else "Regressor")
    )
    names = inspect.signature(estimator_class).parameters.keys() - {"categorical_features"}
    parameters = {name: getattr(source, name) for name in names if hasattr(source, name)}
    # Bagging takes no max_samples=None before scikit-learn 1.8.
    if parameters.get("max_samples", 0) is None:
        del parameters["max_samples"]
    return estimator_class(**clone(parameters, safe=False))


def _set_fitted_attributes(source: Estimator, converted: Any) -> None:
    _copy_attributes(source, converted, _COPIED_ATTRIBUTES)
    if _HAS_CATEGORICAL_SPLITS:
        converted.is_categorical_ = None


def _copy_attributes(source: Estimator, converted: Any, names: tuple[str, ...]) -> None:
    vars(converted).update(
        {name: deepcopy(getattr(source, name)) for name in names if hasattr(source, name)}
    )

"""What `shap.TreeExplainer(estimator)` returns for one of Weald's estimators."""

import inspect
from copy import copy
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
import shap
from scipy.sparse import issparse

from weald import _core
from weald._base import Estimator
from weald._errors import make_feature_error
from weald._isolation import IsolationForest
from weald._types import Array, Data, EncodedFeatures, Floats


class TreeExplainer(shap.TreeExplainer):
    """Takes the input of the estimator's `predict`, and returns results in shap's shapes.

    The engine computes path-dependent SHAP values. shap's own algorithms compute everything else.
    """

    # During __call__: its X, which shap passes back to this class, and the encoding of that X.
    _call_input: tuple[Data, EncodedFeatures] | None = None

    def __init__(
        self,
        model: Estimator,
        data: Data = None,
        model_output: str = "raw",
        feature_perturbation: str = "auto",
        feature_names: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        model._get_forest()
        if isinstance(model, IsolationForest):
            # shap explains the path length of scikit-learn's isolation forest too.
            model = model._get_path_length_regressor()
        inspect.signature(shap.TreeExplainer.__init__).bind(self, model, **kwargs)
        # A later `fit` of `model` does not affect the shallow copy.
        shap.Explainer.__init__(self, copy(model), data, feature_names=feature_names)
        self.data_feature_names = (model._names or None) if feature_names is None else feature_names
        self.model_output = model_output
        self._arguments = kwargs | {
            "model_output": model_output,
            "feature_perturbation": feature_perturbation,
        }
        self._uses_engine = (
            data is None
            and model_output == "raw"
            and feature_perturbation in ("auto", "tree_path_dependent")
        )
        if self._uses_engine:
            self.data, self.feature_perturbation = None, "tree_path_dependent"
            self.expected_value = self._get_engine_expected_value()
        else:
            self.data = getattr(self.masker, "data", None)
            self.feature_perturbation = self._rank_explainer.feature_perturbation
            self.expected_value = self._rank_explainer.expected_value

    @staticmethod
    def supports_model_with_masker(model: Any, masker: Any) -> bool:
        return masker is None or isinstance(masker, shap.maskers.Independent)

    def __call__(self, X: Data, *args: Any, **kwargs: Any) -> Any:
        features = self._encode_rows(X)
        self._call_input = X, features
        try:
            explanation = super().__call__(X, *args, **kwargs)
        finally:
            self._call_input = None
        if isinstance(features, _core.EncodedMatrix) and np.ndim(explanation.data) != 1:
            # shap's plots need an array of numbers.
            forest = self.model._forest
            explanation.data = _core.copy_compared_values(forest, features)
            explanation.display_data = _decode_values(forest.schema, explanation.data)
        return explanation

    def shap_values(
        self,
        X: Data,
        y: Data = None,
        tree_limit: int | None = None,
        approximate: bool = False,
        check_additivity: bool = True,
        from_call: bool = False,
    ) -> Array:
        if not self._uses_engine or approximate or tree_limit not in (None, -1):
            return self._call_shap("shap_values", X, y, tree_limit, approximate, check_additivity)
        values = self.model._compute_shap_values(self._encode_rows(X))
        self.expected_value = self._get_engine_expected_value()
        # shap has one axis for the classes of all outputs, and none for a single class.
        values = np.concatenate(values, axis=-1) if isinstance(values, list) else values
        values = values.reshape(values.shape[:2]) if len(self.expected_value) == 1 else values
        return np.asarray(values[0] if _is_single_row(X) else values)

    def shap_interaction_values(
        self, X: Data, y: Data = None, tree_limit: int | None = None
    ) -> Array:
        return self._call_shap("shap_interaction_values", X, y, tree_limit)

    def _encode_rows(self, X: Data) -> EncodedFeatures:
        if (call_input := self._call_input) is not None and call_input[0] is X:
            return call_input[1]
        if isinstance(X, pd.Series):
            X = X.to_frame().T.infer_objects()
        elif _is_single_row(X):
            X = X[np.newaxis]
        return cast(EncodedFeatures, self.model._encode_features(X))

    def _get_engine_expected_value(self) -> Floats:
        values = self.model.expected_value_
        return np.concatenate(values) if isinstance(values, list) else np.atleast_1d(values)

    def _call_shap(self, method_name: str, X: Data, *arguments: Any) -> Array:
        ranks = self._compute_ranks(X)
        method = getattr(self._rank_explainer, method_name)
        values = method(ranks[0] if _is_single_row(X) else ranks, *arguments)
        self.expected_value = self._rank_explainer.expected_value
        return np.asarray(values)

    def _compute_ranks(self, X: Data) -> Floats:
        return self._rank_model.compute_ranks(self._encode_rows(X.toarray() if issparse(X) else X))

    @cached_property
    def _rank_model(self) -> "RankModel":
        return RankModel(self.model)

    @cached_property
    def _rank_explainer(self) -> Any:
        masker = self.masker
        # shap rejects every other type of masker.
        if type(masker) is shap.maskers.Independent:
            rows = masker.data
            if masker.output_dataframe:
                rows = pd.DataFrame(rows, columns=masker.feature_names).infer_objects()
            ranks = self._compute_ranks(rows)
            masker = shap.maskers.Independent(ranks, max_samples=len(ranks))
        return shap.TreeExplainer(self._rank_model.make_shap_model(), masker, **self._arguments)


class RankModel:
    """The trees with each threshold replaced by its rank among the thresholds of its feature.

    shap's interventional algorithm rounds thresholds to float32, which preserves the ranks.
    """

    def __init__(self, estimator: Estimator) -> None:
        forest = estimator._get_forest()
        if forest.postprocessing.calibrations:
            raise _core.OptionError(
                "the model is calibrated, so only path-dependent SHAP values are available; omit "
                "data, model_output, approximate, tree_limit and interactions, or fit it with "
                "calibration=None"
            )
        self._estimator = estimator
        self._trees = list(map(forest.get_tree_arrays, range(forest.tree_count)))
        features = np.concatenate(
            [np.where(nodes["left"] == 0, -1, nodes["feature"]) for nodes in self._trees]
        )
        if len(categorical_indices := np.intersect1d(features, forest.schema.categorical_indices)):
            raise make_feature_error(
                forest.schema,
                int(categorical_indices[0]),
                "is categorical, so only path-dependent SHAP values are available; omit data, "
                "model_output, approximate, tree_limit and interactions, or one-hot encode it",
            )
        thresholds = np.concatenate([nodes["threshold"] for nodes in self._trees])
        self._thresholds_by_feature: dict[int, Floats] = {}
        order = np.argsort(features)
        for node_indices in np.split(order, np.flatnonzero(np.diff(features[order])) + 1):
            distinct_thresholds, ranks = np.unique(thresholds[node_indices], return_inverse=True)
            thresholds[node_indices] = ranks
            self._thresholds_by_feature[features[node_indices[0]]] = distinct_thresholds
        del self._thresholds_by_feature[-1]
        end_offsets = np.cumsum([len(nodes["left"]) for nodes in self._trees])
        self._threshold_ranks = np.split(thresholds, end_offsets[:-1])

    def compute_ranks(self, features: EncodedFeatures) -> Floats:
        """Replaces each value by the number of its feature's thresholds that are less than it."""
        values = _core.copy_compared_values(self._estimator._forest, features)
        for feature_index, thresholds in self._thresholds_by_feature.items():
            column = values[:, feature_index]
            column[:] = np.where(np.isnan(column), np.nan, np.searchsorted(thresholds, column))
        return values

    def make_shap_model(self) -> dict[str, Any]:
        """Returns the trees in the dictionary format of shap's TreeEnsemble."""
        trees = list(map(self._make_shap_tree, self._trees, self._threshold_ranks))
        if self._estimator._is_classifier:
            return {"trees": trees, "tree_output": "probability"}
        return {"trees": trees, "tree_output": "raw_value", "objective": "squared_error"}

    def _make_shap_tree(self, nodes: dict[str, Array], ranks: Floats) -> dict[str, Array]:
        is_leaf = nodes["left"] == 0
        left, right = np.where(is_leaf, -1, [nodes["left"], nodes["right"]])
        return {
            "children_left": left,
            "children_right": right,
            "children_default": np.where(nodes["missing_left"], left, right),
            "features": np.where(is_leaf, -1, nodes["feature"]),
            "thresholds": ranks,
            "values": nodes["value"].reshape(len(ranks), -1) / len(self._trees),
            "node_sample_weight": nodes["weight"],
        }


def _decode_values(schema: _core.Schema, values: Floats) -> Array | None:
    """Returns `values` with categories and timestamps as strings, or None if there are none."""
    columns = {
        index: pd.to_datetime(values[:, index], unit="s").astype(str).fillna("missing")
        for index in schema.find_features_by_encoding("timestamp")
    }
    for index in schema.categorical_indices + schema.find_features_by_encoding("ordinal"):
        labels = np.array([*schema.get_categories(index), "missing"], dtype=object)
        columns[index] = labels[np.nan_to_num(values[:, index], nan=-1).astype(np.intp)]
    if not columns:
        return None
    decoded_values = values.astype(object)
    for index, column in columns.items():
        decoded_values[:, index] = column
    return decoded_values


def _is_single_row(X: Data) -> bool:
    """Whether X has one dimension, which shap takes as a single row."""
    return isinstance(X, pd.Series | np.ndarray) and X.ndim == 1

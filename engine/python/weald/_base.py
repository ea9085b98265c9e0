"""The base class of all estimators. Hyperparameters are dataclass fields."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils.validation import check_is_fitted

from weald import _core
from weald._column_labels import read_column_label_metadata
from weald._errors import make_option_error
from weald._features import (
    is_native_float_array,
    is_pandas_frame,
    read_for_fit,
    read_for_prediction,
)
from weald._memory import reserve_copies
from weald._options import OPTION_NAMES, has_row_sampling, make_options, resolve_seed
from weald._state import EstimatorState
from weald._targets import (
    Output,
    Rows,  # Pickles of version 0.3.0 refer to this class as weald._base.Rows.
    make_classification_target,
    make_label_dtype_metadata,
    make_regression_target,
    read_row_data,
)
from weald._threads import get_thread_count
from weald._tree_arrays import compute_decision_paths
from weald._types import (
    Array,
    Categorical,
    Data,
    EncodedFeatures,
    Features,
    Floats,
    Integers,
    OutOfBagResult,
    ProgressCallback,
    TrainingInputs,
)

# Model metadata key for the estimator family. It is set if the options do not determine the family.
FAMILY_METADATA_KEY = "python.estimator"


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(EstimatorState):
    random_state: int | np.random.RandomState | None = None
    categorical_features: Categorical = "from_dtype"

    # As in scikit-learn's forests, metadata routing passes `groups` to `fit` only on request.
    __metadata_request__fit: ClassVar[dict[str, object]] = {"groups": False}
    _family: ClassVar[str | None] = None
    _is_classifier: ClassVar[bool]
    # Pickles of version 0.3.0 contain the names of the next two attributes.
    # Column count at which a native float array skips validation; 0 disables this fast path.
    _plain_width = 0
    # Column labels of the training frame, if they were not strings.
    _column_labels = cast("Sequence[object] | None", None)

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Train the trees.

        Returns
        -------
        self : estimator
            The fitted estimator.

        Examples
        --------
        {iris}
        >>> weald.RandomForestClassifier(random_state=0).fit(X, y).classes_
        array([0, 1, 2])
        """
        row_data = read_row_data(y, sample_weight, groups)
        with self._translate_option_errors():
            self._fit(X, row_data)
        self._record_default_column_labels(X)
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file that `weald.load`, the command line, C and C++ can read.

        Examples
        --------
        {iris_forest}
        >>> forest.save("iris.weald")
        >>> weald.load("iris.weald").n_estimators
        100
        """
        self._check_savable()
        self._get_forest().save(path)

    def to_onnx(self, path: str | PathLike[str], dtype: DTypeLike = np.float32) -> None:
        """Write the model in ONNX format.

        The graph's input is `features`, of shape (n_rows, n_features). Its outputs are `label` and
        `probabilities`, or `prediction` in regression.

        Examples
        --------
        {iris_forest}
        >>> forest.to_onnx("iris.onnx")
        """
        if np.dtype(dtype) not in (np.float32, np.float64):
            raise make_option_error("dtype", f"must be float32 or float64, not {np.dtype(dtype)}")
        self._get_forest().save_onnx(path, np.dtype(dtype) == np.float64)

    def to_sklearn(self) -> Any:
        """Convert to scikit-learn's class of the same name, with the same trees.

        Returns
        -------
        estimator : scikit-learn estimator
            It rounds X to float32, so it predicts as this estimator does for `X.astype(float32)`.

        Raises
        ------
        DataError
            If a tree splits on categories or times, or if the model has sentinels, a calibration or
            a decision threshold.

        Examples
        --------
        {iris_forest}
        >>> type(forest.to_sklearn())
        <class 'sklearn.ensemble._forest.RandomForestClassifier'>
        """
        from weald._to_sklearn import convert_estimator  # sklearn.ensemble is slow to import.

        return convert_estimator(self)

    @property
    def is_categorical_(self) -> Array | None:
        schema = self._get_forest().schema
        indices = schema.categorical_indices + schema.find_features_by_encoding("ordinal")
        return np.isin(np.arange(schema.feature_count), indices) if indices else None

    @property
    def feature_importances_(self) -> Floats:
        return self._get_forest().compute_importances()

    def shap_values(self, X: Data) -> Any:
        """Compute exact path-dependent SHAP values.

        Returns
        -------
        values : ndarray of shape (n_rows, n_features[, n_classes or n_outputs])
            A row's values plus `expected_value_` sum to its `predict_proba`, calibrated or not, or
            to its `predict` in regression. A multi-output classifier returns a list of arrays.

        Examples
        --------
        {iris_forest}
        >>> values = forest.shap_values(X[:5])
        >>> values.shape
        (5, 4, 3)
        >>> abs(values[0].sum(axis=0) + forest.expected_value_).round(3)
        array([1., 0., 0.])
        """
        return self._compute_shap_values(self._encode_features(X))

    def _compute_shap_values(self, features: EncodedFeatures) -> Any:
        return self._reshape_output(
            self._get_or_build("_explainer", self._build_explainer).compute_shap_values(
                self._get_forest(), features, self._get_thread_count()
            )
        )

    @property
    def expected_value_(self) -> Any:
        return self._reshape_output(
            self._get_or_build("_explainer", self._build_explainer).get_base_values()
        )

    def _check_savable(self) -> None:
        """Raises if a model file would predict differently from this estimator."""

    def _build_explainer(self) -> _core.Explainer:
        return _core.Explainer(self._get_forest(), self._get_thread_count())

    @cached_property
    def _needs_encoding(self) -> bool:
        """Whether any feature needs encoding, in which case array input is encoded too."""
        return self._get_forest().schema.needs_encoding

    def _reshape_output(self, values: Floats) -> Any:
        """Converts `values`, whose last axis is classes or outputs, to the public result shape."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_forest")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags

    def _fit(self, X: Data, row_data: Rows) -> None:
        raise NotImplementedError

    def _record_default_column_labels(self, X: Data) -> None:
        """The model does not store the labels 0, 1, 2, ... of a training frame."""
        if is_pandas_frame(X) and not self._names and self._column_labels is None:
            self._column_labels = range(self.n_features_in_)

    def _get_option_values(self) -> dict[str, Any]:
        """Returns the parameters keyed by engine option name. The engine rejects unknown names."""
        return {OPTION_NAMES.get(f.name, f.name): getattr(self, f.name) for f in fields(self)}

    def _get_parameter_names_by_option(self) -> dict[str, str]:
        return {option: parameter for parameter, option in OPTION_NAMES.items()}

    @contextmanager
    def _translate_option_errors(self) -> Iterator[None]:
        """Re-raises an OptionError with the estimator's parameter name instead of the option's."""
        try:
            yield
        except _core.OptionError as error:
            parameter = self._get_parameter_names_by_option().get(error.option or "")
            if parameter is None:
                raise
            raise make_option_error(parameter, error.reason or "") from None

    def _make_targets(self, outputs: list[Output]) -> list[_core.Target]:
        return list(
            map(
                make_classification_target if self._is_classifier else make_regression_target,
                outputs,
            )
        )

    def _train_forest(
        self,
        X: Data,
        row_data: Rows,
        option_values: dict[str, Any],
        previous_forest: _core.Forest | None = None,
        progress_callback: ProgressCallback | None = None,
    ) -> tuple[_core.Forest, OutOfBagResult | None, Features]:
        """Also returns X as it was read for training."""
        inputs = self._make_inputs(X, row_data, option_values["categorical_features"])
        if previous_forest is not None:
            inputs = inputs._replace(metadata=previous_forest.schema.metadata | inputs.metadata)
        options = self._make_options(option_values)
        if row_data.groups is not None and not has_row_sampling(option_values):
            message = "groups has no effect, because every tree is trained on every row"
            warnings.warn(message, UserWarning, stacklevel=4)
        forest, oob = _core.fit_forest(inputs, options, previous_forest, progress_callback)
        return forest, oob, inputs.features

    def _make_inputs(
        self, X: Data, row_data: Rows, categorical_features: Categorical
    ) -> TrainingInputs:
        copy_bytes = self._reserve_copies(X, row_data)
        features, categorical_indices, metadata = read_for_fit(
            X, categorical_features, self._get_thread_count()
        )
        metadata |= make_label_dtype_metadata(row_data.outputs) if self._is_classifier else {}
        metadata |= {FAMILY_METADATA_KEY: self._family} if self._family else {}
        targets = self._make_targets(row_data.outputs)
        return TrainingInputs(
            features,
            targets,
            row_data.weights,
            row_data.groups,
            metadata,
            categorical_indices,
            copy_bytes,
        )

    def _reserve_copies(self, X: Data, row_data: Rows) -> int:
        value_count = sum(len(output.values) for output in row_data.outputs)
        return reserve_copies(getattr(self, "memory", None), X, value_count)

    def _make_options(self, option_values: dict[str, Any]) -> _core.Options:
        values = option_values | {
            "seed": resolve_seed(option_values["seed"]),
            "threads": self._get_thread_count(),
        }
        del values["categorical_features"]
        return make_options(values)

    def _make_resource_options(self) -> _core.Options:
        return make_options(
            {"threads": self._get_thread_count(), "memory": getattr(self, "memory", None)}
        )

    def _set_forest(self, forest: _core.Forest) -> None:
        """Stores `forest` and resets the fitted attributes from its schema."""
        self._clear_derived_attributes()
        schema = forest.schema
        self._forest = forest
        self._names = schema.feature_names
        self._column_labels = read_column_label_metadata(schema.metadata)
        self.n_features_in_ = schema.feature_count
        self.n_outputs_ = len(schema.outputs)
        if self._names:
            self.feature_names_in_ = np.array(self._names, dtype=object)
        self._plain_width = 0 if self._names or schema.needs_encoding else self.n_features_in_

    def _get_forest(self) -> _core.Forest:
        if not hasattr(self, "_forest"):
            check_is_fitted(self)
        return self._forest

    def _get_thread_count(self) -> int:
        return get_thread_count(getattr(self, "n_jobs", None))

    def _encode_features(self, X: Data) -> EncodedFeatures:
        if is_native_float_array(X) and X.shape[1] == self._plain_width:
            return X  # type: ignore[no-any-return]
        forest = self._get_forest()
        features = read_for_prediction(self, X)
        if isinstance(features, _core.Table):
            return features.encode(forest, self._get_thread_count())
        return features

    def _compute_leaf_indices(self, X: Data) -> Integers:
        features = self._encode_features(X)
        return self._forest.apply(features, self._get_thread_count())

    def _compute_decision_paths(self, X: Data) -> tuple[Any, Integers]:
        features = self._encode_features(X)
        return compute_decision_paths(self._forest, features, self._get_thread_count())

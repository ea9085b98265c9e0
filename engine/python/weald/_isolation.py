"""The isolation forest, with scikit-learn's interface for outlier detection."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.validation import _num_samples

from weald import _core
from weald._docstrings import document_class
from weald._ensemble import ProgressPrinter, check_run_parameters
from weald._errors import make_option_error
from weald._forests import ExtraTreesRegressor
from weald._proximities import ProximityMixin
from weald._targets import Rows, read_weights
from weald._trees import DecisionTree
from weald._types import Array, CountOrFraction, Data, Floats, Integers
from weald._views import Trees, recover_option_values, select_parameters


@document_class
@dataclass(eq=False, repr=False, kw_only=True)
class IsolationForest(OutlierMixin, ProximityMixin):
    """Anomaly detection by random splits, which isolate an unusual row in few steps.

    A row with mean path length h has the anomaly score 2 ** (-h / c), where c is the expected
    path length for `max_samples_` rows (Liu, Ting and Zhou, 2008).

    Examples
    --------
    >>> import weald
    >>> X = [[-1.1], [0.3], [0.5], [100.0]]
    >>> weald.IsolationForest(random_state=0).fit(X).predict([[0.1], [0.4], [90.0]])
    array([ 1,  1, -1])
    """

    n_estimators: int = 100
    max_samples: CountOrFraction | Literal["auto"] = "auto"
    contamination: float | Literal["auto"] = "auto"
    max_features: CountOrFraction = 1.0
    bootstrap: bool = False
    n_jobs: int | None = None
    verbose: int = 0
    warm_start: bool = False

    _is_classifier = False

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:  # type: ignore[override]
        """Train the trees, and fit `offset_` if `contamination` is a number.

        Returns
        -------
        self : estimator
            The fitted estimator.

        Examples
        --------
        {iris}
        >>> weald.IsolationForest(random_state=0).fit(X).max_samples_
        150
        """
        weights = (
            None if sample_weight is None else read_weights(sample_weight, _num_samples(X), "X")
        )
        with self._translate_option_errors():
            self._fit(X, Rows([], weights, None))
        self._record_default_column_labels(X)
        return self

    def fit_predict(self, X: Data, y: Data = None, **kwargs: Any) -> Integers:
        """Fit the forest, and predict its training rows. `kwargs` are passed to `fit`.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
            -1 for an outlier, and 1 for an inlier.

        Examples
        --------
        {iris}
        >>> labels = weald.IsolationForest(contamination=0.1, random_state=0).fit_predict(X)
        >>> int((labels == -1).sum())
        15
        """
        return self.fit(X, **kwargs).predict(X)

    def predict(self, X: Data) -> Integers:
        """Classify each row as an outlier or an inlier.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
            -1 if `decision_function` is negative, and otherwise 1.

        Examples
        --------
        {iris_isolation}
        >>> forest.predict([[5.8, 2.8, 4.3, 1.3], [9.0, 5.0, 0.5, 3.0]])
        array([ 1, -1])
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def decision_function(self, X: Data) -> Floats:
        """Compute `score_samples` minus `offset_`.

        Returns
        -------
        margins : ndarray of shape (n_rows,)
            Negative for an outlier.

        Examples
        --------
        {iris_isolation}
        >>> forest.decision_function([[9.0, 5.0, 0.5, 3.0]]) < 0
        array([ True])
        """
        scores = self.score_samples(X)
        scores -= self.offset_
        return scores

    def score_samples(self, X: Data) -> Floats:
        """Compute the negated anomaly score of each row.

        Returns
        -------
        scores : ndarray of shape (n_rows,)
            Values from -1 to 0, which are lower for more unusual rows. The command line, C, C++
            and ONNX give the positive score.

        Examples
        --------
        {iris_isolation}
        >>> forest.score_samples([[5.8, 2.8, 4.3, 1.3], [9.0, 5.0, 0.5, 3.0]]).round(1)
        array([-0.4, -0.7])
        """
        features = self._encode_features(X)
        scores = self._forest.predict(features, self._get_thread_count())
        return np.negative(scores, out=scores)

    @property
    def max_samples_(self) -> int:
        return int(self._get_forest().options.get_value("max_samples"))

    @property
    def feature_importances_(self) -> Floats:
        raise AttributeError(
            "IsolationForest has no feature_importances_, because its splits are random; use "
            "shap_values"
        )

    @property
    def estimator_(self) -> DecisionTree:
        return self._get_path_length_regressor().estimator_

    @property
    def estimators_(self) -> Trees:
        return self._get_path_length_regressor().estimators_

    @property
    def estimators_features_(self) -> list[Integers]:
        return self._get_path_length_regressor().estimators_features_

    @property
    def estimators_samples_(self) -> list[Array]:
        return self._get_path_length_regressor().estimators_samples_

    def _check_savable(self) -> None:
        fitted_offset = -_core.get_anomaly_threshold(self._get_forest())
        if self.offset_ != fitted_offset:
            raise _core.OptionError(
                f"offset_ was changed from {fitted_offset} to {self.offset_}, which a model file "
                "cannot store; fit with contamination, or pickle the estimator"
            )

    def __len__(self) -> int:
        return self._get_forest().tree_count

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

    def _get_path_length_regressor(self) -> ExtraTreesRegressor:
        """Returns the same trees as a regressor that predicts the mean path length."""

        def build_regressor() -> ExtraTreesRegressor:
            forest = _core.make_path_length_forest(self._get_forest())
            parameters = select_parameters(ExtraTreesRegressor, recover_option_values(forest))
            parameters.update(n_jobs=self.n_jobs, memory=None)
            regressor = ExtraTreesRegressor(**parameters)
            regressor._set_forest(forest)
            regressor._column_labels, regressor._bagged = self._column_labels, self._bagged
            return regressor

        return self._get_or_build("_path_length_regressor", build_regressor)

    def _reshape_output(self, values: Floats) -> Any:
        return 0.0 - values[..., 0]

    def _get_parameter_names_by_option(self) -> dict[str, str]:
        return super()._get_parameter_names_by_option() | {"max_features_per_tree": "max_features"}

    def _get_option_values(self) -> dict[str, Any]:
        option_values = super()._get_option_values()
        check_run_parameters(option_values.pop("verbose"), option_values.pop("warm_start"))
        option_values["max_features_per_tree"] = option_values.pop("max_features")
        max_samples = self.max_samples
        if isinstance(max_samples, str) and max_samples == "auto":
            option_values["max_samples"] = _core.DEFAULT_ANOMALY_BAG_SIZE
        elif max_samples is None or isinstance(max_samples, str):
            reason = f"must be 'auto', a count or a fraction, not {max_samples!r}"
            raise make_option_error("max_samples", reason)
        return option_values

    def _fit(self, X: Data, row_data: Rows) -> None:
        option_values = self._get_option_values()
        inputs = self._make_inputs(X, row_data, self.categorical_features)
        previous_forest = self._forest if self.warm_start and self.__sklearn_is_fitted__() else None
        previous_regressor = None
        if previous_forest is not None:
            previous_regressor = vars(self).get("_path_length_regressor")
            inputs = inputs._replace(metadata=previous_forest.schema.metadata | inputs.metadata)
            option_values["seed"] = previous_forest.options.get_value("seed")
        initial_tree_count = 0 if previous_forest is None else previous_forest.tree_count
        progress_printer = ProgressPrinter(initial_tree_count) if self.verbose else None
        forest = _core.fit_anomaly_forest(
            inputs, self._make_options(option_values), previous_forest, progress_printer
        )
        if progress_printer:
            progress_printer.print_progress(forest.tree_count, forest.tree_count)
        self._set_forest(forest)
        self._bagged: Rows | None = row_data
        if previous_regressor is not None:
            self.estimators_.reuse_views(previous_regressor.estimators_)
        self._warn_about_fit(initial_tree_count)

    def _warn_about_fit(self, initial_tree_count: int) -> None:
        """The messages contain scikit-learn's, so that existing filters match them."""
        if initial_tree_count == self.n_estimators:
            message = "Warm-start fitting without increasing n_estimators does not fit new trees."
            warnings.warn(message, UserWarning, stacklevel=4)
        if isinstance(self.max_samples, Integral) and self.max_samples_ < int(self.max_samples):
            message = (
                f"max_samples ({self.max_samples}) is greater than the total number of samples "
                f"({self.max_samples_}). max_samples will be set to n_samples for estimation."
            )
            warnings.warn(message, UserWarning, stacklevel=4)

    def _set_forest(self, forest: _core.Forest) -> None:
        super()._set_forest(forest)
        self._bagged = None
        self.offset_ = -_core.get_anomaly_threshold(forest)


def make_unfitted_isolation_forest(forest: _core.Forest) -> IsolationForest:
    """Returns an estimator with the parameters that reproduce `forest`."""
    values = recover_option_values(forest)
    del values["threads"]
    values["max_features"] = values["max_features_per_tree"]
    if values["max_samples"] == min(_core.DEFAULT_ANOMALY_BAG_SIZE, forest.training_row_count):
        values["max_samples"] = "auto"
    return IsolationForest(**select_parameters(IsolationForest, values))

"""Prediction and class labels, shared by all classifiers."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from weald import _core
from weald._base import Estimator
from weald._targets import (
    get_class_labels,
)
from weald._types import (
    Array,
    Data,
    Floats,
    Integers,
)


def _unwrap_single_output(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values or None


class Classifier(ClassifierMixin, Estimator):
    _is_classifier = True

    def predict(self, X: Data) -> Array:
        """Predict the most probable class, or the class that `decision_threshold_` selects.

        Returns
        -------
        labels : ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The class labels. Ties resolve to the first in `classes_`.

        Examples
        --------
        {iris_forest}
        >>> forest.predict(X[[0, 50, 100]])
        array([0, 1, 2])
        """
        features = self._encode_features(X)
        return self._decode_labels(self._forest.predict_class(features, self._get_thread_count()))

    def predict_proba(self, X: Data) -> Any:
        """Predict the probability of each class.

        Returns
        -------
        probabilities : ndarray of shape (n_rows, n_classes), or list of ndarray
            The columns follow `classes_`. Several outputs give one array each.

        Examples
        --------
        {iris_forest}
        >>> forest.predict_proba(X[:1])
        array([[1., 0., 0.]])
        """
        features = self._encode_features(X)
        return self._reshape_output(self._forest.predict_proba(features, self._get_thread_count()))

    def predict_log_proba(self, X: Data) -> Any:
        """Predict the natural logarithm of `predict_proba`.

        Returns
        -------
        log_probabilities : ndarray of shape (n_rows, n_classes), or list of ndarray
            The columns follow `classes_`. Several outputs give one array each.

        Examples
        --------
        {iris_forest}
        >>> forest.predict_log_proba(X[:1])
        array([[  0., -inf, -inf]])
        """
        probabilities = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(probabilities) if self.n_outputs_ == 1 else [*map(np.log, probabilities)]

    @property
    def calibration_(self) -> Any:
        return _unwrap_single_output(self._get_forest().postprocessing.calibrations)

    @property
    def decision_threshold_(self) -> Any:
        return _unwrap_single_output(self._get_forest().postprocessing.thresholds)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _set_forest(self, forest: _core.Forest) -> None:
        super()._set_forest(forest)
        self._classes = classes = get_class_labels(forest.schema)
        self.classes_: Any = classes[0] if len(classes) == 1 else classes
        self.n_classes_: Any = len(classes[0]) if len(classes) == 1 else [*map(len, classes)]

    def _decode_labels(self, class_indices: Integers) -> Array:
        if class_indices.ndim == 1:
            return self._classes[0][class_indices]
        return np.column_stack(
            [classes[class_indices[:, i]] for i, classes in enumerate(self._classes)]
        )

    def _reshape_output(self, values: Floats) -> Any:
        return values if self.n_outputs_ == 1 else self._split_by_output(values)

    def _split_by_output(self, probabilities: Floats) -> list[Floats]:
        end_offsets = np.cumsum([len(classes) for classes in self._classes])
        return [part.copy() for part in np.split(probabilities, end_offsets[:-1], axis=-1)]

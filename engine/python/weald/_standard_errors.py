"""Standard errors of an ensemble's predictions."""

from typing import Any

from weald import _core
from weald._base import Estimator
from weald._targets import Rows, read_groups, read_outputs, read_weights
from weald._types import Data
from weald._warnings import warn_at_caller


class StandardErrorMixin(Estimator):
    _bagged: Rows | None

    def predict_standard_error(
        self, X: Data, *, y: Data = None, sample_weight: Data = None, groups: Data = None
    ) -> Any:
        """Estimate the standard deviation of each prediction over new training sets.

        It uses the infinitesimal jackknife on the bags, by group if `fit` had `groups`. That takes
        many more trees than prediction: a `UserWarning` says how many, if there are too few.

        Returns
        -------
        standard_errors : ndarray, or list of ndarray
            In the shape of `predict_proba`, or of `predict` in regression. A value is 0 only if all
            trees agree.

        Raises
        ------
        OptionError
            If the model is imported, or every tree was trained on the same rows.
        DataError
            If the bags depend on training inputs that are neither stored nor passed.

        Examples
        --------
        {iris}
        >>> forest = weald.RandomForestClassifier(2000, random_state=0).fit(X, y)
        >>> forest.predict_standard_error(X[[0, 70]]).round(1)
        array([[0. , 0. , 0. ],
               [0. , 0.5, 0.5]])
        """
        features = self._encode_features(X)
        if y is None and sample_weight is None and groups is None:
            estimator = self._get_or_build("_standard_errors", self._build_standard_errors)
        else:
            estimator = self._build_standard_errors(y, sample_weight, groups)
        values, message = estimator.predict(self._forest, features, self._get_thread_count())
        if message:
            warn_at_caller(UserWarning(message))
        return self._reshape_output(values)

    def _build_standard_errors(
        self, y: Data = None, sample_weight: Data = None, groups: Data = None
    ) -> _core.StandardErrors:
        forest = self._get_forest()
        stored = self._bagged or Rows([], None, None)
        row_count = forest.training_row_count
        targets = self._make_targets(stored.outputs if y is None else read_outputs(y))
        weights = (
            stored.weights if sample_weight is None else read_weights(sample_weight, row_count)
        )
        group_ids = stored.groups if groups is None else read_groups(groups, row_count)
        try:
            return _core.StandardErrors.create(
                forest, targets, weights, group_ids, self._get_thread_count()
            )
        except _core.DataError as error:
            raise _core.DataError(
                f"{error}; pass the y, sample_weight and groups of fit to predict_standard_error"
            ) from None

"""Point, quantile and interval prediction, shared by all regressors."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from weald import _core
from weald._base import Estimator
from weald._targets import (
    convert_times,
    read_outputs,
)
from weald._types import (
    Array,
    Data,
    Floats,
)


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, Estimator):
    quantiles: bool = False

    _is_classifier = False

    def predict(self, X: Data) -> Floats:
        """Predict the mean of the trees' predictions.

        Returns
        -------
        predictions : ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The predicted targets. Timestamps and durations are in seconds.

        Examples
        --------
        {diabetes}
        >>> weald.RandomForestRegressor(random_state=0).fit(X, y).predict(X[:3]).round()
        array([177.,  80., 151.])
        """
        features = self._encode_features(X)
        return self._forest.predict(features, self._get_thread_count())

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Compute the coefficient of determination, R², of `predict`.

        As in `fit`, timestamps and durations in `y` become seconds.

        Returns
        -------
        r2 : float
            1 for exact predictions, and 0 for predicting the mean. Several outputs are averaged.

        Examples
        --------
        {diabetes}
        >>> forest = weald.RandomForestRegressor(random_state=0).fit(X[:300], y[:300])
        >>> round(forest.score(X[300:], y[300:]), 1)
        0.4
        """
        targets = np.column_stack([convert_times(output.values) for output in read_outputs(y)])
        return float(super().score(X, targets, sample_weight))

    def predict_quantiles(
        self, X: Data, q: Sequence[float] | Array | float, *, plain: bool = False
    ) -> Floats:
        """Predict quantiles of the target. Requires `quantiles=True`.

        The quantiles are calibrated out of bag; a `UserWarning` is issued if the forest does not
        allow that.

        Returns
        -------
        quantiles : ndarray of shape (n_rows, n_quantiles), or (n_rows,) for a scalar `q`
            Each row's quantiles, which never decrease with the probability.

        Examples
        --------
        {diabetes}
        >>> forest = weald.RandomForestRegressor(quantiles=True, random_state=0).fit(X[1:], y[1:])
        >>> forest.predict_quantiles(X[:1], [0.05, 0.5, 0.95]).round()
        array([[ 90., 225., 310.]])
        """
        features = self._encode_features(X)
        quantiles = np.array(q, dtype=np.float64)
        predictor = self._get_quantile_predictor(bool(plain))
        predictions = predictor.predict(
            self._forest, features, quantiles.ravel(), self._get_thread_count()
        )
        if message := predictor.get_warning():
            warnings.warn(message, UserWarning, stacklevel=2)
        return predictions.reshape(len(predictions), *quantiles.shape)

    def predict_interval(self, X: Data, coverage: float = 0.9, *, plain: bool = False) -> Floats:
        """Predict an interval for the target, with equal tails.

        With `quantiles=True` the bounds are two of `predict_quantiles`, so the width follows the
        row. With only `oob_score=True`, or with `plain=True`, they are the prediction plus two
        quantiles of the out-of-bag residuals, so the width is constant.

        Returns
        -------
        bounds : ndarray of shape (n_rows, 2)
            Each row's lower and upper bound.

        Notes
        -----
        After `save` and `load`, `quantiles=True` is required. With only `oob_score=True`, a pickle
        preserves the bounds for the coverages 0.5, 0.8, 0.9, 0.95 and 0.99, and slightly widens
        the bounds for other coverages, because exact residuals would disclose the targets.

        Examples
        --------
        {diabetes}
        >>> forest = weald.RandomForestRegressor(quantiles=True, random_state=0).fit(X[1:], y[1:])
        >>> forest.predict_interval(X[:1], coverage=0.9).round()
        array([[ 90., 310.]])
        """
        if margins := vars(self).get("_exact_margins", {}).get(float(coverage)):
            return np.asarray(np.add.outer(self.predict(X), margins))
        features = self._encode_features(X)
        intervals = (
            self._get_or_build("_plain_intervals", self._build_plain_intervals)
            if plain
            else self._get_or_build("_intervals", self._build_intervals)
        )
        return intervals.predict(self._forest, features, float(coverage), self._get_thread_count())

    def _get_quantile_predictor(self, is_plain: bool) -> _core.Quantiles:
        return self._get_or_build(
            "_plain_quantiles" if is_plain else "_quantiles",
            lambda: _core.Quantiles(self._forest, is_plain, self._get_thread_count()),
        )

    def _build_intervals(self) -> _core.Intervals:
        if not self._forest.options.get_value("quantiles"):
            return self._build_plain_intervals()
        return _core.Intervals(self._get_quantile_predictor(False), self._get_thread_count())

    def _build_plain_intervals(self) -> _core.Intervals:
        self._forest.require_bags("compute quantiles or intervals")
        if residuals := vars(self).get("_oob_residuals", vars(self).get("_rounded_residuals")):
            return _core.Intervals.from_residuals(self._forest, *residuals)
        if hasattr(self, "_why_no_score"):
            raise _core.DataError(
                f"prediction intervals are unavailable, because {self._why_no_score}"
            )
        if not self._forest.options.get_value("quantiles"):
            raise _core.OptionError(
                "predict_interval needs an ensemble's out-of-bag residuals: fit it with "
                "quantiles=True, or with oob_score=True (save and merge discard the residuals)"
            )
        return _core.Intervals(self._forest, True, self._get_thread_count())

    def _reshape_output(self, values: Floats) -> Any:
        return values[..., 0][()] if self.n_outputs_ == 1 else values

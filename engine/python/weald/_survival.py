"""Random survival forests, with scikit-survival's interface."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from weald import _core
from weald._docstrings import document_class
from weald._errors import make_option_error
from weald._forests import Forest
from weald._out_of_bag import find_scored_rows, record_missing_score
from weald._step_function import StepFunction, read_times
from weald._survival_targets import make_survival_target, split_survival_outputs
from weald._targets import Output, Rows, read_outputs, read_weights
from weald._types import Array, CountOrFraction, Data, Floats, MaxFeatures, OutOfBagResult


@document_class
@dataclass(eq=False, repr=False, kw_only=True)
class RandomSurvivalForest(Forest):
    """A random forest for right-censored times to an event.

    Trees split on log-rank scores, and each leaf has the Kaplan-Meier and Nelson-Aalen curves of
    its rows. It has the parameters and methods of scikit-survival's class of this name, and adds
    categorical features, groups and importances.

    Examples
    --------
    {survival}
    >>> forest = weald.RandomSurvivalForest(oob_score=True, random_state=0).fit(X, y)
    >>> round(forest.oob_score_, 1)
    0.7
    """

    min_samples_split: CountOrFraction = 6
    min_samples_leaf: CountOrFraction = 3
    max_features: MaxFeatures = "sqrt"
    low_memory: bool = False

    _is_classifier = False

    def predict(self, X: Data) -> Floats:
        """Predict risk scores. A higher score means an earlier event.

        Returns
        -------
        risks : ndarray of shape (n_rows,)
            The sum of each row's cumulative hazard over the event times of training.

        Examples
        --------
        {survival_forest}
        >>> low, high = forest.predict([[-1, 0], [1, 0]])
        >>> bool(low < high)
        True
        """
        features = self._encode_features(X)
        return self._forest.predict(features, self._get_thread_count())

    def predict_survival_function(
        self, X: Data, return_array: bool = False, *, times: ArrayLike | None = None
    ) -> Any:
        """Predict the probability of no event up to and including each time.

        Returns
        -------
        curves : ndarray of shape (n_rows,) of callables, or of shape (n_rows, n_times)
            For each row, a step function with the arrays `x` and `y`, or its values.

        Examples
        --------
        {survival_forest}
        >>> forest.predict_survival_function(X[:3], times=[0.5, 1]).shape
        (3, 2)
        >>> curve = forest.predict_survival_function(X[:1])[0]
        >>> float(curve(0))
        1.0
        """
        return self._predict_curves(X, return_array, times, "predict_survival", 1.0)

    def predict_cumulative_hazard_function(
        self, X: Data, return_array: bool = False, *, times: ArrayLike | None = None
    ) -> Any:
        """Predict the cumulative hazard up to and including each time.

        Returns
        -------
        curves : ndarray of shape (n_rows,) of callables, or of shape (n_rows, n_times)
            For each row, a step function with the arrays `x` and `y`, or its values.

        Examples
        --------
        {survival_forest}
        >>> hazards = forest.predict_cumulative_hazard_function(X[:3], return_array=True)
        >>> np.allclose(hazards[:, forest.is_event_time_].sum(axis=1), forest.predict(X[:3]))
        True
        """
        return self._predict_curves(X, return_array, times, "predict_cumulative_hazard", 0.0)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """Compute Harrell's concordance index of `predict`.

        Returns
        -------
        concordance_index : float
            The fraction of comparable pairs of rows in which the earlier event has the higher risk.
            It is 0.5 for a constant score. A pair has the product of its rows' weights.

        Raises
        ------
        DataError
            If no pair is comparable, as when every row is censored.

        Examples
        --------
        {survival}
        >>> forest = weald.RandomSurvivalForest(random_state=0).fit(X[:300], y[:300])
        >>> round(forest.score(X[300:], y[300:]), 1)
        0.7
        """
        risks = self.predict(X)
        outputs = read_outputs(y)
        index = _core.compute_concordance_index(
            make_survival_target(outputs),
            risks,
            read_weights(sample_weight, len(outputs[0].values)),
        )
        if np.isnan(index):
            raise _core.DataError(
                "y has no comparable pair of rows: one must have an event that the other outlasts"
            )
        return index

    @property
    def unique_times_(self) -> Floats:
        return self._list_training_times()[0]

    @property
    def is_event_time_(self) -> Array:
        return self._list_training_times()[1].astype(bool)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        tags.target_tags.required = True
        return tags

    def _list_training_times(self) -> tuple[Floats, Array]:
        try:
            return _core.list_training_times(self._get_forest())
        except _core.OptionError as error:
            raise AttributeError(str(error)) from None

    def _predict_curves(
        self,
        X: Data,
        return_array: bool,
        times: ArrayLike | None,
        method_name: str,
        initial_value: float,
    ) -> Any:
        features = self._encode_features(X)
        thread_count = self._get_thread_count()
        curves = self._get_or_build(
            "_survival_curves", lambda: _core.SurvivalCurves(self._forest, thread_count)
        )
        grid = self.unique_times_ if times is None else read_times(times)
        values = getattr(curves, method_name)(self._forest, features, grid.ravel(), thread_count)
        if return_array or times is not None:
            return values.reshape(len(values), *grid.shape)
        return np.array([StepFunction(grid, row, initial_value) for row in values], dtype=object)

    def _reshape_output(self, values: Floats) -> Any:
        return values[..., 0][()]

    def _make_targets(self, outputs: list[Output]) -> list[_core.Target]:
        return [make_survival_target(outputs)] if outputs else []

    def _get_option_values(self) -> dict[str, Any]:
        option_values = super()._get_option_values()
        if not isinstance(low_memory := option_values.pop("low_memory"), bool | np.bool_):
            raise make_option_error("low_memory", f"must be True or False, not {low_memory!r}")
        return option_values

    def _set_fit_result(
        self, forest: _core.Forest, oob: OutOfBagResult | None, row_data: Rows
    ) -> None:
        if self.low_memory:
            forest = _core.remove_survival_curves(forest)
        super()._set_fit_result(forest, None, row_data)
        if oob is None:
            return
        risks, _, no_score_reason, metrics = oob
        self.__dict__.update(oob_prediction_=risks, oob_metrics_=metrics)
        if no_score_reason:
            record_missing_score(self, no_score_reason)
            return
        is_scored = find_scored_rows(risks)
        if callable(self.oob_score):
            events, times = split_survival_outputs(row_data.outputs)
            dtype = [
                (events.name or "event", events.values.dtype),
                (times.name or "time", times.values.dtype),
            ]
            y = np.rec.fromarrays([events.values, times.values], dtype=dtype)
            score = self.oob_score(y[is_scored], risks[is_scored])
        else:
            target = make_survival_target(row_data.outputs)
            # An array that Dask received may be unaligned.
            score = _core.compute_concordance_index(target, np.require(risks, None, "A"), None)
        self.__dict__["oob_score_"] = score

"""Base class of forests and bagging: row sampling, warm starts, progress and tree views."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import index
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Bunch

from weald import _core
from weald._bag_attributes import OutOfBagAttribute, require_bags_for_attribute
from weald._errors import make_option_error
from weald._features import read_for_prediction
from weald._impurity import copy_small_training_set, has_stored_impurities
from weald._options import has_row_sampling
from weald._out_of_bag import record_out_of_bag
from weald._proximities import ProximityMixin
from weald._standard_errors import StandardErrorMixin
from weald._targets import Output, Rows, read_row_data
from weald._trees import DecisionTree
from weald._types import Array, CountOrFraction, Data, Integers, OutOfBagResult, TrainingInputs
from weald._views import Trees, make_unfitted_tree, recover_option_values

_NO_OOB_ROWS_MESSAGE = (
    "requires out-of-bag rows, but every bag contains all rows. "
    "Out of bag estimation only available if bootstrap=True, or with a lower max_samples"
)


@dataclass(eq=False, repr=False, kw_only=True)
class Ensemble(StandardErrorMixin, ProximityMixin):
    bootstrap: bool = True
    max_samples: CountOrFraction | None = None
    oob_score: bool | Callable[[Array, Array], float] = False
    n_jobs: int | None = None
    verbose: int = 0
    warm_start: bool = False
    exact: bool = False
    first_tree: int = 0
    memory: int | str | None = None

    oob_score_ = OutOfBagAttribute()
    oob_decision_function_ = OutOfBagAttribute()
    oob_prediction_ = OutOfBagAttribute()
    oob_curve_ = OutOfBagAttribute()
    oob_metrics_ = OutOfBagAttribute()

    # The dtype of `estimators_samples_` in scikit-learn's class of the same name.
    _row_index_dtype: ClassVar[type]

    def apply(self, X: Data) -> Integers:
        """Find the leaf that each row reaches in each tree.

        Returns
        -------
        leaves : ndarray of shape (n_rows, n_estimators)
            Node indices into each tree's `tree_`.

        Examples
        --------
        {iris_forest}
        >>> forest.apply(X).shape
        (150, 100)
        """
        return self._compute_leaf_indices(X)

    def decision_path(self, X: Data) -> tuple[Any, Integers]:
        """Find the nodes that each row passes in each tree.

        Returns
        -------
        indicator : CSR matrix of shape (n_rows, n_nodes)
            1 for each node on the row's paths. The columns are the nodes of all trees.
        offsets : ndarray of shape (n_estimators + 1,)
            Tree i has the columns from `offsets[i]` up to `offsets[i + 1]`.

        Examples
        --------
        {iris_forest}
        >>> indicator, offsets = forest.decision_path(X[:1])
        >>> int(indicator[0, offsets[:-1]].sum())  # The row passes every root.
        100
        """
        return self._compute_decision_paths(X)

    def oob_permutation_importance(
        self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None
    ) -> Any:
        """Compute the increase in each tree's out-of-bag error when a feature is permuted.

        X and y must be the training data. `sample_weight` and `groups` default to those passed to
        `fit`, which a model file does not store.

        Returns
        -------
        result : sklearn.utils.Bunch
            `importances_mean` and `importances_std` over the trees, each of shape (n_features,).

        Examples
        --------
        {iris_forest}
        >>> forest.oob_permutation_importance(X, y).importances_mean > 0.1
        array([False, False,  True,  True])
        """
        forest = self._get_forest()
        forest.require_bags("compute out-of-bag permutation importance")
        inputs, options = self._read_training_inputs(X, y, sample_weight, groups)
        mean, standard_deviation = _core.compute_permutation_importance(forest, inputs, options)
        return Bunch(importances_mean=mean, importances_std=standard_deviation)

    def compute_corrected_importance(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        groups: Data = None,
        *,
        n_permutations: int | None = None,
        n_estimators: int | None = None,
    ) -> Any:
        """Compute bias-corrected impurity importances, which average 0 for noise, and p-values.

        It trains temporary trees on the features and their permuted copies. The data arguments are
        as in `oob_permutation_importance`.

        Returns
        -------
        result : sklearn.utils.Bunch
            `importances` and `p_values`, each of shape (n_features,).

        Examples
        --------
        {iris_forest}
        >>> forest.compute_corrected_importance(X, y, n_permutations=19).p_values[2:]
        array([0.05, 0.05])
        """
        forest = self._get_forest()
        forest.require_bags("compute corrected importance")
        inputs, options = self._read_training_inputs(X, y, sample_weight, groups)
        importances, p_values = _core.compute_corrected_importance(
            forest, inputs, options, index(n_permutations or 0), index(n_estimators or 0)
        )
        return Bunch(importances=importances, p_values=p_values)

    def _read_training_inputs(
        self, X: Data, y: Data, sample_weight: Data, groups: Data
    ) -> tuple[TrainingInputs, _core.Options]:
        """Returns the inputs of `fit` encoded by the fitted schema, and the resource options."""
        if self._bagged is not None:
            sample_weight = self._bagged.weights if sample_weight is None else sample_weight
            groups = self._bagged.groups if groups is None else groups
        row_data = read_row_data(y, sample_weight, groups)
        copy_bytes = self._reserve_copies(X, row_data)
        features = read_for_prediction(self, X)
        inputs = TrainingInputs(
            features,
            self._make_targets(row_data.outputs),
            row_data.weights,
            row_data.groups,
            {},
            copy_bytes=copy_bytes,
        )
        return inputs, self._make_resource_options()

    @property
    def estimator_(self) -> DecisionTree:
        return make_unfitted_tree(
            self._is_classifier, recover_option_values(self._get_forest()) | {"seed": None}
        )

    @property
    def estimators_(self) -> Trees:
        return self._get_or_build("_trees", lambda: Trees(self._get_forest()))

    @property
    def estimators_features_(self) -> list[Integers]:
        forest = self._get_forest()
        require_bags_for_attribute(forest, "estimators_features_")
        return [forest.get_tree_features(tree_index) for tree_index in range(forest.tree_count)]

    @property
    def estimators_samples_(self) -> list[Array]:
        forest = self._get_forest()
        require_bags_for_attribute(forest, "estimators_samples_")
        if self._bagged is None:
            raise AttributeError(
                "estimators_samples_ is unknown for a model loaded from a file, which does not "
                "store the weights and groups used to sample the bags"
            )
        outputs, weights, groups = self._bagged
        bags: list[Array] = []

        def add_bag(counts: Integers) -> None:
            bags.append(np.repeat(np.arange(len(counts), dtype=self._row_index_dtype), counts))

        try:
            _core.for_each_bag(forest, self._make_targets(outputs), weights, groups, add_bag)
        except _core.DataError as error:
            raise AttributeError(
                f"estimators_samples_ is unknown after unpickling: {error}, which a pickle does "
                "not store"
            ) from None
        return bags

    def __len__(self) -> int:
        return len(self.estimators_)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def _get_option_values(self) -> dict[str, Any]:
        option_values = super()._get_option_values()
        oob_score, verbose, warm_start = map(
            option_values.pop, ("oob_score", "verbose", "warm_start")
        )
        if not (isinstance(oob_score, bool | np.bool_) or callable(oob_score)):
            raise make_option_error(
                "oob_score", f"must be True, False or a callable, not {oob_score!r}"
            )
        check_run_parameters(verbose, warm_start)
        if oob_score and not has_row_sampling(option_values):
            raise make_option_error("oob_score", _NO_OOB_ROWS_MESSAGE)
        return option_values | {
            "oob": bool(oob_score),
            "oob_probabilities": bool(oob_score) and self._is_classifier,
        }

    def _fit(self, X: Data, row_data: Rows) -> None:
        option_values = self._get_option_values()
        previous_forest = self._forest if self.warm_start and self.__sklearn_is_fitted__() else None
        if previous_forest is not None:
            self._prepare_warm_start(previous_forest, option_values)
        initial_tree_count = 0 if previous_forest is None else previous_forest.tree_count
        progress_printer = ProgressPrinter(initial_tree_count) if self.verbose else None
        forest, oob, features = self._train_forest(
            X, row_data, option_values, previous_forest, progress_printer
        )
        if self.oob_score and oob is None:
            raise make_option_error("oob_score", _NO_OOB_ROWS_MESSAGE)
        if progress_printer:
            progress_printer.print_progress(forest.tree_count, forest.tree_count)
        self._set_fit_result(forest, oob, row_data)
        if not (has_stored_impurities(forest) or forest.schema.is_survival):
            self._trees = Trees(forest, copy_small_training_set(forest, features, row_data))

    def _set_fit_result(
        self, forest: _core.Forest, oob: OutOfBagResult | None, row_data: Rows
    ) -> None:
        """Sets the fitted attributes from a `forest` that was just trained on `row_data`."""
        self._set_forest(forest)
        retained_outputs = (
            [] if forest.options.get_value("class_weight") is None else row_data.outputs
        )
        self._bagged: Rows | None = row_data._replace(
            outputs=[Output(name, values.copy()) for name, values in retained_outputs]
        )
        if oob is not None:
            record_out_of_bag(self, row_data, *oob)

    def _prepare_warm_start(
        self, previous_forest: _core.Forest, option_values: dict[str, Any]
    ) -> None:
        previous_forest.require_bags("add trees with warm_start")
        has_same_postprocessing = all(
            option_values.get(name) == previous_forest.options.get_value(name)
            for name in ("calibration", "decision_threshold")
        )
        if self.n_estimators == previous_forest.tree_count and has_same_postprocessing:
            # The prefix equals scikit-learn's warning, so that existing filters match it.
            message = (
                "Warm-start fitting without increasing n_estimators does not fit new trees: "
                f"the forest already has {self.n_estimators}"
            )
            warnings.warn(message, UserWarning, stacklevel=4)
        # A model has one seed, from which it redraws every bag. New trees have new indices, and so
        # random streams of their own.
        option_values["seed"] = previous_forest.options.get_value("seed")

    def _set_forest(self, forest: _core.Forest) -> None:
        super()._set_forest(forest)
        self._bagged = None


def check_run_parameters(verbose: object, warm_start: object) -> None:
    """Validates the parameters that the engine does not receive."""
    if not isinstance(verbose, int | np.integer | np.bool_) or verbose < 0:
        raise make_option_error("verbose", f"must be a non-negative integer, not {verbose!r}")
    if not isinstance(warm_start, bool | np.bool_):
        raise make_option_error("warm_start", f"must be True or False, not {warm_start!r}")


class ProgressPrinter:
    """Prints the number of completed trees to standard error, at most once per second."""

    def __init__(self, initial_tree_count: int = 0) -> None:
        self._initial_tree_count = initial_tree_count
        self._start_time = self._last_print_time = time.monotonic()

    def __call__(self, completed_count: int, total_count: int) -> None:
        if time.monotonic() - self._last_print_time >= 1:
            self.print_progress(
                self._initial_tree_count + completed_count, self._initial_tree_count + total_count
            )

    def print_progress(self, completed_count: int, total_count: int) -> None:
        self._last_print_time = time.monotonic()
        elapsed_seconds = self._last_print_time - self._start_time
        print(
            f"weald: {completed_count} of {total_count} trees after {elapsed_seconds:.1f} s",
            file=sys.stderr,
        )

"""Loads estimators from model files, and merges forests trained in shards."""

from collections.abc import Iterable
from itertools import chain
from os import PathLike
from typing import Any, TypeVar

from sklearn.base import clone

from weald import _core
from weald._bagging import BaggingClassifier, BaggingRegressor
from weald._base import FAMILY_METADATA_KEY, Estimator
from weald._docstrings import document_function
from weald._ensemble import Ensemble
from weald._forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from weald._isolation import make_unfitted_isolation_forest
from weald._survival import RandomSurvivalForest
from weald._trees import DecisionTreeClassifier, DecisionTreeRegressor
from weald._views import make_unfitted_tree, recover_option_values, select_parameters

EnsembleT = TypeVar("EnsembleT", bound=Ensemble)

_RegressorAndClassifier = tuple[type[Estimator], type[Estimator]]
_CLASSES_BY_FAMILY: dict[str | None, _RegressorAndClassifier] = {
    "Bagging": (BaggingRegressor, BaggingClassifier),
    "DecisionTree": (DecisionTreeRegressor, DecisionTreeClassifier),
}
_CLASSES_BY_SPLITTER: dict[str, _RegressorAndClassifier] = {
    "best": (RandomForestRegressor, RandomForestClassifier),
    "random": (ExtraTreesRegressor, ExtraTreesClassifier),
}
ESTIMATOR_CLASSES = [*chain(*_CLASSES_BY_FAMILY.values(), *_CLASSES_BY_SPLITTER.values())]


@document_function
def load(path: str | PathLike[str], *, mmap: bool = False) -> Any:
    """Load a model file written by Python, the command line, C or C++.

    Returns
    -------
    estimator : estimator
        A fitted estimator, whose class and parameters are recovered from the file.

    Raises
    ------
    FileError
        If the file cannot be read or is not a valid model.

    Examples
    --------
    {iris_forest}
    >>> forest.save("iris.weald")
    >>> weald.load("iris.weald").predict(X[:1])
    array([0])
    """
    return restore_estimator(_core.Forest.load(path, bool(mmap)))


def restore_estimator(forest: _core.Forest) -> Estimator:
    """Returns a fitted estimator whose class and parameters are recovered from `forest`."""
    estimator = (
        make_unfitted_isolation_forest(forest)
        if forest.schema.is_anomaly
        else _make_unfitted_estimator(forest)
    )
    estimator._set_forest(forest)
    # A model file does not distinguish an array from a frame with the default labels 0, 1, 2, ...
    estimator._column_labels = estimator._column_labels or range(estimator.n_features_in_)
    return estimator


def _make_unfitted_estimator(forest: _core.Forest) -> Estimator:
    is_classifier = forest.schema.is_classification
    family = forest.schema.metadata.get(FAMILY_METADATA_KEY)
    option_values = recover_option_values(forest)
    del option_values["threads"], option_values["memory"]
    estimator_class = _CLASSES_BY_FAMILY.get(
        family, _CLASSES_BY_SPLITTER[option_values["splitter"]]
    )[is_classifier]
    if forest.schema.is_survival:
        estimator_class = RandomSurvivalForest
    if family == "Bagging":
        tree_options = option_values | {"seed": None, "categorical_features": "from_dtype"}
        tree_options |= {"exact": False, "quantiles": False}
        tree = make_unfitted_tree(is_classifier, tree_options)
        is_default_tree = (
            tree.get_params() == make_unfitted_tree(is_classifier, {"exact": False}).get_params()
        )
        option_values["estimator"] = None if is_default_tree else tree
        option_values["max_features"] = option_values["max_features_per_tree"]
    return estimator_class(**select_parameters(estimator_class, option_values))


@document_function
def merge(estimators: Iterable[EnsembleT]) -> EnsembleT:
    """Merge ensembles that were fitted on the same data, with equal parameters and `random_state`.

    Returns
    -------
    ensemble : ensemble
        A fitted ensemble with all trees. Consecutive tree ranges give the forest of a single fit.

    Examples
    --------
    {iris}
    >>> first = weald.RandomForestClassifier(60, random_state=0).fit(X, y)
    >>> second = weald.RandomForestClassifier(40, first_tree=60, random_state=0).fit(X, y)
    >>> weald.merge([first, second]).n_estimators
    100
    """
    shards = list(estimators)
    if not shards:
        raise _core.OptionError("estimators is empty; expected at least one fitted ensemble")
    for shard in shards:
        if not isinstance(shard, Ensemble):
            raise TypeError(f"only Weald's ensembles can be merged, not {shard!r}")
    with shards[0]._translate_option_errors():
        forest = _core.merge_forests([shard._get_forest() for shard in shards])
    merged: EnsembleT = clone(shards[0])
    merged.set_params(
        n_estimators=forest.tree_count, first_tree=recover_option_values(forest)["first_tree"]
    )
    merged._set_forest(forest)
    merged._bagged = next((shard._bagged for shard in shards if shard._bagged is not None), None)
    return merged

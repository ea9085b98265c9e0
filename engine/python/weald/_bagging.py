"""Bagging of decision trees. Only the parameters of the base `estimator` are used."""

from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
import sklearn.tree

from weald._classifier import Classifier
from weald._docstrings import document_class
from weald._ensemble import Ensemble
from weald._errors import make_option_error
from weald._features import is_from_dtype
from weald._parameters import VotingParameters
from weald._regressor import Regressor
from weald._trees import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from weald._types import CountOrFraction
from weald._views import make_unfitted_tree


@dataclass(eq=False, repr=False, kw_only=True)
class Bagging(Ensemble):
    estimator: Any = field(default=None, kw_only=False)
    n_estimators: int = field(default=10, kw_only=False)
    max_features: CountOrFraction = 1.0
    bootstrap_features: bool = False

    _family = "Bagging"
    _row_index_dtype = np.int64
    _tree_types: ClassVar[tuple[type, ...]]

    def _get_option_values(self) -> dict[str, Any]:
        option_values = super()._get_option_values()
        bootstrap_features = option_values.pop("bootstrap_features")
        if not isinstance(bootstrap_features, bool | np.bool_) or bootstrap_features:
            raise make_option_error(
                "bootstrap_features",
                f"must be False; {bootstrap_features!r} is not supported, since each tree's "
                "features are sampled without replacement; lower max_features instead",
            )
        option_values["max_features_per_tree"] = option_values.pop("max_features")
        tree_parameters = self._get_tree_parameters(option_values.pop("estimator"))
        # As in scikit-learn, the ensemble seeds its trees.
        del tree_parameters["random_state"]
        for flag_name in ("exact", "quantiles"):
            if tree_parameters.pop(flag_name, False):
                option_values[flag_name] = True
        if not is_from_dtype(categorical_features := tree_parameters.pop("categorical_features")):
            if not is_from_dtype(self.categorical_features):
                raise make_option_error(
                    "categorical_features",
                    "is set on both the ensemble and its estimator; set only one",
                )
            option_values["categorical_features"] = categorical_features
        option_values["tree_class_weight"] = tree_parameters.get("class_weight") is not None
        return option_values | tree_parameters

    def _get_tree_parameters(self, tree: Any) -> dict[str, Any]:
        if tree is None:
            tree = make_unfitted_tree(self._is_classifier, {"exact": False})
        # Subclasses are rejected, because the engine would not call an overridden `fit`.
        if type(tree) not in self._tree_types:
            raise make_option_error(
                "estimator",
                f"must be None, or a {self._tree_types[0].__name__} of Weald or "
                f"scikit-learn, not {tree!r}: only trees can be bagged",
            )
        if isinstance(tree, DecisionTree):
            return {parameter.name: getattr(tree, parameter.name) for parameter in fields(tree)}
        parameters = dict(tree.get_params())
        # None is the default since scikit-learn 1.10, so it leaves the choice to the ensemble.
        if parameters.get("categorical_features") is None:
            parameters["categorical_features"] = "from_dtype"
        return parameters

    def _get_parameter_names_by_option(self) -> dict[str, str]:
        tree_parameter_names = {parameter.name for parameter in fields(self._tree_types[0])} - {
            "exact",
            "quantiles",
            "random_state",
            "categorical_features",
        }
        names = {name: f"estimator__{name}" for name in tree_parameter_names}
        return (
            super()._get_parameter_names_by_option()
            | names
            | {"max_features_per_tree": "max_features"}
        )


@document_class
@dataclass(eq=False, repr=False, kw_only=True)
class BaggingClassifier(VotingParameters, Bagging, Classifier):
    """A classifier of bagged decision trees.

    Each tree is trained on a sample of the rows and, with `max_features`, of the features. It has
    the parameters and attributes of scikit-learn's class of this name, but only trees can be
    bagged.

    Examples
    --------
    {iris}
    >>> tree = weald.DecisionTreeClassifier(max_depth=3)
    >>> bagging = weald.BaggingClassifier(tree, n_estimators=50, random_state=0).fit(X, y)
    >>> bagging.predict([[5.0, 3.4, 1.5, 0.2]])
    array([0])
    """

    _tree_types = (
        DecisionTreeClassifier,
        sklearn.tree.DecisionTreeClassifier,
        sklearn.tree.ExtraTreeClassifier,
    )


@document_class
@dataclass(eq=False, repr=False, kw_only=True)
class BaggingRegressor(Bagging, Regressor):
    """A regressor of bagged decision trees.

    Each tree is trained on a sample of the rows and, with `max_features`, of the features. It has
    the parameters and attributes of scikit-learn's class of this name, but only trees can be
    bagged.

    Examples
    --------
    {diabetes}
    >>> bagging = weald.BaggingRegressor(max_features=0.5, random_state=0).fit(X, y)
    >>> len(bagging), len(bagging.estimators_features_[0])
    (10, 5)
    """

    _tree_types = (
        DecisionTreeRegressor,
        sklearn.tree.DecisionTreeRegressor,
        sklearn.tree.ExtraTreeRegressor,
    )

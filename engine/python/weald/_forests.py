"""Random forests and extra trees."""

from dataclasses import dataclass, field

import numpy as np

from weald._classifier import Classifier
from weald._docstrings import document_class
from weald._ensemble import Ensemble
from weald._parameters import TreeParameters, VotingParameters
from weald._regressor import Regressor
from weald._trees import DecisionTree
from weald._types import ClassWeight, MaxFeatures
from weald._views import make_unfitted_tree


@dataclass(eq=False, repr=False, kw_only=True)
class Forest(TreeParameters, Ensemble):
    n_estimators: int = field(default=100, kw_only=False)
    max_features_per_tree: MaxFeatures = None
    splitter: str = "best"

    _row_index_dtype = np.int32

    @property
    def estimator(self) -> DecisionTree:
        return make_unfitted_tree(self._is_classifier, {"splitter": self.splitter})


@dataclass(eq=False, repr=False, kw_only=True)
class ForestClassifier(VotingParameters, Forest, Classifier):
    criterion: str = "gini"
    max_features: MaxFeatures = "sqrt"
    class_weight: ClassWeight = None


@dataclass(eq=False, repr=False, kw_only=True)
class ForestRegressor(Forest, Regressor):
    criterion: str = "squared_error"
    max_features: MaxFeatures = 1.0


@document_class
class RandomForestClassifier(ForestClassifier):
    """A random forest classifier.

    Each tree is trained on a bootstrap sample of the rows, and samples features at each split. It
    has the parameters and attributes of scikit-learn's class of this name, and adds categorical
    features, groups, calibration and decision thresholds.

    Examples
    --------
    {iris}
    >>> forest = weald.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> round(forest.oob_score_, 2)
    0.96
    >>> forest.predict([[5.0, 3.4, 1.5, 0.2]])
    array([0])
    """


@document_class
class RandomForestRegressor(ForestRegressor):
    """A random forest regressor.

    Each tree is trained on a bootstrap sample of the rows. It has the parameters and attributes of
    scikit-learn's class of this name, and adds categorical features, groups, quantiles and
    prediction intervals.

    Examples
    --------
    {diabetes}
    >>> forest = weald.RandomForestRegressor(oob_score=True, random_state=0).fit(X, y)
    >>> round(forest.oob_score_, 1)
    0.4
    >>> forest.predict(X[:3]).shape
    (3,)
    """


@document_class
@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesClassifier(ForestClassifier):
    """A classifier of extremely randomized trees.

    It is `RandomForestClassifier` with other defaults: each tree is trained on all rows, and each
    split chooses among one random threshold for each sampled feature.

    Examples
    --------
    {iris}
    >>> weald.ExtraTreesClassifier(random_state=0).fit(X, y).predict([[5.0, 3.4, 1.5, 0.2]])
    array([0])
    """

    bootstrap: bool = False
    splitter: str = "random"


@document_class
@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesRegressor(ForestRegressor):
    """A regressor of extremely randomized trees.

    It is `RandomForestRegressor` with other defaults: each tree is trained on all rows, and each
    split chooses among one random threshold for each sampled feature.

    Examples
    --------
    {diabetes}
    >>> forest = weald.ExtraTreesRegressor(random_state=0).fit(X[:300], y[:300])
    >>> round(forest.score(X[300:], y[300:]), 1)
    0.4
    """

    bootstrap: bool = False
    splitter: str = "random"

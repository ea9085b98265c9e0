"""Single decision trees. An ensemble also exposes its trees through these classes."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import UNUSED

from weald import _core
from weald._base import Estimator
from weald._classifier import Classifier
from weald._docstrings import document_class
from weald._ecosystem import register_estimator_classes
from weald._impurity import (
    LeafSource,
    LeafStatistics,
    encode_training_features,
    has_stored_impurities,
    measure_leaves,
    stack_targets,
)
from weald._parameters import TreeParameters
from weald._regressor import Regressor
from weald._targets import Rows, read_row_data
from weald._tree_arrays import TreeArrays
from weald._types import Array, ClassWeight, Data, Floats, Integers, MaxFeatures


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTree(TreeParameters, Estimator):
    """Base class of single trees."""

    splitter: str = "best"
    max_features: MaxFeatures = None
    exact: bool = True

    __metadata_request__fit: ClassVar[dict[str, object]] = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar[dict[str, object]] = {"check_input": UNUSED}
    _family = "DecisionTree"
    # For regression impurities: `fit` sets the first, and an ensemble the second.
    _leaf_statistics = cast("LeafStatistics | None", None)
    _leaf_source = cast("LeafSource | None", None)

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        groups: Data = None,
        check_input: bool = True,
    ) -> Self:
        """Train the tree on all rows. `groups` has no effect.

        Returns
        -------
        self : estimator
            The fitted tree.

        Examples
        --------
        {iris}
        >>> weald.DecisionTreeClassifier(random_state=0).fit(X, y).score(X, y)
        1.0
        """
        return super().fit(X, y, sample_weight, groups)

    def apply(self, X: Data, check_input: bool = True) -> Integers:
        """Find the leaf that each row reaches.

        Returns
        -------
        leaves : ndarray of shape (n_rows,)
            Node indices into `tree_`.

        Examples
        --------
        {iris_tree}
        >>> tree.apply(X[[0, 50, 100]])
        array([1, 3, 4])
        """
        return self._compute_leaf_indices(X)[:, 0]

    def decision_path(self, X: Data, check_input: bool = True) -> Any:
        """Find the nodes that each row passes.

        Returns
        -------
        indicator : CSR matrix of shape (n_rows, n_nodes)
            1 for each node on the row's path.

        Examples
        --------
        {iris_tree}
        >>> tree.decision_path(X[[0, 100]]).toarray().tolist()
        [[1, 1, 0, 0, 0], [1, 0, 1, 0, 1]]
        """
        return self._compute_decision_paths(X)[0]

    def cost_complexity_pruning_path(self, X: Data, y: Data, sample_weight: Data = None) -> Any:
        """Train a temporary tree, and compute the steps of minimal cost-complexity pruning.

        Returns
        -------
        path : sklearn.utils.Bunch
            `ccp_alphas`, the ascending values of `ccp_alpha` at which subtrees are pruned, and
            `impurities`, the total impurity of the leaves at each.

        Examples
        --------
        {iris}
        >>> tree = weald.DecisionTreeClassifier(max_depth=2, random_state=0)
        >>> tree.cost_complexity_pruning_path(X, y).ccp_alphas.round(2)
        array([0.  , 0.26, 0.33])
        """
        with self._translate_option_errors():
            option_values = self._get_option_values()
            row_data = read_row_data(y, sample_weight, None)
            inputs = self._make_inputs(X, row_data, option_values["categorical_features"])
            alphas, impurities = _core.compute_pruning_path(
                inputs, self._make_options(option_values)
            )
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def get_depth(self) -> int:
        """Return the depth of the tree.

        Returns
        -------
        depth : int
            The maximum number of splits from the root to a leaf.

        Examples
        --------
        {iris_tree}
        >>> tree.get_depth()
        2
        """
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves.

        Returns
        -------
        n_leaves : int
            The number of leaves, at least 1.

        Examples
        --------
        {iris_tree}
        >>> tree.get_n_leaves()
        3
        """
        return self.tree_.n_leaves

    @property
    def tree_(self) -> TreeArrays:
        forest = self._get_forest()
        if self._arrays is None:
            self._arrays: TreeArrays | None = TreeArrays(forest, self._get_leaf_statistics())
        return self._arrays

    @property
    def max_features_(self) -> int:
        return self._get_forest().split_feature_count

    def _get_state(self) -> dict[str, Any]:
        state = super()._get_state()
        # A pickle must not disclose the training rows.
        if state.pop("_leaf_source", None) is not None:
            state["_leaf_statistics"] = self._get_leaf_statistics()
        return state | {"_arrays": None}

    def _get_leaf_statistics(self) -> LeafStatistics | None:
        if self._leaf_source is not None:
            return self._leaf_source.measure_leaves(self._forest)
        return self._leaf_statistics

    def _fit(self, X: Data, row_data: Rows) -> None:
        forest, _, features = self._train_forest(X, row_data, self._get_option_values())
        self._set_forest(forest)
        if not has_stored_impurities(forest):
            leaves = forest.apply(encode_training_features(forest, features), 0)[:, 0]
            targets = stack_targets(row_data)
            self._leaf_statistics = measure_leaves(forest, leaves, targets, row_data.weights)

    def _get_option_values(self) -> dict[str, Any]:
        option_values = super()._get_option_values()
        option_values["tree_class_weight"] = option_values.get("class_weight") is not None
        return option_values | {"trees": 1, "bootstrap": False, "oob": False}

    def _set_forest(self, forest: _core.Forest) -> None:
        super()._set_forest(forest)
        self._arrays = self._leaf_statistics = self._leaf_source = None


@document_class
@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeClassifier(DecisionTree, Classifier):
    """A single classification tree.

    It has the parameters and attributes of scikit-learn's class of this name, and adds categorical
    features. scikit-learn's `plot_tree` and `export_text` accept it.

    Examples
    --------
    {iris_tree}
    >>> tree.score(X, y)
    0.96
    """

    criterion: str = "gini"
    class_weight: ClassWeight = None

    __metadata_request__predict_proba: ClassVar[dict[str, object]] = {"check_input": UNUSED}

    def predict(self, X: Data, check_input: bool = True) -> Array:
        """Predict the most probable class in each row's leaf.

        Returns
        -------
        labels : ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The class labels. Ties resolve to the first in `classes_`.

        Examples
        --------
        {iris_tree}
        >>> tree.predict(X[[0, 50, 100]])
        array([0, 1, 2])
        """
        return super().predict(X)

    def predict_proba(self, X: Data, check_input: bool = True) -> Any:
        """Predict the class fractions in each row's leaf.

        Returns
        -------
        probabilities : ndarray of shape (n_rows, n_classes), or list of ndarray
            The columns follow `classes_`. Several outputs give one array each.

        Examples
        --------
        {iris_tree}
        >>> tree.predict_proba(X[50:51]).round(2)
        array([[0.  , 0.91, 0.09]])
        """
        return super().predict_proba(X)


@document_class
@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeRegressor(DecisionTree, Regressor):
    """A single regression tree.

    It has the parameters and attributes of scikit-learn's class of this name, and adds categorical
    features. scikit-learn's `plot_tree` and `export_text` accept it.

    Examples
    --------
    {diabetes}
    >>> tree = weald.DecisionTreeRegressor(max_depth=3, random_state=0).fit(X, y)
    >>> tree.get_n_leaves(), round(tree.score(X, y), 2)
    (8, 0.5)
    """

    criterion: str = "squared_error"

    def predict(self, X: Data, check_input: bool = True) -> Floats:
        """Predict the value of each row's leaf.

        Returns
        -------
        predictions : ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The predicted targets. Timestamps and durations are in seconds.

        Examples
        --------
        >>> import weald
        >>> tree = weald.DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [1, 2, 7, 9])
        >>> tree.predict([[0], [10]])
        array([1.5, 8. ])
        """
        return super().predict(X)


register_estimator_classes(Estimator, DecisionTreeClassifier, DecisionTreeRegressor)

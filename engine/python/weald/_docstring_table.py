"""The description of every public parameter and attribute, in NumPy's docstring format.

An entry is `name : type` and an indented description. Defaults come from the signatures. The prefix
in `A+B.name` restricts an entry to the scopes A and B, each of which is a class or base class, a
function or method, or a function's module. The last matching entry of a name applies. An
attribute that a subclass lacks has the type "unavailable" there.
"""

PARAMETERS = """
n_estimators : int
    Number of trees.
random_state : int, numpy.random.RandomState or None
    Seed of the bags, feature samples and random thresholds. None takes a seed from NumPy's global
    generator.
categorical_features : "from_dtype", array-like of str, int or bool, or None
    The categorical columns. "from_dtype" infers them from a frame's categorical and string
    columns. Names, indices or a mask make those columns categorical and all others numeric. None
    makes all columns numeric.
bootstrap : bool
    Whether each tree's bag is sampled with replacement.
max_samples : int, float or None
    Size of each tree's bag: a count, or a fraction of the rows (of the groups if `fit` has
    `groups`, and of the total weight in a weighted bootstrap). None takes one sample for each row
    or group. Without `bootstrap`, rows are sampled without replacement.
oob_score : bool or callable
    Whether to predict each training row by the trees whose bags exclude it, and set the `oob_*`
    attributes. A callable `metric(y_true, y_pred)` computes `oob_score_`. Requires `bootstrap` or
    `max_samples`.
n_jobs : int or None
    Number of threads. None and -1 use all available cores, and -2 all but one. Results do not
    depend on it.
verbose : int
    If positive, the number of completed trees is printed to standard error once per second.
warm_start : bool
    Whether `fit` adds trees to the fitted ones, up to `n_estimators`. The data and the parameters
    that affect the trees must be unchanged.
exact : bool
    Whether to evaluate every threshold at every node. Otherwise a node of more than 64 rows
    evaluates up to 256 thresholds that are chosen for its own range, which is faster.
first_tree : int
    Index of the first tree, to train a forest in shards for `weald.merge`.
memory : int, str or None
    Limit on the memory that training uses in addition to its input, in bytes or as a string such
    as "2G". Data and trees beyond it spill to the temporary directory. None is the available
    system memory.
max_depth : int or None
    Maximum number of splits from the root to a leaf. None is unlimited.
min_samples_split : int or float
    Minimum number of distinct rows in a node that is split: a count, or a fraction of the rows.
min_samples_leaf : int or float
    Minimum number of distinct rows in a leaf: a count, or a fraction of the rows.
min_weight_fraction_leaf : float
    Minimum fraction of the bag's weight in a leaf, from 0 to 0.5.
max_leaf_nodes : int or None
    Maximum number of leaves in a tree, which is then built best-first. None is unlimited.
min_impurity_decrease : float
    Minimum impurity decrease of a split, weighted by the node's fraction of the bag's weight.
ccp_alpha : float
    Complexity parameter of minimal cost-complexity pruning. 0 disables pruning.
monotonic_cst : array-like of int of shape (n_features,), or None
    For each feature: 1 if the prediction may only increase with it, -1 if it may only decrease,
    and otherwise 0. Requires one output. With two classes it constrains the probability of the
    second; more classes are not supported.
max_features : int, float, {"sqrt", "log2"} or None
    Number of features sampled at each split: a count, a fraction, or that function of the feature
    count. None uses all features.
max_features_per_tree : int, float, {"sqrt", "log2"} or None
    Number of features sampled once for each tree, in the forms of `max_features`, which samples
    from this subset.
splitter : {"best", "random"}
    "best" searches the thresholds of each sampled feature. "random" samples one threshold for
    each, as in extra trees.
Classifier.criterion : {"gini", "entropy", "log_loss"}
    The impurity that splits minimize. "log_loss" is the same as "entropy".
Regressor.criterion : {"squared_error", "absolute_error", "poisson"}
    The impurity that splits minimize: the variance, the mean absolute error around the median, or
    the Poisson deviance of non-negative targets. With "absolute_error", leaves predict medians.
class_weight : dict, list of dict, {"balanced", "balanced_subsample"} or None
    Weights by class label, with one dict for each output. They multiply `sample_weight`.
    "balanced" weights each class by its inverse frequency, and "balanced_subsample" does so within
    each bag.
voting : {"soft", "hard"}
    "soft" averages the trees' probabilities. "hard" gives each tree one vote.
calibration : "oob" or None
    "oob" calibrates `predict_proba` by the out-of-bag votes. The most probable class is unchanged.
decision_threshold : float, {"accuracy", "balanced_accuracy", "f1"} or None
    With two classes: the probability from which `predict` returns the second, or the out-of-bag
    score that this threshold maximizes. None predicts the most probable class.
quantiles : bool
    Whether the model stores the training targets and each row's leaves, for `predict_quantiles`
    and `predict_interval`. Requires one output.
low_memory : bool
    Whether the fitted model omits the training times, events and leaves that curves need. It then
    predicts only risk scores.

Bagging.estimator : decision tree or None
    A `DecisionTree*` of Weald or scikit-learn, or an `ExtraTree*`, whose parameters apply to each
    tree. None is a fully grown tree.
Bagging.max_features : int or float
    Number of features sampled once for each tree: a count, or a fraction.
Bagging.bootstrap_features : bool
    Must be False, because features are always sampled without replacement.

X : {array-like, data frame, sparse matrix} of shape (n_rows, n_features)
    The features, with NaN for a missing value. A pandas, polars or PyArrow table may also have
    categorical, string and time columns. A fitted model requires its training columns, in order.
y : array-like of shape (n_rows,) or (n_rows, n_outputs)
    The targets: class labels in classification, and numbers in regression. A survival forest takes
    a structured array or a table of the event indicator and the time.
RandomSurvivalForest.y : structured array of shape (n_rows,), or table of shape (n_rows, 2)
    The event indicator, and then the time of the event or of censoring. An event is True, 1 or
    "yes", and a censored row is False, 0 or "no".
sample_weight : array-like of shape (n_rows,) or None
    Non-negative row weights. Rows of weight 0 are ignored. None weights all rows equally.
groups : array-like of shape (n_rows,) or None
    Group labels. The rows of a group enter or leave each bag together, which keeps out-of-bag
    scores valid if those rows are not independent.
check_input : bool
    Ignored, and accepted for compatibility with scikit-learn. The input is always validated.
path : str or path-like
    Path of the model file.
dtype : {numpy.float32, numpy.float64}
    Type of the graph's input. Timestamp features require float64.
mmap : bool
    Whether to memory-map the file, so that processes share its memory. The file may then be
    renamed, deleted or replaced by `save`, but must not be overwritten in place.
q : float or array-like of shape (n_quantiles,)
    The probabilities of the quantiles, from 0 to 1.
coverage : float
    The probability that an interval contains the target, between 0 and 1.
predict_quantiles.plain : bool
    Whether to skip the out-of-bag correction, and return the quantiles of the training targets in
    each row's leaves.
predict_interval.plain : bool
    Whether to return intervals of constant width, also with `quantiles=True`.
return_array : bool
    Whether to return each curve's values at `unique_times_`, instead of a function.
times : float, array-like of shape (n_times,), or None
    Times, in any order, at which to return each curve's values, instead of a function. On large
    data this takes far less memory than all of `unique_times_`.
predict_standard_error.y : array-like of shape (n_training_rows,) or None
    The `y` of `fit`. A loaded or unpickled model needs it if `class_weight` changed its bags.
predict_standard_error.sample_weight : array-like of shape (n_training_rows,) or None
    The `sample_weight` of `fit`. A model loaded from a file needs it, unless it has `quantiles`.
predict_standard_error.groups : array-like of shape (n_training_rows,) or None
    The `groups` of `fit`. A model loaded from a file needs it, unless it has `quantiles`.
X_other : {array-like, data frame, sparse matrix} of shape (n_other_rows, n_features) or None
    The rows to compare with, such as the training rows. None is X, so each row has a proximity of
    1 to itself.
n_neighbors : int or None
    Number of largest proximities to keep in each row. The lower index wins a tie. None keeps all.
labels : array-like of shape (n_rows,) or None
    The class of each row. None compares each row with all rows.
n_permutations : int or None
    Number of permutations, each of which trains a temporary forest. More allow smaller p-values.
    None is 99, or 1 if there are at least 250 features.
compute_corrected_importance.n_estimators : int or None
    Number of trees in each temporary forest. None is 100, or 2000 with one permutation.

IsolationForest.max_samples : "auto", int or float
    Number of rows in each tree's bag: a count, or a fraction of the rows. "auto" is 256. A bag is
    never larger than the data.
IsolationForest.contamination : "auto" or float
    Fraction of the training rows, or of their weight, that `predict` flags as outliers, in
    (0, 0.5]. "auto" flags anomaly scores above 0.5.
IsolationForest.max_features : int or float
    Number of features sampled once for each tree: a count, or a fraction.
IsolationForest.y : None
    Ignored, and accepted for compatibility with scikit-learn.
IsolationForest.sample_weight : array-like of shape (n_rows,) or None
    Non-negative row weights. Rows of weight 0 are ignored. If the others differ, bags are sampled
    in proportion to them, with replacement.

tune.estimator : ensemble
    A Weald forest or bagging estimator with the initial parameters. It is not modified.
grid : dict, list of dict or None
    The values to try for each parameter, as in scikit-learn's `GridSearchCV`. None runs the default
    search.
scoring : str or None
    The metric that ranks the candidates: "log_loss", "error", "roc_auc", "average_precision",
    "balanced_accuracy" or "brier_score" in classification, and "rmse", "r2" or "mae" in regression.
    None is the first of each list, or "mae" with `criterion="absolute_error"`. scikit-learn's names
    for these metrics are accepted too. A survival forest has only "concordance_index".
merge.estimators : iterable of ensembles
    The fitted shards. Their tree ranges, set by `first_tree` and `n_estimators`, must not overlap.
from_sklearn.estimator : scikit-learn estimator
    A fitted `RandomForest*`, `ExtraTrees*`, `DecisionTree*` or `ExtraTree*`, or a `Bagging*` of
    such trees. Subclasses are rejected.

client : distributed.Client
    The client of a cluster whose scheduler and workers have the same version of Weald.
dask.estimator : estimator
    A fitted Weald estimator.
dask.X : {array-like, data frame, Dask array, Dask frame} of shape (n_rows, n_features)
    The features, with the columns of training.
dask+fit.estimator : ensemble
    The Weald forest or bagging estimator to fit, without `warm_start`.
dask+fit.X : {array-like, data frame, Dask array, Dask frame} of shape (n_rows, n_features), or path
    The features. One worker gathers and prepares a Dask collection. A path names a file from
    `weald prepare`, which the client and all workers must be able to read; it contains `y`,
    `sample_weight` and `groups`, so those must be None.

TreeArrays.X : {array-like, sparse matrix} of shape (n_rows, n_features)
    Numeric features, with categories as their indices and times in seconds.
TreeArrays.normalize : bool
    Whether to divide by the total decrease, instead of by the root's weight.
TreeArrays.node : int
    Index of the node.
"""

ATTRIBUTES = """
Estimator.n_features_in_ : int
    Number of features in training.
Estimator.feature_names_in_ : ndarray of shape (n_features,)
    The feature names. Set only if the training columns had string names.
Estimator.is_categorical_ : ndarray of bool of shape (n_features,), or None
    Mask of the categorical and ordinal features, or None if there are none.
Estimator.n_outputs_ : int
    Number of outputs.
Estimator.feature_importances_ : ndarray of shape (n_features,)
    Each feature's fraction of the impurity decrease, less what categories gain by chance.
Estimator.expected_value_ : float, ndarray of shape (n_classes,) or (n_outputs,), or list of ndarray
    The base value of `shap_values`: the trees' mean prediction over their bags.

Classifier.classes_ : ndarray of shape (n_classes,), or list of ndarray
    The sorted class labels, with one array for each output if there are several.
Classifier.n_classes_ : int or list of int
    Number of classes, for each output if there are several.
Classifier.calibration_ : tuple of float, list of tuple, or None
    The (offset, exponent) that `calibration` fitted, for each output if there are several. A vote
    fraction p becomes (p + offset) ** exponent, normalized over the classes.
Classifier.decision_threshold_ : float, list of float, or None
    The probability from which `classes_[1]` is predicted, for each output if there are several.

Forest.estimator : decision tree
    An unfitted tree of the forest's kind, with default parameters.
Ensemble.estimator_ : decision tree
    An unfitted tree with the parameters that trained the trees.
Ensemble.estimators_ : sequence of decision trees
    Read-only views of the fitted trees. Each takes all columns of X, and predicts labels rather
    than class indices. The ensemble itself also supports `len`, indexing and iteration.
Ensemble.estimators_features_ : list of ndarray
    For each tree, the indices of its sampled features.
Ensemble.estimators_samples_ : list of ndarray
    For each tree, its sampled row indices in ascending order, including repeats. Unavailable after
    `weald.load`.
Ensemble.oob_score_ : float
    The unweighted out-of-bag accuracy or R², or the result of a callable `oob_score`. It excludes
    rows that were in every bag. Requires `oob_score`.
Ensemble+Classifier.oob_decision_function_ : ndarray of shape (n_rows, n_classes[, n_outputs])
    Each training row's out-of-bag probabilities, or NaN if it was in every bag. A list of arrays if
    the outputs differ in their class counts. Requires `oob_score`.
Ensemble+Regressor.oob_prediction_ : ndarray of shape (n_rows,) or (n_rows, n_outputs)
    Each training row's out-of-bag prediction, or NaN if it was in every bag. Requires `oob_score`.
Ensemble.oob_curve_ : ndarray of shape (n_estimators,)
    Entry k is the out-of-bag misclassification rate or mean squared error of the first k + 1
    trees. Requires `oob_score`.
Ensemble.oob_metrics_ : dict or None
    The weighted out-of-bag metrics by name, such as "roc_auc" or "rmse". "baseline" holds those of
    a constant prediction, and "classes" those of each class. None if `oob_score_` is NaN. Requires
    `oob_score`.

IsolationForest.offset_ : float
    The value of `score_samples` below which a row is an outlier: -0.5, or the quantile of the
    training rows that `contamination` selects.
IsolationForest.max_samples_ : int
    Number of rows in each bag.
IsolationForest.expected_value_ : float
    The base value of `shap_values`, which sum to `score_samples` minus this value.
IsolationForest.feature_importances_ : unavailable
    Raises AttributeError, because the splits are random. `shap_values` attributes scores to
    features.
IsolationForest.estimator_ : decision tree
    An unfitted tree with the parameters that describe the trees.
IsolationForest.estimators_ : sequence of decision trees
    Read-only views of the fitted trees. Each takes all columns of X, and predicts the path length.
IsolationForest.estimators_features_ : list of ndarray
    For each tree, the indices of its sampled features.
IsolationForest.estimators_samples_ : list of ndarray
    For each tree, its sampled row indices in ascending order, including repeats. Unavailable after
    `weald.load`.

RandomSurvivalForest.oob_score_ : float
    The unweighted out-of-bag concordance index, or the result of a callable `oob_score`. It
    excludes rows that were in every bag. Requires `oob_score`.
RandomSurvivalForest.oob_prediction_ : ndarray of shape (n_rows,)
    Each training row's out-of-bag risk score, or NaN if it was in every bag. Requires `oob_score`.
RandomSurvivalForest.oob_curve_ : unavailable
    Raises AttributeError, because the concordance index is not a sum over rows.
RandomSurvivalForest.unique_times_ : ndarray of shape (n_times,)
    The distinct times of the training rows, ascending. Unavailable with `low_memory`.
RandomSurvivalForest.is_event_time_ : ndarray of bool of shape (n_times,)
    Whether an event occurred at each of `unique_times_`.

DecisionTree.tree_ : TreeArrays
    The nodes as read-only arrays, in the layout of scikit-learn's `Tree`.
DecisionTree.max_features_ : int
    Number of features sampled at each split.

TreeArrays.node_count : int
    Number of nodes.
TreeArrays.capacity : int
    The same as `node_count`.
TreeArrays.n_leaves : int
    Number of leaves.
TreeArrays.max_depth : int
    Maximum number of splits from the root to a leaf.
TreeArrays.n_features : int
    Number of features.
TreeArrays.n_outputs : int
    Number of outputs.
TreeArrays.n_classes : ndarray of shape (n_outputs,)
    Number of classes of each output, or 1 in regression.
TreeArrays.max_n_classes : int
    The maximum of `n_classes`.
TreeArrays.children_left : ndarray of shape (node_count,)
    Index of the left child, or -1 in a leaf.
TreeArrays.children_right : ndarray of shape (node_count,)
    Index of the right child, or -1 in a leaf.
TreeArrays.feature : ndarray of shape (node_count,)
    Index of the split's feature, or -2 in a leaf.
TreeArrays.threshold : ndarray of shape (node_count,)
    Values up to and including the threshold go left. NaN in a categorical split, and -2 in a leaf.
TreeArrays.missing_go_to_left : ndarray of shape (node_count,)
    1 if missing values go left, and otherwise 0.
TreeArrays.n_node_samples : ndarray of shape (node_count,)
    Number of distinct training rows in the node.
TreeArrays.weighted_n_node_samples : ndarray of shape (node_count,)
    Total weight of the node's training rows.
TreeArrays.impurity : ndarray of shape (node_count,)
    The node's impurity. In regression it is NaN in a leaf whose variance is unknown, and in that
    leaf's ancestors.
TreeArrays.value : ndarray of shape (node_count, n_outputs, max_n_classes)
    The node's class fractions, or its prediction in regression.

TuneResult.best_params_ : dict
    The parameters of the best candidate, for `set_params`.
TuneResult.best_estimator_ : ensemble
    The estimator with `best_params_`, fitted on all rows.
TuneResult.best_score_ : float
    The best candidate's out-of-bag value of `scoring`. Lower is better for a loss, such as the
    default; scikit-learn's names, such as "neg_log_loss", keep their sign.
TuneResult.results_ : list of dict
    One dict for each candidate, with its "rank", its "params" and each metric by name. The selected
    one is first, even if another scores insignificantly better, and the others follow best first.
    `pandas.DataFrame(results_)` makes a table of them.

OptionError.option : str or None
    Name of the invalid parameter, or None if the error concerns no single one.
OptionError.reason : str
    The message without the parameter's name.
DataError.row : int or None
    Zero-based index of the invalid row, if the error concerns one.
DataError.column : str, int or None
    Name of the invalid column, or its index if it has no name, if the error concerns one.
DataError.reason : str
    The message without the row and the column.
InputWarning.column : str or int
    Name of the column, or its index if it has no name.
InputWarning.row_count : int
    Number of affected rows.
"""

_IRIS = """\
>>> import weald
>>> from sklearn.datasets import load_iris
>>> X, y = load_iris(return_X_y=True)"""
_DIABETES = _IRIS.replace("iris", "diabetes")
_SURVIVAL = """\
>>> import numpy as np, weald
>>> rng = np.random.default_rng(0)
>>> X = rng.normal(size=(600, 2))
>>> time = rng.exponential(np.exp(-X[:, 0]))
>>> y = np.rec.fromarrays([time < 2, np.minimum(time, 2)], names="event,time")"""

# The first lines that several examples share.
EXAMPLE_SETUPS = {
    "iris": _IRIS,
    "iris_forest": _IRIS + "\n>>> forest = weald.RandomForestClassifier(random_state=0).fit(X, y)",
    "iris_tree": _IRIS
    + "\n>>> tree = weald.DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, y)",
    "iris_isolation": _IRIS + "\n>>> forest = weald.IsolationForest(random_state=0).fit(X)",
    "diabetes": _DIABETES,
    "survival": _SURVIVAL,
    "survival_forest": _SURVIVAL
    + "\n>>> forest = weald.RandomSurvivalForest(random_state=0).fit(X, y)",
    "iris_cluster": _IRIS
    + """
>>> from distributed import Client
>>> client = Client(processes=False, host="tcp://127.0.0.1", dashboard_address="127.0.0.1:0")""",
}

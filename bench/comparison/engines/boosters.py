"""The random forest modes of XGBoost and LightGBM.

Both differ from scikit-learn: rows are sampled without replacement, thresholds lie between about
256 fixed bins, and classification averages log-odds, with one forest per class if multiclass.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from problem import Matrix

from engines.base import BOOTSTRAP_UNIQUE_FRACTION, Engine

LIGHTGBM_MAX_LEAVES = 131_072
# Without a limit, LightGBM caches a histogram per feature and leaf.
LIGHTGBM_HISTOGRAM_MEGABYTES = 1024


class XgBoost(Engine):
    """Vector-leaf trees are not used, because they are slower than one forest per class."""

    module = "xgboost"
    supports_sparse = True

    def fit(self) -> Any:
        # min_child_weight bounds a leaf's hessian sum, which is its row count only in regression.
        min_child_weight = self.options["min_samples_leaf"] if self.problem.regression else 1e-6
        forest = self.get_estimator_class("XGBRF")(
            n_estimators=self.problem.tree_count,
            tree_method="hist",
            max_depth=self.options.get("max_depth", 0),
            subsample=BOOTSTRAP_UNIQUE_FRACTION,
            colsample_bynode=self.get_feature_fraction(),
            min_child_weight=min_child_weight,
            random_state=self.seed,
            n_jobs=self.thread_count,
        )
        return forest.fit(self.problem.x_train, self.problem.y_train)

    def make_row_predictor(self, model: Any) -> Callable[[Matrix], Any]:
        booster = model.get_booster().copy()
        booster.set_param({"nthread": 1})
        return lambda row: booster.inplace_predict(row, validate_features=False)


class LightGbm(Engine):
    """Unlike in scikit-learn, a tree is built best-first and has at most 131,072 leaves."""

    module = "lightgbm"
    supports_sparse = True

    def get_objective(self) -> dict[str, Any]:
        if self.problem.regression:
            return {"objective": "regression"}
        class_count = int(self.problem.y_train.max()) + 1
        if class_count == 2:
            return {"objective": "binary"}
        return {"objective": "multiclass", "num_class": class_count}

    def fit(self) -> Any:
        problem, min_samples_leaf = self.problem, self.options["min_samples_leaf"]
        max_leaves = min(
            LIGHTGBM_MAX_LEAVES,
            int(BOOTSTRAP_UNIQUE_FRACTION * problem.row_count / min_samples_leaf),
        )
        max_depth = self.options.get("max_depth")
        parameters = self.get_objective() | {
            "boosting": "rf",
            "num_leaves": max(2, min(max_leaves, 2**max_depth) if max_depth else max_leaves),
            "max_depth": max_depth or -1,
            "bagging_fraction": BOOTSTRAP_UNIQUE_FRACTION,
            "bagging_freq": 1,
            "feature_fraction_bynode": self.get_feature_fraction(),
            "min_data_in_leaf": min_samples_leaf,
            "min_data_in_bin": 1,
            "min_sum_hessian_in_leaf": 1e-6,
            "histogram_pool_size": LIGHTGBM_HISTOGRAM_MEGABYTES,
            "seed": self.seed,
            "num_threads": self.thread_count,
            "verbosity": -1,
        }
        dataset = self.library.Dataset(problem.x_train, problem.y_train, params=parameters)
        return self.library.train(parameters, dataset, problem.tree_count)

    def predict(self, model: Any, x: Matrix) -> Any:
        scores = model.predict(x, num_threads=self.thread_count)
        if self.problem.regression:
            return scores
        return scores > 0.5 if scores.ndim == 1 else np.argmax(scores, axis=1)

    def make_row_predictor(self, model: Any) -> Callable[[Matrix], Any]:
        return lambda row: model.predict(row, num_threads=1)

"""fastforest, with its subsampling off, on, and with all its defaults."""

from pathlib import Path
from typing import Any

from engines.base import Engine, UnsupportedError


class FastForestDefaults(Engine):
    """The defaults: 32 to 64 trees, 60% or 90% of the features, and no split below 8 rows.

    It subsamples twice: at most 160,000 rows per tree and output, and at most 320 rows
    per split search. RAYON_NUM_THREADS sets its thread count.
    """

    module = "fastforest.core"

    def get_parameters(self) -> dict[str, Any]:
        return {}

    def fit(self) -> Any:
        library = self.library
        estimator_class = (
            library.FastForest if self.problem.regression else library.FastForestClassifier
        )
        forest = estimator_class(seed=self.seed, **self.get_parameters())
        return forest.fit(self.problem.x_train, self.problem.y_train)

    def save(self, model: Any, path: Path) -> None:
        model.save(path)

    def load(self, path: Path) -> Any:
        return self.library.load(path)


class FastForestSampled(FastForestDefaults):
    """Uses the problem's tree count, `max_features` and leaf size, with subsampling enabled."""

    def get_parameters(self) -> dict[str, Any]:
        if "max_depth" in self.options:
            raise UnsupportedError("has no depth limit")
        no_prior = {"split_prior_rows": 0.0}
        no_class_weights = {"class_weight_power": 0.0}
        return {
            "n_trees": self.problem.tree_count,
            "max_features": self.get_feature_fraction(),
            "min_node_size": 2 * self.options["min_samples_leaf"],
            "replacement": True,
            "target_statistics": False,
            **(no_prior if self.problem.regression else no_class_weights),
        }


class FastForest(FastForestSampled):
    """Subsampling disabled: each node uses all of its bootstrap rows.

    Differences: the criterion is entropy or standard deviation, and the minimum size applies to
    split nodes, not leaves. `min_node_size` is twice `min_samples_leaf`, so some leaves have fewer
    than `min_samples_leaf` rows.
    """

    def get_parameters(self) -> dict[str, Any]:
        return super().get_parameters() | {
            "bootstrap_max": None,
            "max_node_samples": self.problem.row_count,
        }

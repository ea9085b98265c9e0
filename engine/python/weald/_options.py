"""Translates between estimator parameters and engine options. The engine validates the values."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from weald._core import Forest, Options

# Engine option names of the parameters that scikit-learn names differently.
OPTION_NAMES = {"n_estimators": "trees", "random_state": "seed", "n_jobs": "threads"}
# Model metadata key for the values of an imported model's parameters that Options cannot hold.
PARAMETERS_METADATA_KEY = "python.parameters"


def resolve_seed(random_state: object) -> object:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return check_random_state(random_state).randint(2**32, dtype=np.int64)
    return random_state


def make_options(values: Mapping[str, Any]) -> Options:
    """Builds validated Options from `values`, which is keyed by engine option name."""
    options = Options()
    for name, value in values.items():
        if name == "criterion" and isinstance(value, str):
            value = "squared_error" if value == "friedman_mse" else value
        elif name.startswith("max_features") and isinstance(value, float) and value == 1:
            # Normalize "all features" to None, so that these forests merge with CLI forests.
            value = None
        elif name == "memory" and value is None:
            continue
        options.set_value(name, value)
    options.validate()
    return options


def get_option_values(forest: Forest) -> dict[str, Any]:
    """Returns the options of `forest`, keyed by engine option name. Inverse of make_options."""
    values = forest.options.get_values()
    if isinstance(values["class_weight"], list):
        class_weights = [
            {output.convert_label(label): weight for label, weight in weights.items()}
            for weights, output in zip(values["class_weight"], forest.schema.outputs, strict=False)
        ]
        values["class_weight"] = class_weights[0] if len(class_weights) == 1 else class_weights
    values.update(json.loads(forest.schema.metadata.get(PARAMETERS_METADATA_KEY, "{}")))
    return values


def has_row_sampling(option_values: dict[str, Any]) -> bool:
    return bool(option_values["bootstrap"]) or option_values.get("max_samples") is not None

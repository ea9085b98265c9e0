"""The features that the growth benchmark measures, and the dimensions that apply to each."""

import multiprocessing
import pickle
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from growth_workload import STARTUP_SIZE, TARGETS, Workload
from process_usage import Usage, measure_call, measure_command

import weald

TABLE_DIMENSIONS = ("rows", "columns", "categories")
REGRESSION_DIMENSIONS = (*TABLE_DIMENSIONS, "trees")
CLASSIFICATION_DIMENSIONS = (*REGRESSION_DIMENSIONS, "classes")
PREDICTION_DIMENSIONS = (*CLASSIFICATION_DIMENSIONS, "rows+classes")
MODEL_DIMENSIONS = (*PREDICTION_DIMENSIONS, "columns+trees")


@dataclass(frozen=True)
class CommandFeature:
    name: str
    dimensions: tuple[str, ...]
    template: str

    def measure_usage(self, workload: Workload) -> Usage:
        return measure_command(workload.expand_command(self.template))


@dataclass(frozen=True)
class PythonInputs:
    """The arguments of a Python feature, loaded before the measurement starts."""

    model: Any
    model_path: Path
    x: pd.DataFrame
    y: pd.Series


@dataclass(frozen=True)
class PythonFeature:
    name: str
    dimensions: tuple[str, ...]
    function: Callable[[PythonInputs], object]
    model_file: str = "classifier"
    frame_file: str = "frame"
    call_count: int = 1

    def measure_usage(self, workload: Workload) -> Usage:
        warmup_paths, paths = (
            (source.get_path(self.model_file), source.get_path(self.frame_file))
            for source in (replace(workload, size=STARTUP_SIZE), workload)
        )
        # The fork server imports the packages once, and its heap holds no benchmark data.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["pandas", "weald._models"])
        with ProcessPoolExecutor(1, context) as executor:
            feature_index = FEATURES.index(self)
            return executor.submit(
                measure_python_feature, feature_index, warmup_paths, paths
            ).result()


def load_inputs(model_path: Path, frame_path: Path) -> PythonInputs:
    table = pd.read_pickle(frame_path)
    return PythonInputs(
        weald.load(model_path), model_path, table.drop(columns=TARGETS), table["label"]
    )


def measure_python_feature(
    feature_index: int, warmup_paths: tuple[Path, Path], paths: tuple[Path, Path]
) -> Usage:
    """Measures FEATURES[feature_index] in the child process. A feature itself cannot be pickled."""
    feature = FEATURES[feature_index]
    assert isinstance(feature, PythonFeature)
    # The warm-up call pages in code and initializes allocators, at a cost that varies by input.
    feature.function(load_inputs(*warmup_paths))
    call = partial(feature.function, load_inputs(*paths))
    wall_seconds, cpu_seconds, peak_bytes = zip(
        *(measure_call(call) for _ in range(feature.call_count)), strict=True
    )
    return Usage(sum(wall_seconds), sum(cpu_seconds), max(peak_bytes))


def fit_classifier(inputs: PythonInputs, **parameters: Any) -> object:
    classifier = weald.RandomForestClassifier(len(inputs.model), random_state=0, **parameters)
    return classifier.fit(inputs.x, inputs.y)


Feature = CommandFeature | PythonFeature


def list_storage_features(model_file: str, dimensions: tuple[str, ...]) -> list[Feature]:
    """Lists the features that only read or write the model `model_file`."""
    functions: dict[str, Callable[[PythonInputs], object]] = {
        "python-load": lambda inputs: weald.load(inputs.model_path),
        "python-save": lambda inputs: inputs.model.save(inputs.model_path.parent / "output"),
        "python-pickle": lambda inputs: pickle.loads(pickle.dumps(inputs.model)),
    }
    model_placeholder, shard_placeholder = f"{{{model_file}}}", f"{{{model_file}_shard}}"
    return [
        CommandFeature("inspect", dimensions, f"inspect {model_placeholder} --json"),
        CommandFeature(
            "merge", dimensions, f"merge {model_placeholder} {shard_placeholder} -o {{output}}"
        ),
        *(
            PythonFeature(name, dimensions, function, model_file, call_count=10)
            for name, function in functions.items()
        ),
    ]


STUMP_ARGUMENTS = "--trees 1 --max-depth 1 --no-oob -o {output}"
TRAIN_TEMPLATE = "train {data} --trees {trees} -o {output}"
QUANTILE_ARGUMENTS = "{data} --quantiles 0.05,0.5,0.95"
INTERVAL_ARGUMENTS = "{data} --interval 0.9"

# Training omits "rows+classes", because its histograms and out-of-bag votes are O(rows x classes).
# If the result has rows x classes elements or the algorithm is O(rows x nodes), the feature
# reads {sample}, which has a fixed row count.
FEATURES: list[Feature] = [
    CommandFeature("csv-numbers", ("rows", "columns"), "train {data} {value} " + STUMP_ARGUMENTS),
    CommandFeature("csv-strings", TABLE_DIMENSIONS, "train {strings} {value} " + STUMP_ARGUMENTS),
    CommandFeature(
        "csv-strings-predict", TABLE_DIMENSIONS, "predict {string_classifier} {strings}"
    ),
    CommandFeature("prepare", (*TABLE_DIMENSIONS, "classes"), "prepare {data} {label} -o {output}"),
    CommandFeature(
        "train-classifier", CLASSIFICATION_DIMENSIONS, TRAIN_TEMPLATE + " {label} --no-oob"
    ),
    CommandFeature("train-classifier-oob", CLASSIFICATION_DIMENSIONS, TRAIN_TEMPLATE + " {label}"),
    CommandFeature("train-regressor", REGRESSION_DIMENSIONS, TRAIN_TEMPLATE + " {value} --no-oob"),
    CommandFeature("train-regressor-oob", REGRESSION_DIMENSIONS, TRAIN_TEMPLATE + " {value}"),
    CommandFeature(
        "tune",
        CLASSIFICATION_DIMENSIONS,
        "tune {prepared} --trees {trees} --grid min-samples-leaf=1,5 -o {output}",
    ),
    CommandFeature("predict", MODEL_DIMENSIONS, "predict {classifier} {data}"),
    CommandFeature("probabilities", REGRESSION_DIMENSIONS, "predict {classifier} {data} --proba"),
    CommandFeature("probabilities", ("classes",), "predict {classifier} {sample} --proba"),
    CommandFeature("quantiles", REGRESSION_DIMENSIONS, "predict {regressor} " + QUANTILE_ARGUMENTS),
    CommandFeature(
        "quantiles-zeros", ("rows", "trees"), "predict {zero_regressor} " + QUANTILE_ARGUMENTS
    ),
    CommandFeature(
        "quantiles-depth-4", ("rows", "trees"), "predict {shallow_regressor} " + QUANTILE_ARGUMENTS
    ),
    CommandFeature("intervals", REGRESSION_DIMENSIONS, "predict {regressor} " + INTERVAL_ARGUMENTS),
    CommandFeature("intervals-zeros", ("rows",), "predict {zero_regressor} " + INTERVAL_ARGUMENTS),
    CommandFeature(
        "intervals-depth-4", ("rows",), "predict {shallow_regressor} " + INTERVAL_ARGUMENTS
    ),
    CommandFeature("evaluate", PREDICTION_DIMENSIONS, "evaluate {classifier} {data} --json"),
    CommandFeature("explain", MODEL_DIMENSIONS, "explain {classifier} {sample}"),
    CommandFeature("explain-depth-4", ("rows",), "explain {shallow_regressor} {data}"),
    CommandFeature("importance", MODEL_DIMENSIONS, "importance {classifier} {data}"),
    CommandFeature("report", CLASSIFICATION_DIMENSIONS, "report {classifier} {data} -o {output}"),
    CommandFeature("report-new-rows", ("classes",), "report {classifier} {sample} -o {output}"),
    CommandFeature(
        "inspect-tree",
        (*TABLE_DIMENSIONS, "classes", "rows+classes"),
        "inspect {classifier} --tree 0",
    ),
    CommandFeature("export", MODEL_DIMENSIONS, "export {classifier} -o {output}"),
    # A regressor with quantiles has the largest file for its training time.
    *list_storage_features("regressor", (*REGRESSION_DIMENSIONS, "columns+trees")),
    *list_storage_features("classifier", ("classes",)),
    PythonFeature("python-fit", CLASSIFICATION_DIMENSIONS, fit_classifier),
    PythonFeature(
        "python-predict", PREDICTION_DIMENSIONS, lambda inputs: inputs.model.predict(inputs.x)
    ),
    PythonFeature(
        "python-fit-strings",
        TABLE_DIMENSIONS,
        lambda inputs: fit_classifier(inputs, max_depth=1),
        model_file="string_classifier",
        frame_file="string_frame",
    ),
    PythonFeature(
        "python-predict-strings",
        TABLE_DIMENSIONS,
        lambda inputs: inputs.model.predict(inputs.x),
        model_file="string_classifier",
        frame_file="string_frame",
    ),
    PythonFeature(
        "python-estimators", MODEL_DIMENSIONS, lambda inputs: list(inputs.model.estimators_)
    ),
    PythonFeature(
        "python-apply", CLASSIFICATION_DIMENSIONS, lambda inputs: inputs.model.apply(inputs.x)
    ),
    PythonFeature(
        "python-decision-path",
        CLASSIFICATION_DIMENSIONS,
        lambda inputs: inputs.model.decision_path(inputs.x),
    ),
    PythonFeature(
        "python-pruning-path",
        (*TABLE_DIMENSIONS, "classes"),
        lambda inputs: weald.DecisionTreeClassifier(random_state=0).cost_complexity_pruning_path(
            inputs.x, inputs.y
        ),
    ),
]

"""Times each feature through C++, C, the command line and Python, on a small and a large table."""

import argparse
import json
import statistics
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import chain
from pathlib import Path

import machine
import numpy as np
import pandas as pd
from executables import BIN_DIRECTORY, WEALD_EXECUTABLE
from report.cells import format_markdown_table, format_quantity
from timing import measure_median_seconds

import weald

RUNNER_PATH = BIN_DIRECTORY / "weald_interface_runner"
CATEGORY_COUNTS = (4, 12, 80)
SHAP_ROW_COUNT = 32

Calls = dict[str, Callable[[], object]]


def write_problem(directory: Path, row_count: int, column_count: int) -> None:
    """Writes a typical business table: amounts in cents, counts, categories and missing values."""
    rng = np.random.default_rng(7)
    numbers = rng.normal(size=(column_count - len(CATEGORY_COUNTS), row_count))
    codes = np.array([rng.zipf(1.3, row_count) % count for count in CATEGORY_COUNTS])
    amount = numbers[0] * numbers[1] + np.sin(2 * numbers[2]) + numbers[3] + np.cos(codes).sum(0)
    amount += rng.normal(0, 0.5, row_count)
    label = np.digitize(amount, np.quantile(amount, [0.5, 0.8])).astype(np.float64)
    numbers[::2] = np.exp(numbers[::2] + 4).round(2)
    numbers[1::4] = (3 * numbers[1::4]).round()
    numbers[::3][rng.random(numbers[::3].shape) < 0.05] = np.nan
    event_time = np.ceil(rng.exponential(200 * np.exp(-amount / 2)))
    censoring_time = np.ceil(rng.uniform(0, 730, row_count))
    survival = {
        "time": np.minimum(event_time, censoring_time),
        "event": 1.0 * (event_time <= censoring_time),
    }
    for name, array in {
        "x": np.vstack([numbers, codes]),
        "label": label,
        "amount": amount,
        **survival,
    }.items():
        array.tofile(directory / name)
    columns = [*numbers, *(np.char.add("k", column.astype(str)) for column in codes)]
    frame = pd.DataFrame({f"x{i}": column for i, column in enumerate(columns)})
    frame.assign(**survival).to_csv(directory / "survival.csv", index=False)
    frame = frame.assign(label=label.astype(int), amount=amount)
    frame.to_csv(directory / "all.csv", index=False)
    frame.head(SHAP_ROW_COUNT).to_csv(directory / "sample.csv", index=False)


def make_cli_calls(directory: Path) -> Calls:
    classification_arguments = "all.csv --target label --task classification --ignore amount"
    command_lines = {
        "prepare": f"prepare {classification_arguments} -o data",
        "train": f"train {classification_arguments} -o model",
        "predict": "predict model all.csv --proba -o out",
        "evaluate": "evaluate model all.csv",
        "load": "inspect model",
        "importance": "importance model all.csv",
        "explain": "explain model sample.csv -o out",
        "export": "export model -o onnx",
        "merge": "merge model shard -o merged",
        "tune": f"tune {classification_arguments} --trees 30 --grid min-samples-leaf=3,30 -o tuned",
        "regress": "train all.csv --target amount --ignore label --max-features 0.33"
        " --min-samples-leaf 5 --quantiles -o regressor",
        "quantiles": "predict regressor all.csv --quantiles 0.05,0.95 -o out",
        "interval": "predict regressor all.csv --interval 0.9 -o out",
        "corrected importance": "importance model all.csv --method corrected"
        " --permutations 2 --trees 20",
        "standard errors": "predict regressor all.csv --standard-error -o out",
        "neighbors": "neighbors regressor all.csv -k 10 -o out",
        "absolute error": "train all.csv --target amount --ignore label --max-features 0.33"
        " --min-samples-leaf 5 --criterion absolute_error --trees 10 -o medians",
        "survival": "train survival.csv --target time --event event -o survival",
        "survival curves": "predict survival survival.csv --survival 30,90,365 -o out",
        "isolation": "train all.csv --task anomaly --ignore label,amount -o isolation",
        "anomaly scores": "predict isolation all.csv -o out",
        "outlier scores": "neighbors regressor all.csv -k 1 --outlier-score -o out",
        "report": "report model all.csv -o page",
    }

    def run_command(command_line: str) -> None:
        subprocess.run(
            [WEALD_EXECUTABLE, *command_line.split()],
            cwd=directory,
            check=True,
            capture_output=True,
        )

    run_command(f"train {classification_arguments} --trees 2 --first-tree 100 -o shard")
    return {
        name: partial(run_command, command_line) for name, command_line in command_lines.items()
    }


def make_python_calls(directory: Path) -> Calls:
    x = pd.read_csv(directory / "all.csv")
    label, amount = x.pop("label"), x.pop("amount")
    forest = weald.RandomForestClassifier(oob_score=True, random_state=0)
    shard = weald.RandomForestClassifier(2, first_tree=100, random_state=0).fit(x, label)
    quantile_forest = weald.RandomForestRegressor(
        max_features=0.33, min_samples_leaf=5, quantiles=True, oob_score=True, random_state=0
    )
    median_forest = weald.RandomForestRegressor(
        10, criterion="absolute_error", max_features=0.33, min_samples_leaf=5, oob_score=True
    )
    survival_forest = weald.RandomSurvivalForest(oob_score=True, random_state=0)
    survival_target = pd.read_csv(directory / "survival.csv")[["event", "time"]]
    isolation_forest = weald.IsolationForest(random_state=0)
    grid = {"min_samples_leaf": [3, 30]}
    # copy() drops an estimator's lazily built indexes, so each timed call includes building them.
    return {
        "train": lambda: forest.fit(x, label),
        "predict": lambda: forest.predict_proba(x),
        "evaluate": lambda: forest.score(x, label),
        "save": lambda: forest.save(directory / "saved"),
        "load": lambda: weald.load(directory / "saved"),
        "importance": lambda: forest.oob_permutation_importance(x, label),
        "explain": lambda: copy(forest).shap_values(x.head(SHAP_ROW_COUNT)),
        "export": lambda: forest.to_onnx(directory / "onnx"),
        "merge": lambda: weald.merge([forest, shard]).save(directory / "merged"),
        "tune": lambda: weald.tune(weald.RandomForestClassifier(30), grid, x, label),
        "regress": lambda: quantile_forest.fit(x, amount),
        "quantiles": lambda: copy(quantile_forest).predict_quantiles(x, [0.05, 0.95]),
        "interval": lambda: copy(quantile_forest).predict_interval(x, 0.9),
        "corrected importance": lambda: forest.compute_corrected_importance(
            x, label, n_permutations=2, n_estimators=20
        ),
        "standard errors": lambda: copy(quantile_forest).predict_standard_error(x),
        "neighbors": lambda: quantile_forest.compute_proximities(x, n_neighbors=10),
        "outlier scores": lambda: quantile_forest.compute_outlier_scores(x),
        "absolute error": lambda: median_forest.fit(x, amount),
        "survival": lambda: survival_forest.fit(x, survival_target),
        "survival curves": lambda: copy(survival_forest).predict_survival_function(
            x, times=[30, 90, 365]
        ),
        "isolation": lambda: isolation_forest.fit(x),
        "anomaly scores": lambda: isolation_forest.score_samples(x),
    }


def time_native_interfaces(command: list[str], repeat_count: int) -> list[dict[str, float]]:
    """Returns the median times of C++ and of C, from interleaved runs of the runner."""
    runs = [
        [json.loads(subprocess.check_output([*command, api])) for api in ("c++", "c")]
        for _ in range(repeat_count)
    ]
    return [
        {feature: statistics.median(run[feature] for run in api_runs) for feature in api_runs[0]}
        for api_runs in zip(*runs, strict=True)
    ]


def time_interfaces(runner_path: Path, row_count: int, column_count: int, repeat_count: int) -> str:
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        write_problem(directory, row_count, column_count)
        runner_arguments = [directory, column_count, len(CATEGORY_COUNTS), SHAP_ROW_COUNT]
        seconds_by_interface = time_native_interfaces(
            [*map(str, (runner_path, *runner_arguments))], repeat_count
        )
        for calls in (make_cli_calls(directory), make_python_calls(directory)):
            seconds_by_interface.append(
                dict(zip(calls, measure_median_seconds(repeat_count, *calls.values()), strict=True))
            )
    table_rows = [
        [
            feature,
            *(
                format_quantity(interface_seconds.get(feature), "time")
                for interface_seconds in seconds_by_interface
            ),
        ]
        for feature in dict.fromkeys(chain(*seconds_by_interface))
    ]
    header = ["Feature", "C++", "C", "Command line", "Python"]
    return format_markdown_table(
        f"{row_count:,} rows by {column_count} columns",
        f"Medians of {repeat_count}.",
        header,
        table_rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runner", type=Path, default=RUNNER_PATH)
    parser.add_argument("--repeats", dest="repeat_count", type=int, default=3)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", ".*too few for reliable standard errors|.*OOB scores")
    print(machine.get_hardware(), machine.get_versions(), sep="\n")
    for row_count, column_count in ((1_000, 15), (80_000, 30)):
        print(
            time_interfaces(arguments.runner, row_count, column_count, arguments.repeat_count),
            end="\n\n",
        )


if __name__ == "__main__":
    main()

"""Compares survival forests with scikit-survival's and ranger's, each with its default options."""

import pickle
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from report.cells import format_markdown_table, format_three_digits
from sklearn.model_selection import RepeatedStratifiedKFold
from timing import measure_median_seconds

import weald
from family import Settings

Array = NDArray[Any]

TREE_COUNT = 100
FOLD_COUNT = 3
SEED_COUNT = 4
# Above this row count the baselines are so slow that a dataset gets one seed and fewer trees.
MAX_SMALL_ROW_COUNT = 2000
LARGE_DATASET_TREE_COUNT = 16
TEST_ROW_COUNT = 1000
RANGER_SCRIPT = Path(__file__).parents[1] / "engines" / "ranger_survival.R"


def make_target(events: Array, times: Array) -> Array:
    dtype = [("event", bool), ("time", float)]
    return np.asarray(np.rec.fromarrays([events, times], dtype=dtype))


def load_packaged_datasets() -> Iterator[tuple[str, Array, Array]]:
    """Yields each dataset with one-hot categories, and with medians for missing values."""
    from sksurv import datasets
    from sksurv.column import encode_categorical

    loaders = {
        "aids": datasets.load_aids,
        "aids, death": partial(datasets.load_aids, "death"),
        "bmt": datasets.load_bmt,
        "breast_cancer": datasets.load_breast_cancer,
        "cgvhd": datasets.load_cgvhd,
        "flchain": datasets.load_flchain,
        "gbsg2": datasets.load_gbsg2,
        "veterans": datasets.load_veterans_lung_cancer,
        "whas500": datasets.load_whas500,
    }
    for name, load in loaders.items():
        frame, y = load()
        # flchain's `chapter` is the cause of death. Competing risks count as censoring.
        frame = encode_categorical(frame.drop(columns="chapter", errors="ignore")).astype(float)
        events, times = (y[field] for field in y.dtype.names)
        yield name, frame.fillna(frame.median()).to_numpy(), make_target(events == 1, times)


def simulate_dataset(row_count: int, feature_count: int, day_count: int) -> tuple[Array, Array]:
    """Returns rows with a nonlinear log hazard, of which about 40% are censored."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(row_count + TEST_ROW_COUNT, feature_count)).astype(np.float32)
    log_hazards = x[:, 0] + 0.7 * x[:, 1] * x[:, 2] + np.abs(x[:, 3]) - 0.5 * (x[:, 4] > 0)
    event_times = rng.exponential(0.45 * np.exp(-log_hazards))
    censoring_times = rng.uniform(size=len(x))
    times = np.ceil(day_count * np.minimum(event_times, censoring_times))
    return x, make_target(event_times <= censoring_times, times)


def run_ranger(
    x: Array, y: Array, test_masks: list[Array], tree_count: int, thread_count: int
) -> list[tuple[float, Array]]:
    """Returns the fit's seconds and the test rows' risks for each of `test_masks`."""
    with tempfile.TemporaryDirectory() as directory:
        paths = [f"{directory}/table.csv", f"{directory}/splits.csv"]
        np.savetxt(paths[0], np.column_stack([y["event"], y["time"], x]), "%.9g", ",")
        np.savetxt(paths[1], np.column_stack(test_masks), "%d", ",")
        command = ["Rscript", str(RANGER_SCRIPT), *paths, str(tree_count), str(thread_count)]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    lines = [np.array(line.split(), float) for line in output.splitlines()]
    return [(float(numbers[0]), numbers[1:]) for numbers in lines]


def score_risks(y: Array, risks: Array) -> float:
    from sksurv.metrics import concordance_index_censored

    return float(concordance_index_censored(y["event"], y["time"], risks)[0])


def compare_concordance(name: str, x: Array, y: Array, thread_count: int) -> list[str]:
    from sksurv.ensemble import RandomSurvivalForest

    is_small = len(y) <= MAX_SMALL_ROW_COUNT
    tree_count = TREE_COUNT if is_small else LARGE_DATASET_TREE_COUNT
    folds = RepeatedStratifiedKFold(
        n_splits=FOLD_COUNT, n_repeats=SEED_COUNT if is_small else 1, random_state=1
    )
    test_masks = [np.isin(np.arange(len(y)), rows) for _, rows in folds.split(x, y["event"])]
    ranger_results = run_ranger(x, y, test_masks, tree_count, thread_count)
    scores = []
    for seed, (is_test, (_, ranger_risks)) in enumerate(
        zip(test_masks, ranger_results, strict=True)
    ):
        options: dict[str, Any] = {"random_state": seed, "n_jobs": thread_count, "low_memory": True}
        risks = [
            make_forest(tree_count, **options).fit(x[~is_test], y[~is_test]).predict(x[is_test])
            for make_forest in (weald.RandomSurvivalForest, RandomSurvivalForest)
        ]
        scores.append([score_risks(y[is_test], values) for values in (*risks, ranger_risks)])
    weald_score, *baseline_scores = np.mean(scores, axis=0)
    cells = [f"{score:.3f} ({weald_score - score:+.3f})" for score in baseline_scores]
    return [name, f"{len(y):,}", f"{y['event'].sum():,}", f"{weald_score:.3f}", *cells]


def compare_speed(shape: tuple[int, int, int], settings: Settings) -> Iterator[list[str]]:
    """The baselines fit one tree for each thread, and their figures are scaled to TREE_COUNT."""
    from sksurv.ensemble import RandomSurvivalForest

    x, y = simulate_dataset(*shape)
    is_test = np.arange(len(y)) < TEST_ROW_COUNT
    x_train, y_train, x_test = x[~is_test], y[~is_test], x[is_test]
    thread_count = settings.thread_count
    scale = TREE_COUNT / thread_count
    forest = weald.RandomSurvivalForest(TREE_COUNT, random_state=0, n_jobs=thread_count)
    baseline = RandomSurvivalForest(thread_count, random_state=0, n_jobs=thread_count)
    [fit_seconds] = measure_median_seconds(
        settings.repeat_count, lambda: forest.fit(x_train, y_train)
    )
    [baseline_seconds] = measure_median_seconds(1, lambda: baseline.fit(x_train, y_train))
    [(ranger_seconds, _)] = run_ranger(x, y, [is_test], thread_count, thread_count)
    label = "{:,} x {}, {:,} times".format(*shape[:2], len(forest.unique_times_))

    def make_row(measure: str, unit: str, value: float, *baseline_values: float) -> list[str]:
        cells = [
            f"{format_three_digits(scale * v)} {unit} ({scale * v / value:,.0f}x)"
            for v in baseline_values
        ]
        return [label, measure, f"{value:.3g} {unit}", *cells, *[""] * (2 - len(cells))]

    yield make_row("Fit", "s", fit_seconds, baseline_seconds, ranger_seconds)
    for measure, predict in {
        "Risk scores": lambda model: model.predict(x_test),
        "Survival curves": lambda model: model.predict_survival_function(x_test, return_array=True),
    }.items():
        calls = [partial(predict, model) for model in (forest, baseline)]
        yield make_row(measure, "s", *measure_median_seconds(settings.repeat_count, *calls))
    yield make_row("Pickle", "GB", *(len(pickle.dumps(m)) / 1e9 for m in (forest, baseline)))


def make_tables(settings: Settings) -> Iterator[str]:
    yield format_markdown_table(
        "Survival forests: concordance",
        f"Harrell's index on scikit-survival's datasets, with Weald's difference. Means of "
        f"{FOLD_COUNT} folds and {SEED_COUNT} seeds with {TREE_COUNT} trees; flchain has one seed "
        f"and {LARGE_DATASET_TREE_COUNT} trees.",
        ["Dataset", "Rows", "Events", "Weald", "scikit-survival", "ranger"],
        [compare_concordance(*data, settings.thread_count) for data in load_packaged_datasets()],
    )
    yield format_markdown_table(
        "Survival forests: speed",
        f"{TREE_COUNT} trees on simulated rows, and predictions of {TEST_ROW_COUNT:,} rows. The "
        f"baselines fit {settings.thread_count} trees, one for each thread, and their figures are "
        f"scaled to {TREE_COUNT}.",
        ["Dataset", "Measure", "Weald", "scikit-survival", "ranger"],
        [
            row
            for shape in ((50_000, 27, 60), (2_000, 400, 730))
            for row in compare_speed(shape, settings)
        ],
    )

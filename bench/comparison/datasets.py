"""The benchmark suite's datasets, as float32 matrices split into train and test rows."""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from problem import Problem, split_train_test
from sklearn.datasets import make_classification, make_friedman1

FASHION_DIRECTORY = Path("/usr/share/datasets/fashion-mnist")
# In a custom file, a numeric target with more unique values than this implies regression.
MAX_NUMERIC_CLASSES = 20
NFL_TEST_SEASON = 2025


def encode_numeric(table: pd.DataFrame) -> pd.DataFrame:
    """Encodes strings as integers in place, and fills missing values with -1, for the baselines."""
    for name in table.select_dtypes(exclude="number"):
        table[name] = pd.Categorical(table[name]).codes
    return table.fillna(-1)


def split_table(
    table: pd.DataFrame,
    target: str,
    train_row_count: int,
    *,
    regression: bool = False,
    shuffle: bool = True,
) -> Problem:
    table = encode_numeric(table)
    if shuffle:
        table = table.sample(frac=1, random_state=0)
    return split_train_test(
        table.drop(columns=target), table[target], train_row_count, regression=regression
    )


def load_custom_csv(path: Path, target: str | None) -> Problem:
    """Shuffles, and trains on 80% of the rows. `target` defaults to the last column."""
    table = pd.read_csv(path)
    target = target or table.columns[-1]
    if target not in table:
        raise ValueError(f"{path.name} has no column {target!r}")
    table = table.dropna(subset=target).sample(frac=1, random_state=0)
    is_numeric = pd.api.types.is_numeric_dtype(table[target])
    is_regression = is_numeric and table[target].nunique() > MAX_NUMERIC_CLASSES
    table = encode_numeric(table)
    x, y = table.drop(columns=target), table[target]
    return split_train_test(x, y, len(table) * 4 // 5, regression=is_regression)


def read_nfl_plays(path: Path) -> pd.DataFrame:
    return encode_numeric(pd.read_csv(path)).sort_values("season", kind="stable")


def load_nfl(path: Path) -> Problem:
    plays = read_nfl_plays(path)
    train_row_count = int((plays["season"] < NFL_TEST_SEASON).sum())
    return split_train_test(
        plays.loc[:, "home":"receive_2h_ko"], plays["label_win"], train_row_count
    )


def load_adult(train_path: Path, test_path: Path) -> Problem:
    train, test = (
        pd.read_csv(path, header=None, skipinitialspace=True).rename(columns={14: "income"})
        for path in (train_path, test_path)
    )
    test["income"] = test["income"].str.removesuffix(".")
    return split_table(pd.concat([train, test]), "income", len(train), shuffle=False)


def load_fashion() -> Problem:
    def read_idx(file_kind: str, header_size: int) -> NDArray[np.uint8]:
        paths = [
            FASHION_DIRECTORY / f"{subset_name}-{file_kind}-ubyte.gz"
            for subset_name in ("train", "t10k")
        ]
        contents = (gzip.decompress(path.read_bytes())[header_size:] for path in paths)
        return np.frombuffer(b"".join(contents), dtype=np.uint8)

    return split_train_test(
        read_idx("images-idx3", 16).reshape(-1, 784), read_idx("labels-idx1", 8), 60_000
    )


def make_tails() -> Problem:
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 1.5, (120_000, 6))
    y = x[:, 0] + x[:, 1] / 2 + rng.normal(0, 0.5, len(x))
    return split_train_test(x, y, 100_000, regression=True)


def make_rare() -> Problem:
    x = np.random.default_rng(0).random((300_000, 6))
    return split_train_test(x, (x[:, 0] > 0.9985) | (x[:, 1] < 0.0015), 200_000)


def make_friedman() -> Problem:
    x, y = make_friedman1(250_000, 20, noise=1, random_state=0)
    return split_train_test(x, y, 200_000, regression=True)


def make_dense() -> Problem:
    x, y = make_classification(
        600_000,
        28,
        n_informative=14,
        n_redundant=6,
        n_clusters_per_class=8,
        flip_y=0.2,
        class_sep=0.8,
        random_state=0,
    )
    return split_train_test(x, y, 500_000, tree_count=32)


# The real datasets, read from NAME.csv or NAME.csv.gz in the --data directory.
FILE_LOADERS: dict[str, Callable[[Path], Problem]] = {
    "letter": lambda path: split_table(pd.read_csv(path), "lettr", 15_000, shuffle=False),
    "california": lambda path: split_table(
        pd.read_csv(path), "median_house_value", 16_640, regression=True
    ),
    "diamonds": lambda path: split_table(pd.read_csv(path), "price", 43_940, regression=True),
    "covertype": lambda path: split_table(pd.read_csv(path), "Target", 40_000),
    "nfl": load_nfl,
    "prostate": lambda path: split_table(pd.read_csv(path), "class", 82),
}
# Real datasets outside the suite, which load only on request.
EXTRA_FILE_LOADERS: dict[str, Callable[[Path], Problem]] = {
    "adult": lambda path: load_adult(path, path.with_name(path.name.replace("-train", "-test"))),
    "bank": lambda path: split_table(pd.read_csv(path, sep=";"), "y", 36_211),
    "credit": lambda path: split_table(
        pd.read_csv(path, index_col="ID"), "default.payment.next.month", 24_000
    ),
}
BUILT_IN_LOADERS: dict[str, Callable[[], Problem]] = {
    "fashion": load_fashion,
    "tails": make_tails,
    "rare": make_rare,
    "friedman": make_friedman,
    "dense": make_dense,
}


def find_csv_files(directory: Path | None) -> dict[str, Path]:
    paths = sorted([*directory.glob("*.csv"), *directory.glob("*.csv.gz")]) if directory else []
    return {path.name.rpartition(".csv")[0]: path for path in paths}


def select_loaders(
    requests: list[str] | None, directory: Path | None
) -> dict[str, Callable[[], Problem]]:
    """Returns loaders for `requests` of the form NAME or NAME:TARGET.

    The default is the suite's datasets in `directory` (or all its CSV files if it has no suite
    dataset), followed by the built-in datasets.
    """
    csv_paths = find_csv_files(directory)
    if directory and not csv_paths:
        raise ValueError(f"{directory} contains no CSV files")
    file_datasets = [name for name in FILE_LOADERS if name in csv_paths] or list(csv_paths)
    loaders: dict[str, Callable[[], Problem]] = {}
    for request in requests or [*file_datasets, *BUILT_IN_LOADERS]:
        name, _, target = request.partition(":")
        file_loader = (FILE_LOADERS | EXTRA_FILE_LOADERS).get(name)
        path = csv_paths.get(name) or csv_paths.get(f"{name}-train")
        if file_loader and path and not target:
            loaders[name] = partial(file_loader, path)
        elif name in csv_paths:
            loaders[name] = partial(load_custom_csv, csv_paths[name], target)
        elif name in BUILT_IN_LOADERS:
            loaders[name] = BUILT_IN_LOADERS[name]
        else:
            available_names = ", ".join([*csv_paths, *BUILT_IN_LOADERS])
            raise ValueError(
                f"unknown dataset {name!r}; available: {available_names}; --data adds more"
            )
    return loaders


def load_train_groups(name: str, directory: Path | None) -> NDArray[np.int64] | None:
    """Returns the group id of each training row, or None if the dataset has independent rows."""
    if name != "nfl":
        return None
    plays = read_nfl_plays(find_csv_files(directory)[name])
    return np.asarray(plays["game_id"][plays["season"] < NFL_TEST_SEASON], dtype=np.int64)

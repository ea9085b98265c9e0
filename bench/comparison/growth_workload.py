"""The input sizes of the growth benchmark, and the data and model files for each size."""

from dataclasses import astuple, dataclass, replace
from pathlib import Path
from string import Formatter

import numpy as np
import pandas as pd
from process_usage import measure_command

SAMPLE_ROW_COUNT = 64
TARGETS = ["label", "value", "zero_inflated"]


@dataclass(frozen=True)
class Size:
    row_count: int
    column_count: int = 8
    class_count: int = 3
    category_count: int = 4
    tree_count: int = 8


@dataclass(frozen=True)
class Dimension:
    """The 1x size, in which this dimension dominates the cost, and the fields that scale."""

    size: Size
    scaled_fields: tuple[str, ...]

    def scale_size(self, factor: int) -> Size:
        counts = {name: getattr(self.size, name) * factor for name in self.scaled_fields}
        return replace(self.size, **counts)


STARTUP_SIZE = Size(row_count=40, column_count=4, tree_count=4)
# "rows+classes" and "columns+trees" scale two counts, so a cost in their product is quadratic.
# "categories" keeps five rows per category, since a column of mostly distinct strings is ignored.
DIMENSIONS = {
    "rows": Dimension(Size(20_000), ("row_count",)),
    "columns": Dimension(Size(60, column_count=2_000), ("column_count",)),
    "classes": Dimension(Size(10_000, class_count=200), ("class_count",)),
    "categories": Dimension(Size(10_000, category_count=2_000), ("row_count", "category_count")),
    "trees": Dimension(Size(1_000, tree_count=150), ("tree_count",)),
    "rows+classes": Dimension(Size(1_500, class_count=300), ("row_count", "class_count")),
    "columns+trees": Dimension(
        Size(60, column_count=1_000, tree_count=50), ("column_count", "tree_count")
    ),
}


def format_target_options(target: str) -> str:
    task = "classification" if target == "label" else "regression"
    ignored_columns = ",".join(name for name in TARGETS if name != target)
    return f"--target {target} --task {task} --ignore {ignored_columns}"


# Entropy keeps the depth logarithmic in the class count, so prediction cost is linear.
CLASSIFIER_TEMPLATE = "train {prepared} --trees {trees} --criterion entropy --no-oob"
REGRESSOR_TEMPLATE = "train {data} {value} --trees {trees} --quantiles --no-oob"
# Maps each file's template placeholder to the command that writes the file.
FILE_COMMANDS = {
    "prepared": "prepare {data} {label}",
    "classifier": CLASSIFIER_TEMPLATE,
    "classifier_shard": CLASSIFIER_TEMPLATE + " --first-tree {trees}",
    "regressor": REGRESSOR_TEMPLATE,
    "regressor_shard": REGRESSOR_TEMPLATE + " --first-tree {trees}",
    "shallow_regressor": REGRESSOR_TEMPLATE + " --max-depth 4",
    "zero_regressor": REGRESSOR_TEMPLATE.replace("{value}", "{zero_inflated}"),
    "string_classifier": "train {strings} {label} --trees {trees} --max-depth 1 --no-oob",
}


def format_categories(codes: np.ndarray, category_count: int) -> np.ndarray:
    names = np.array([f"category_{code}" for code in range(category_count)], dtype=object)
    return np.asarray(names[codes])


def generate_table(size: Size, has_only_strings: bool) -> pd.DataFrame:
    """Generates features and TARGETS. The last feature has strings; all do if has_only_strings."""
    rng = np.random.default_rng(0)
    shape = (size.row_count, size.column_count)
    numbers = rng.integers(0, 10**6, shape)
    codes = rng.permuted(np.indices(shape)[0] % size.category_count, axis=0)
    continuous_target = (numbers[:, 0] + numbers[:, 1]) / 10**6 + codes[:, -1] % 2 / 4
    continuous_target += rng.normal(scale=0.1, size=size.row_count)
    ranks = continuous_target.argsort().argsort()
    column_names = [f"x{index}" for index in range(size.column_count)]
    strings = format_categories(codes, size.category_count)
    table = pd.DataFrame(strings if has_only_strings else numbers, columns=column_names)
    table[column_names[-1]] = strings[:, -1]
    targets = {
        "label": ranks * size.class_count // size.row_count,
        "value": continuous_target.round(6),
        "zero_inflated": np.where(ranks < 0.85 * size.row_count, 0, continuous_target.round(6)),
    }
    return pd.concat([table, pd.DataFrame(targets)], axis="columns")


@dataclass(frozen=True)
class Workload:
    """The input files of one size. Each is written below `root_directory` on first use."""

    size: Size
    root_directory: Path
    command: Path

    @property
    def directory(self) -> Path:
        return self.root_directory / "-".join(map(str, astuple(self.size)))

    def get_path(self, name: str) -> Path:
        path = self.directory / name
        if path.exists():
            return path
        self.directory.mkdir(exist_ok=True)
        if name in FILE_COMMANDS:
            measure_command([*self.expand_command(FILE_COMMANDS[name]), "-o", path])
        elif name == "frame":
            generate_table(self.size, has_only_strings=False).to_pickle(path)
        elif name == "string_frame":
            generate_table(self.size, has_only_strings=True).to_pickle(path)
        else:
            frame_name = {"data": "frame", "sample": "frame", "strings": "string_frame"}[name]
            row_count = SAMPLE_ROW_COUNT if name == "sample" else None
            pd.read_pickle(self.get_path(frame_name))[:row_count].to_csv(path, index=False)
        return path

    def expand_placeholder(self, name: str) -> list[str]:
        if name in TARGETS:
            return format_target_options(name).split()
        if name == "trees":
            return [str(self.size.tree_count)]
        return [str(self.directory / name if name == "output" else self.get_path(name))]

    def expand_command(self, template: str) -> list[str]:
        """Returns the command line for `template`, in which a {placeholder} is a separate token."""
        arguments = [str(self.command)]
        for literal, name, _, _ in Formatter().parse(template):
            arguments += literal.split() + (self.expand_placeholder(name) if name else [])
        return arguments

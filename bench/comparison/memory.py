"""Measures the peak memory of each command that takes --memory, on many shapes of data.

Each command starts at --limit. If it is rejected, it runs again with the size in its error. The
exit status is 1 if a peak exceeds its limit, or if a result differs from that without a limit.
"""

import argparse
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from executables import WEALD_EXECUTABLE
from numpy.typing import NDArray
from process_usage import run_command

MAX_ATTEMPTS = 8
Columns = dict[str, NDArray[np.generic]]


def make_numeric_columns(row_count: int, column_count: int = 8, class_count: int = 2) -> Columns:
    """Returns normal features and a noisy target `y`, which is continuous if class_count is 0."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(column_count, row_count)).round(4)
    y = (x[0] + rng.normal(size=row_count)).round(4)
    if class_count > 0:
        y = format_strings("class", y.argsort().argsort() * class_count // row_count)
    return {f"x{index}": column for index, column in enumerate(x)} | {"y": y}


def format_strings(prefix: str, numbers: NDArray[np.int64]) -> NDArray[np.str_]:
    return np.char.add(prefix, numbers.astype(str))


def make_string_columns(
    row_count: int, column_count: int, category_count: int, prefix: str = "c"
) -> Columns:
    codes = np.random.default_rng(1).integers(0, category_count, (column_count, row_count))
    return {f"s{index}": format_strings(prefix, column) for index, column in enumerate(codes)}


@dataclass
class DatasetSpec:
    name: str
    make_columns: Callable[[], Columns]
    column_flags: Sequence[str] = ()
    train_flags: Sequence[str] = ()


SHAPES = [
    DatasetSpec("1,000,000 rows by 4", lambda: make_numeric_columns(1_000_000, 4)),
    DatasetSpec("100,000 rows by 100", lambda: make_numeric_columns(100_000, 100)),
    DatasetSpec("10,000 columns", lambda: make_numeric_columns(500, 10_000)),
    DatasetSpec(
        "25,000 string columns",
        lambda: make_numeric_columns(60, 1) | make_string_columns(60, 25_000, 5),
    ),
    DatasetSpec(
        "Free text",
        lambda: (
            make_numeric_columns(150_000, 4)
            | make_string_columns(150_000, 1, 2**60, "some words " * 30)
        ),
    ),
    DatasetSpec(
        "20,000 classes", lambda: make_numeric_columns(40_000, 4, 20_000), (), ["--trees", "2"]
    ),
    DatasetSpec("300 classes", lambda: make_numeric_columns(60_000, 8, 300)),
    DatasetSpec(
        "20,000 categories",
        lambda: make_numeric_columns(150_000, 2) | make_string_columns(150_000, 3, 20_000),
    ),
    DatasetSpec(
        "String groups",
        lambda: (
            make_numeric_columns(200_000, 4)
            | make_string_columns(200_000, 1, 100_000, "customer number ")
        ),
        column_flags=["--group", "s0"],
    ),
    DatasetSpec(
        "Regression, 100 trees", lambda: make_numeric_columns(50_000, 4, 0), (), ["--trees", "100"]
    ),
    DatasetSpec(
        "Quantiles",
        lambda: make_numeric_columns(100_000, 4, 0),
        (),
        ["--quantiles", "--trees", "20"],
    ),
    DatasetSpec(
        "Three weighted targets",
        lambda: (
            make_numeric_columns(100_000, 8, 0) | {"w": np.random.default_rng(2).random(100_000)}
        ),
        column_flags=["--target", "x1,x2", "--weight", "w"],
    ),
    DatasetSpec("Extra trees", lambda: make_numeric_columns(200_000), (), ["--splitter", "random"]),
]


def write_csv(path: Path, columns: Columns) -> None:
    rows = zip(*(map(str, column.tolist()) for column in columns.values()), strict=True)
    with path.open("w") as file:
        file.write(",".join(columns) + "\n")
        file.writelines(",".join(row) + "\n" for row in rows)


class CommandRunner:
    def __init__(self, program: Path, directory: Path, start_limit: int) -> None:
        self.program = program
        self.directory = directory
        self.start_limit = start_limit
        self.has_failed = False

    def run(self, arguments: Sequence[str]) -> tuple[subprocess.CompletedProcess[str], float]:
        """Returns the finished process, and its peak resident memory in MiB."""
        process, usage = run_command([self.program, *arguments], self.directory)
        return process, usage.peak_bytes / 2**20

    def read_result(self, process: subprocess.CompletedProcess[str]) -> bytes:
        output_path = self.directory / "output"
        return output_path.read_bytes() if "-o" in process.args else process.stdout.encode()

    def measure_peak(self, arguments: Sequence[str]) -> str:
        """Returns a table cell with the peak memory and the first accepted limit."""
        process, _ = self.run(arguments)
        process.check_returncode()
        expected = self.read_result(process)
        limit_mebibytes = self.start_limit
        for _ in range(MAX_ATTEMPTS):
            process, peak_mebibytes = self.run([*arguments, "--memory", f"{limit_mebibytes}M"])
            print(
                arguments[0],
                limit_mebibytes,
                peak_mebibytes,
                process.stderr[-200:].strip(),
                file=sys.stderr,
            )
            if peak_mebibytes > limit_mebibytes:
                return self.record_failure(f"{peak_mebibytes:.0f} of {limit_mebibytes}")
            if process.returncode == 0:
                is_equal = self.read_result(process) == expected
                return (
                    f"{peak_mebibytes:.0f} of {limit_mebibytes}"
                    if is_equal
                    else self.record_failure("differs")
                )
            required_sizes = re.findall(
                r"(?:at least|example to) ([\d.]+) ([MG])iB", process.stderr
            )
            if not required_sizes:
                break
            limit_mebibytes = math.ceil(
                float(required_sizes[-1][0]) * (1024 if required_sizes[-1][1] == "G" else 1)
            )
        return self.record_failure("rejected")

    def record_failure(self, text: str) -> str:
        self.has_failed = True
        return f"**{text}**"


def list_commands(dataset_spec: DatasetSpec) -> dict[str, list[str]]:
    data_arguments = ["data.csv", "--target", "y", *dataset_spec.column_flags]
    training_arguments = [*data_arguments, *dataset_spec.train_flags]
    if "--trees" not in training_arguments:
        training_arguments += ["--trees", "8"]
    return {
        "prepare": ["prepare", *data_arguments, "-o", "output"],
        "train": ["train", *training_arguments, "-o", "output"],
        "tune": ["tune", *training_arguments, "--grid", "min-samples-leaf=1,5", "-o", "output"],
        "merge": ["merge", "model", "--data", "data.csv", "-o", "output"],
        "importance": ["importance", "model", "data.csv"],
        "report": ["report", "model", "data.csv", "-o", "output"],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--command",
        type=Path,
        default=WEALD_EXECUTABLE,
        help="path of the weald command (default: that of build/release)",
    )
    parser.add_argument("--limit", type=int, default=40, help="initial memory limit in MiB")
    parser.add_argument(
        "--shapes", default="", help="regular expression that selects shapes by name"
    )
    options = parser.parse_args()
    command_names = list(list_commands(SHAPES[0]))
    print("| Data |", *(f"`{name}` |" for name in command_names))
    print("|", *["--- |"] * (len(command_names) + 1))
    with tempfile.TemporaryDirectory() as directory:
        runner = CommandRunner(options.command.resolve(), Path(directory), options.limit)
        for dataset_spec in SHAPES:
            if not re.search(options.shapes, dataset_spec.name):
                continue
            write_csv(Path(directory, "data.csv"), dataset_spec.make_columns())
            commands = list_commands(dataset_spec)
            runner.run([*commands["train"][:-1], "model"])[0].check_returncode()
            cells = [runner.measure_peak(arguments) for arguments in commands.values()]
            print(f"| {dataset_spec.name} |", *(f"{cell} |" for cell in cells), flush=True)
    return int(runner.has_failed)


if __name__ == "__main__":
    sys.exit(main())

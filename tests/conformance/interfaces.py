"""Trains and predicts on the same typed columns through each interface."""

import csv
import json
import re
import subprocess
import warnings
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import c_api
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa

import weald

BINARY_DIRECTORY = Path(weald.__file__).parent / "bin"


@dataclass
class Column:
    """`type` is a key of ARROW_TYPES, "category" or "ordinal". None is a missing value."""

    type: str
    values: list
    name: str = "x"
    order: list | None = None  # The categories of an ordinal column.
    is_categorical: bool = False  # True to declare the column categorical through an option.


@dataclass
class Prediction:
    values: list
    unseen_count: int | None  # None if the interface cannot report it.


class InterfaceDataError(Exception):
    """A data error, with the 0-based row and the column name that the interface gave."""

    def __init__(self, message, row, column):
        super().__init__(message)
        self.row, self.column = row, column


ARROW_TYPES = {
    "string": pa.string(),
    "float64": pa.float64(),
    "float32": pa.float32(),
    "int64": pa.int64(),
    "uint64": pa.uint64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    **{f"timestamp[{unit}]": pa.timestamp(unit) for unit in ("ms", "us", "ns")},
    **{f"duration[{unit}]": pa.duration(unit) for unit in ("ms", "us", "ns")},
}


def make_arrow_table(columns):
    def make_array(column):
        if column.type == "category":
            return pa.array(column.values).dictionary_encode()
        if column.type == "ordinal":
            codes = [
                None if value is None else column.order.index(value) for value in column.values
            ]
            indices = pa.array(codes, pa.int32())
            return pa.DictionaryArray.from_arrays(indices, column.order, ordered=True)
        return pa.array(column.values, ARROW_TYPES[column.type])

    return pa.table({column.name: make_array(column) for column in columns})


def make_pandas_frame(columns):
    nullable_dtype_names = {pa.int64(): "Int64", pa.uint64(): "UInt64", pa.bool_(): "boolean"}
    dtypes = {
        arrow_type: pd.api.types.pandas_dtype(name)
        for arrow_type, name in nullable_dtype_names.items()
    }
    return make_arrow_table(columns).to_pandas(types_mapper=dtypes.get)


def make_object_frame(columns):
    """Returns a frame of object columns, as pandas creates without PyArrow or for mixed values."""
    frame = make_pandas_frame(columns)
    for column in columns:
        if column.type not in ("category", "ordinal", "float32"):
            frame[column.name] = pd.Series(column.values, dtype=object)
    return frame


def make_polars_frame(columns):
    enums = {column.name: pl.Enum(column.order) for column in columns if column.order}
    return pl.from_arrow(make_arrow_table(columns)).cast(enums)


class PythonInterface:
    def __init__(self, make_frame):
        self.make_frame = make_frame

    def supports_columns(self, columns, missing_tokens):
        return missing_tokens is None

    def train(self, model_path, columns, target, missing_tokens, tree_count):
        categorical_mask = [column.is_categorical for column in columns]
        forest = weald.RandomForestRegressor(
            tree_count,
            bootstrap=tree_count > 1,
            random_state=0,
            categorical_features=categorical_mask if any(categorical_mask) else "from_dtype",
        )
        self.record_warnings(forest.fit, self.make_frame(columns), pd.Series(target, name="y"))
        forest.save(model_path)

    def predict(self, model_path, columns):
        forest = weald.load(model_path)
        # A model trained by the CLI has no feature for a column that training ignored.
        used_columns = [column for column in columns if column.name in forest.feature_names_in_]
        values, caught_warnings = self.record_warnings(
            forest.predict, self.make_frame(used_columns)
        )
        unseen_warnings = [
            entry.message
            for entry in caught_warnings
            if entry.category is weald.UnseenCategoryWarning
        ]
        return Prediction(values.tolist(), sum(warning.row_count for warning in unseen_warnings))

    @staticmethod
    def record_warnings(method, *arguments):
        with warnings.catch_warnings(record=True) as caught_warnings:
            warnings.simplefilter("always", weald.InputWarning)
            try:
                return method(*arguments), caught_warnings
            except weald.DataError as error:
                raise InterfaceDataError(str(error), error.row, error.column) from None


class CliInterface:
    def supports_columns(self, columns, missing_tokens):
        return all(column.type != "ordinal" for column in columns)

    def train(self, model_path, columns, target, missing_tokens, tree_count):
        flags = ["--target=y", "--task=regression", f"--trees={tree_count}", "-o", model_path]
        flags += [] if tree_count > 1 else ["--no-bootstrap"]
        flags += [] if missing_tokens is None else ["--missing=" + ",".join(missing_tokens)]
        for column in columns:
            if column.is_categorical or column.type == "category":
                flags.append(f"--categorical={column.name}")
            elif column.type.startswith(("date", "timestamp", "duration", "boolean")):
                flags.append(f"--numeric={column.name}")
        self.run_command(
            "train", self.write_csv(model_path, [*columns, Column("float64", target, "y")]), *flags
        )

    def predict(self, model_path, columns):
        # The padding column prevents a row of missing values from being written as a blank line.
        padding_column = Column("string", ["-"] * len(columns[0].values), "unused")
        process = self.run_command(
            "predict", model_path, self.write_csv(model_path, [*columns, padding_column])
        )
        unseen_counts = re.findall(r"has (\d+) values? not seen in training", process.stderr)
        return Prediction([*map(float, process.stdout.split()[1:])], sum(map(int, unseen_counts)))

    @staticmethod
    def write_csv(model_path, columns):
        csv_path = model_path.with_name("data.csv")
        with csv_path.open("w", newline="") as file:
            csv.writer(file).writerows(
                zip(*([column.name, *column.values] for column in columns), strict=True)
            )
        return csv_path

    @staticmethod
    def run_command(*arguments):
        command = [BINARY_DIRECTORY / "weald", *arguments]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        if process.returncode == 0:
            return process
        location = re.search(r"line (\d+), column \d+ \('(.*?)'\)", process.stderr)
        assert location, process.stderr
        raise InterfaceDataError(process.stderr, int(location[1]) - 2, location[2])


class CppInterface:
    def supports_columns(self, columns, missing_tokens):
        return True

    def train(self, model_path, columns, target, missing_tokens, tree_count):
        self.run_driver(
            model_path, columns, target=target, missing=missing_tokens, tree_count=tree_count
        )

    def predict(self, model_path, columns):
        result = self.run_driver(model_path, columns)
        assert result.get("matrix_predictions", result["predictions"]) == result["predictions"]
        return Prediction(result["predictions"], result["unseen_count"])

    def run_driver(self, model_path, columns, **training_fields):
        request = {
            "model": str(model_path),
            "columns": [*map(self.serialize_column, columns)],
            **training_fields,
        }
        output = subprocess.check_output(
            BINARY_DIRECTORY / "weald_conformance_driver", input=json.dumps(request), text=True
        )
        result = json.loads(output)
        if "error" in result:
            raise InterfaceDataError(result["error"], result["row"], result["column"])
        return result

    @staticmethod
    def serialize_column(column):
        column_type, values, categories = column.type.partition("[")[0], column.values, None
        if column_type in ("category", "ordinal"):
            distinct_values = column.order or [
                value for value in dict.fromkeys(values) if value is not None
            ]
            values = [-1 if value is None else distinct_values.index(value) for value in values]
            categories = [*map(str, distinct_values)]
        elif column_type == "string" or any(
            isinstance(value, int) and abs(value) > 2**53 for value in values
        ):
            column_type, values = (
                "string",
                ["" if value is None else str(value) for value in values],
            )
        else:
            column_type = "timestamp" if column_type == "date" else column_type
            values = [None if value is None else convert_to_float(value) for value in values]
        description = {"name": column.name, "is_categorical": column.is_categorical}
        return description | {"type": column_type, "values": values, "categories": categories}


class CInterface:
    def supports_columns(self, columns, missing_tokens):
        return True

    def train(self, model_path, columns, target, missing_tokens, tree_count):
        tokens = None if missing_tokens is None else [token.encode() for token in missing_tokens]
        self.translate_errors(
            c_api.train_forest,
            model_path,
            make_arrow_table([*columns, Column("float64", target, "y")]),
            {"trees": tree_count, "bootstrap": tree_count > 1},
            task=c_api.TASK_REGRESSION,
            targets=c_api.refer_to_column("y"),
            feature_hints=[
                c_api.HINT_CATEGORICAL if column.is_categorical else c_api.HINT_AUTOMATIC
                for column in columns
            ],
            missing_tokens=tokens,
        )

    def predict(self, model_path, columns):
        return Prediction(
            *self.translate_errors(c_api.predict_batch, model_path, make_arrow_table(columns))
        )

    @staticmethod
    def translate_errors(function, *arguments, **keywords):
        try:
            return function(*arguments, **keywords)
        except c_api.CDataError as error:
            raise InterfaceDataError(str(error), error.row, error.column) from None


def convert_to_float(value):
    """Converts a duration to seconds, and a timestamp to seconds since the Unix epoch."""
    if hasattr(value, "year"):
        value = datetime.fromisoformat(value.isoformat()) - datetime(1970, 1, 1)
    return value.total_seconds() if isinstance(value, timedelta) else float(value)


class OnnxInterface:
    """The graph takes numbers, so strings and times are first encoded as in docs/guide/onnx.md."""

    def predict(self, model_path, columns):
        is_float32 = all(column.type == "float32" for column in columns)
        forest = weald.load(model_path)
        onnx_path = model_path.with_suffix(".onnx")
        forest.to_onnx(onnx_path, np.float32 if is_float32 else np.float64)
        session = onnxruntime.InferenceSession(onnx_path)
        metadata = session.get_modelmeta().custom_metadata_map
        encoded_values = np.array(
            CppInterface().run_driver(model_path, columns)["matrix"], dtype=np.float64
        )
        matrix = encoded_values.reshape(forest.n_features_in_, -1).T.copy()
        for feature_index in range(forest.n_features_in_):
            (column,) = [
                entry for entry in columns if entry.name == metadata[f"feature.{feature_index}"]
            ]
            has_categories = f"feature.{feature_index}.level.0" in metadata
            if has_categories:
                # The graph itself must treat an invalid index as missing.
                matrix[:, feature_index] = np.nan_to_num(matrix[:, feature_index], nan=-1)
            elif column.type in ("float32", "float64", "int64"):
                # The graph itself must apply the sentinels.
                matrix[:, feature_index] = np.array(column.values, dtype=np.float64)
        (output,) = session.run(None, {"features": matrix.astype("f4" if is_float32 else "f8")})
        return Prediction(output.ravel().tolist(), None)


TRAINERS = {
    "cpp": CppInterface(),
    "c": CInterface(),
    "command": CliInterface(),
    "pandas": PythonInterface(make_pandas_frame),
    "pandas_objects": PythonInterface(make_object_frame),
    "polars": PythonInterface(make_polars_frame),
    "pyarrow": PythonInterface(make_arrow_table),
}
PREDICTORS = TRAINERS | {"onnx": OnnxInterface()}

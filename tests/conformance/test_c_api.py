"""The C API with PyArrow's data and headers."""

import subprocess
from pathlib import Path

import c_api
import numpy as np
import pyarrow as pa
import pytest

import weald

INCLUDE_DIRECTORY = Path(__file__).parents[2] / "include"
ROW_COUNT = 200
LABELS = np.arange(ROW_COUNT) % 3


@pytest.mark.parametrize(
    "target",
    [
        pa.array(LABELS * 5 - 1),
        pa.array(LABELS == 1),
        pa.array(LABELS.astype(str)),
        pa.array(np.array(["b", "a", "c"])[LABELS]).dictionary_encode(),
    ],
    ids=lambda target: str(target.type),
)
def test_classifier_has_the_bytes_of_the_python_model(target, tmp_path):
    rng = np.random.default_rng(0)
    features = pa.table(
        {"x": rng.normal(LABELS), "color": rng.choice(["red", "green", "blue"], ROW_COUNT)}
    )
    weights, groups = rng.random(ROW_COUNT), rng.integers(40, size=ROW_COUNT).astype(str)
    y = pa.table({"y": target.cast(getattr(target.type, "value_type", target.type))})
    forest = weald.RandomForestClassifier(5, random_state=3, calibration="oob")
    forest.fit(features, y, sample_weight=weights, groups=groups).save(tmp_path / "python")
    table = features.add_column(0, "w", [weights]).add_column(2, "y", target)
    c_api.train_forest(
        tmp_path / "c",
        pa.Table.from_batches(table.append_column("g", [groups]).to_batches(max_chunksize=70)),
        {"trees": 5, "seed": 3, "max_features": "sqrt", "criterion": "gini", "calibration": "oob"},
        task=c_api.TASK_CLASSIFICATION,
        targets=c_api.refer_to_column("y"),
        weights=c_api.refer_to_column("w"),
        groups=c_api.refer_to_column("g"),
    )
    assert (tmp_path / "c").read_bytes() == (tmp_path / "python").read_bytes()


@pytest.mark.parametrize("step", [1, -1])
def test_headers_coexist_with_arrow_abi_header(step):
    headers = ["weald/weald.h", "weald/arrow_abi.h", "arrow/c/abi.h"][::step]
    source = "".join(f"#include <{header}>\n" for header in headers) + (
        "struct ArrowSchema schema = {.flags = ARROW_FLAG_NULLABLE};\n"
        "struct ArrowDeviceArray batch;\n"
        "int f(weald_table** t) { return weald_table_import_arrow(&schema, &batch.array, 0, t); }"
    )
    flags = ["-std=c99", "-Wpedantic", "-Werror", f"-I{INCLUDE_DIRECTORY}", f"-I{pa.get_include()}"]
    subprocess.run(["cc", *flags, "-fsyntax-only", "-xc", "-"], input=source, text=True, check=True)

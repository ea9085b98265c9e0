"""Parquet input and output of the command in the Python package, which uses PyArrow."""

import datetime
import decimal
import io
import os
import random
import resource
import signal
import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import weald

ROW_COUNT = 300
TRAIN_FLAGS = "--target y --trees 5"


def make_table():
    """A column of each supported type, with nulls. The class `y` depends on all of them."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 5, size=(11, ROW_COUNT))
    words = np.array(["red", "green", "blue, dark", "ünï", "a string of over 12 bytes"])

    def make_array(values, data_type=None):
        return pa.array(list(values), data_type, mask=rng.random(ROW_COUNT) < 0.1)

    epoch = datetime.datetime(2024, 1, 1)
    return pa.table(
        {
            "double": make_array(codes[0] + rng.normal(size=ROW_COUNT)),
            "float": make_array(codes[1] / 4, pa.float32()),
            "int8": make_array(codes[2] - 2, pa.int8()),
            "uint64": make_array(codes[3] * 1000, pa.uint64()),
            "string": make_array(words[codes[4]]),
            "large": make_array(words[codes[5]], pa.large_string()),
            "view": make_array(words[codes[6]], pa.string_view()),
            "dictionary": make_array(words[codes[7]]).dictionary_encode(),
            "decimal": make_array(
                (decimal.Decimal(int(code) * 137 - 300) / 100 for code in codes[8]),
                pa.decimal128(20, 2),
            ),
            "boolean": make_array(codes[9] > 1),
            "time": make_array(
                (epoch + datetime.timedelta(hours=int(code)) for code in codes[10]),
                pa.timestamp("ms", "UTC"),
            ),
            "null": pa.nulls(ROW_COUNT),
            "y": np.array(["low", "high"])[(codes.sum(axis=0) > 22).astype(int)],
        }
    )


TABLE = make_table()


def start_command(directory, arguments, python_flags=(), **options):
    return subprocess.Popen(
        [sys.executable, *python_flags, "-m", "weald", *arguments.split()],
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def run_for_error(directory, expected_status, arguments, **options):
    """Returns the command's one-line error, after checking that it left no file."""
    names = set(directory.iterdir())
    process = start_command(directory, arguments, **options)
    stderr = process.communicate()[1]
    assert process.returncode == expected_status, stderr
    assert set(directory.iterdir()) == names
    assert stderr.startswith("weald: error: ")
    assert stderr.count("\n") == 1
    assert "Traceback" not in stderr
    return stderr


@pytest.fixture
def model(tmp_path, run_command):
    """Writes TABLE as in.parquet, and the model m that is trained on it."""
    pq.write_table(TABLE, tmp_path / "in.parquet", write_page_checksum=True, compression="none")
    run_command(f"train in.parquet {TRAIN_FLAGS} -o m")
    return weald.load(tmp_path / "m")


def test_matches_csv(tmp_path, run_command, model):
    frame = TABLE.to_pandas()
    frame.to_csv(tmp_path / "in.csv", index=False)
    run_command(f"train in.csv {TRAIN_FLAGS} --numeric time,boolean -o from_csv")
    assert (tmp_path / "from_csv").read_bytes() == (tmp_path / "m").read_bytes()
    for command in ["predict m {} --proba --keep view", "explain m {}", "evaluate m {} --json"]:
        assert run_command(command.format("in.parquet")) == run_command(command.format("in.csv"))


def test_matches_python_api(tmp_path, run_command, model):
    X = TABLE.drop_columns("y")
    run_command("predict m in.parquet --proba -o out.parquet")
    output = pq.read_table(tmp_path / "out.parquet")
    assert output.column_names == ["prediction", "p_high", "p_low"]
    assert output["prediction"].to_pylist() == list(model.predict(X))
    fitted = weald.RandomForestClassifier(**model.get_params()).fit(X, TABLE["y"].to_numpy())
    np.testing.assert_array_equal(output["p_high"], fitted.predict_proba(X)[:, 0])


def test_file_layout_does_not_change_the_model(tmp_path, run_command, model):
    pq.write_table(TABLE[:100], tmp_path / "a.parquet", row_group_size=7, compression="zstd")
    pq.write_table(TABLE[:0], tmp_path / "empty.parquet")
    pl.from_arrow(TABLE[100:200]).write_parquet(tmp_path / "b.parquet")
    frame = TABLE[200:].to_pandas()[TABLE.column_names[::-1]]
    frame.set_index(np.arange(100) ** 2).to_parquet(tmp_path / "c.parquet")
    assert "__index_level_0__" in pq.read_schema(tmp_path / "c.parquet").names
    run_command(f"train a.parquet empty.parquet b.parquet c.parquet {TRAIN_FLAGS} -o from_parts")
    assert (tmp_path / "from_parts").read_bytes() == (tmp_path / "m").read_bytes()


@pytest.mark.parametrize(
    "data_type", [pa.decimal32(9, 2), pa.decimal128(38, 4), pa.decimal256(70, 30)], ids=str
)
def test_decimals_round_to_the_nearest_double(tmp_path, run_command, data_type):
    """A prepared file stores each distinct value. --decimal applies only to strings."""
    rng = random.Random(0)
    digit_counts = [rng.randint(1, min(data_type.precision, 38)) for _ in range(200)]
    texts = [f"{rng.randrange(1 - 10**n, 10**n)}e-{data_type.scale}" for n in digit_counts]
    table = pa.table(
        {"x": pa.array(map(decimal.Decimal, texts), data_type), "y": rng.sample(range(200), 200)}
    )
    pq.write_table(table, tmp_path / "decimal.parquet")
    pq.write_table(table.set_column(0, "x", [list(map(float, texts))]), tmp_path / "double.parquet")
    for name in ["decimal", "double"]:
        run_command(f"prepare {name}.parquet --target y --task regression --decimal , -o {name}")
    assert (tmp_path / "decimal").read_bytes() == (tmp_path / "double").read_bytes()


def test_other_commands_read_parquet(tmp_path, run_command, model):
    run_command("prepare in.parquet --target y -o prepared")
    for command in [
        "importance m {} --json",
        "merge m --data {} -o merged --json",
        "tune {} --target y --trees 5 --grid max-depth=2,4 -o tuned --json",
    ]:
        outputs = [run_command(command.format(path)) for path in ["in.parquet", "prepared"]]
        lines = [[line for line in text.split(",") if "seconds" not in line] for text in outputs]
        assert lines[0] == lines[1]
    run_command("report m in.parquet -o report.html")
    assert "decimal" in (tmp_path / "report.html").read_text()


def test_keep_preserves_types_and_values(tmp_path, run_command, model):
    rows = range(ROW_COUNT)
    extra_columns = {
        "a": pa.array([{"b": row, "c": [str(row)] * (row % 3)} for row in rows]),
        "a.b": pa.array([2**63 - 1 - row for row in rows]),
        "key": pa.array([uuid.UUID(int=row).bytes for row in rows], pa.uuid()),
        "blob": pa.array([b"\xff" * (row % 3) for row in rows]),
        "formula": pa.array([" =1+1", ""] * (ROW_COUNT // 2)),
    }
    table = pa.table(extra_columns | dict(zip(TABLE.column_names, TABLE.columns, strict=True)))
    pq.write_table(table, tmp_path / "wide.parquet", row_group_size=64)
    names = table.column_names[::-1]
    run_command(f"predict m wide.parquet wide.parquet --keep {','.join(names)} -o out.parquet")
    output = pq.read_table(tmp_path / "out.parquet")
    expected = pq.read_table(tmp_path / "wide.parquet").select(names)
    assert output.select(names).schema == expected.schema
    assert output.select(names).to_pylist() == 2 * expected.to_pylist()
    assert output["prediction"].to_pylist() == 2 * list(model.predict(TABLE.drop_columns("y")))


def test_keep_converts_later_files_to_the_first_type(tmp_path, run_command):
    (tmp_path / "a.csv").write_text("id,x,y\n007,1,a\n,2,b\n")
    run_command("train a.csv --target y --ignore id -o m")
    pq.write_table(pa.table({"id": [8], "x": [1], "y": ["a"]}), tmp_path / "b.parquet")
    pq.write_table(pa.table({"id": [0.5], "x": [1], "y": ["a"]}), tmp_path / "c.parquet")
    run_command("predict m a.csv b.parquet --keep id -o out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["id"].to_pylist() == ["007", None, "8"]
    error = run_for_error(tmp_path, 1, "predict m b.parquet c.parquet --keep id -o lossy.parquet")
    assert "column 'id' does not fit the type that it has in the first data file" in error


def test_keep_merges_dictionaries(tmp_path, run_command):
    """Each file's categories fit its int8 indices, but their union does not."""
    for name in "ab":
        keys = pd.Categorical([f"{name}{row}" for row in range(100)])
        pd.DataFrame({"key": keys, "x": 0.5, "y": 0.5}).to_parquet(tmp_path / f"{name}.parquet")
    run_command("train a.parquet --target y --task regression --ignore key -o m")
    run_command("predict m a.parquet b.parquet --keep key -o out.parquet")
    expected = [f"{name}{row}" for name in "ab" for row in range(100)]
    assert pq.read_table(tmp_path / "out.parquet")["key"].to_pylist() == expected


def test_predictions_have_the_types_of_the_targets(tmp_path, run_command):
    targets = pa.table(
        {
            "integer": [-3, 2**52 + 1] * 10,
            "real": [0.5, 2.0] * 10,
            "boolean": [True, False] * 10,
            "string": ["+ve", "-ve"] * 10,
        }
    )
    pq.write_table(targets.append_column("x", [[0, 1] * 10]), tmp_path / "in.parquet")
    target_names = ",".join(targets.column_names)
    run_command(f"train in.parquet --target {target_names} --task classification -o m")
    for flag in ["", "--proba"]:
        run_command(f"predict m in.parquet {flag} -o out.PQ")
        output = pq.read_table(tmp_path / "out.PQ").select(range(4))
        assert output == targets.rename_columns([f"prediction_{n}" for n in targets.column_names])


def test_output_matches_csv_across_batches(tmp_path, run_command):
    """300,000 rows of 8 columns take two input batches, each of which is written in two parts."""
    rng = np.random.default_rng(0)
    table = pa.table({f"x{index}": rng.normal(size=300_000) for index in range(6)})
    table = table.append_column("y", table["x0"]).append_column("id", [np.arange(len(table))])
    pq.write_table(table[:200], tmp_path / "small.parquet")
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=70_001, use_dictionary=False)
    run_command(
        "train small.parquet --target y --ignore id --trees 8 --max-depth 2 --quantiles -o m"
    )
    for command in [
        "predict m in.parquet --keep id --quantiles 0.1,0.9 --interval 0.5",
        "explain m in.parquet --keep id,x1,x2,x3",
    ]:
        run_command(f"{command} -o out.parquet")
        output = pq.read_table(tmp_path / "out.parquet")
        options = pyarrow.csv.ConvertOptions(column_types=output.schema)
        csv = io.BytesIO(run_command(command).encode())
        assert output == pyarrow.csv.read_csv(csv, convert_options=options)
        assert output["id"] == table["id"]


def test_empty_input_gives_typed_empty_output(tmp_path, run_command, model):
    pq.ParquetWriter(tmp_path / "empty.parquet", TABLE.schema).close()
    run_command("predict m empty.parquet --keep time -o out.parquet")
    expected = pa.schema([TABLE.field("time"), ("prediction", pa.string())]).empty_table()
    assert pq.read_table(tmp_path / "out.parquet") == expected


def test_corrupt_input_is_an_error(tmp_path, run_command, model):
    data = (tmp_path / "in.parquet").read_bytes()
    (tmp_path / "out.parquet").write_text("earlier output")
    (tmp_path / "truncated.parquet").write_bytes(data[:-100])
    error = run_for_error(tmp_path, 1, "predict m in.parquet truncated.parquet -o out.parquet")
    assert "cannot read 'truncated.parquet': " in error
    # The corrupt page is in the second row group of `y`, which prediction does not decode.
    pq.write_table(
        TABLE.set_column(12, "y", [["a"] * 200 + ["marker"] * 100]),
        tmp_path / "corrupt.parquet",
        row_group_size=200,
        compression="none",
        use_dictionary=False,
        write_page_checksum=True,
    )
    data = (tmp_path / "corrupt.parquet").read_bytes()
    (tmp_path / "corrupt.parquet").write_bytes(data.replace(b"marker\6", b"Marker\6", 1))
    assert run_command("predict m corrupt.parquet") == run_command("predict m in.parquet")
    error = run_for_error(tmp_path, 1, "predict m corrupt.parquet --keep y -o out.parquet")
    assert "cannot read 'corrupt.parquet': " in error
    assert "checksum" in error
    assert (tmp_path / "out.parquet").read_text() == "earlier output"


def test_invalid_columns_are_named(tmp_path, model):
    pq.write_table(TABLE.append_column("tags", [[[1]] * ROW_COUNT]), tmp_path / "nested.parquet")
    error = run_for_error(tmp_path, 1, f"train nested.parquet {TRAIN_FLAGS} -o m2")
    assert "nested.parquet, column 14 ('tags'): the nested Arrow type" in error
    assert "--ignore" in error
    error = run_for_error(tmp_path, 2, "predict m in.parquet --keep y,y -o out.parquet")
    assert "two columns named 'y'" in error
    error = run_for_error(tmp_path, 2, "predict m in.parquet -o out.parquet.gz")
    assert "has the extension .gz" in error


def test_write_failure_keeps_the_earlier_output(tmp_path, model):
    (tmp_path / "out.parquet").write_text("earlier output")
    error = run_for_error(
        tmp_path,
        1,
        "explain m in.parquet -o out.parquet",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert "cannot write 'out.parquet': File too large" in error
    assert (tmp_path / "out.parquet").read_text() == "earlier output"
    (tmp_path / "full.parquet").symlink_to("/dev/full")
    assert "No space left" in run_for_error(tmp_path, 1, "predict m in.parquet -o full.parquet")


def test_signals_end_the_command_silently(tmp_path, model):
    (tmp_path / "out.parquet").write_text("earlier output")
    os.mkfifo(tmp_path / "pipe")
    names = set(tmp_path.iterdir())
    process = start_command(
        tmp_path,
        "predict m in.parquet pipe -o out.parquet",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # Opening the pipe blocks until the command has finished in.parquet.
    with (tmp_path / "pipe").open("w"):
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "")
    assert process.returncode == -signal.SIGINT
    assert set(tmp_path.iterdir()) == names
    assert (tmp_path / "out.parquet").read_text() == "earlier output"

    # The output exceeds the capacity of a pipe.
    with start_command(tmp_path, "explain m in.parquet in.parquet in.parquet") as process:
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == -signal.SIGPIPE


def test_without_pyarrow(tmp_path, run_command, model):
    """The flag -S removes site-packages, and so PyArrow, from the module search path."""
    (tmp_path / "isolated").mkdir()
    (tmp_path / "isolated" / "weald").symlink_to(weald.__path__[0])
    options = {"python_flags": ["-S"], "env": {"PYTHONPATH": str(tmp_path / "isolated")}}
    advice = "pip install 'weald[parquet]'"
    assert advice in run_for_error(tmp_path, 1, "predict m in.parquet", **options)
    assert advice in run_for_error(tmp_path, 2, "predict m in.csv -o out.parquet", **options)
    for arguments in ["train --help", "predict --help"]:
        help_text = start_command(tmp_path, arguments, **options).communicate()[0]
        assert "CSV" in help_text
        assert "parquet" not in help_text.lower()
        assert "Parquet" in run_command(arguments)


def test_imports_pyarrow_only_for_parquet(tmp_path):
    (tmp_path / "in.csv").write_text("x,y\n1,a\n2,b\n")

    def list_imports(arguments):
        return start_command(tmp_path, arguments, ["-X", "importtime"]).communicate()[1]

    assert "pyarrow" not in list_imports("train in.csv --target y -o m")
    assert "pyarrow" in list_imports("predict m in.csv -o out.parquet")


def run_for_peak_bytes(directory, arguments):
    """Returns the exit status and the peak resident size. The intermediate process keeps pytest's
    own size out of the peak, which a forked child inherits."""
    launcher = (
        "import os, sys;"
        "_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0);"
        "print(os.waitstatus_to_exitcode(status), usage.ru_maxrss)"
    )
    command = [sys.executable, "-c", launcher, sys.executable, "-m", "weald", *arguments.split()]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True)
    exit_status, peak_kibibytes = map(int, process.stdout.split()[-2:])
    return exit_status, peak_kibibytes << 10


def test_stays_within_memory_limit(tmp_path, run_command):
    """The pages of all 60 columns, in one row group, take several times the free memory."""
    rng = np.random.default_rng(0)
    columns = {f"x{index}": rng.random(140_000) for index in range(60)}
    pq.write_table(pa.table(columns | {"y": columns["x0"] > 0.5}), tmp_path / "in.parquet")
    arguments = "train in.parquet --target y --trees 1 --max-depth 3 --threads 2"
    exit_status, peak_bytes = run_for_peak_bytes(tmp_path, f"{arguments} -o unlimited")
    assert (exit_status, peak_bytes > 200 << 20) == (0, True)
    for limit_mebibytes, expected_status in [(100, 0), (30, 1)]:
        exit_status, peak_bytes = run_for_peak_bytes(
            tmp_path, f"{arguments} --memory {limit_mebibytes}M -o limited"
        )
        assert exit_status == expected_status
        assert peak_bytes <= limit_mebibytes << 20
    assert (tmp_path / "limited").read_bytes() == (tmp_path / "unlimited").read_bytes()

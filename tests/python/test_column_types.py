"""Python-specific column types and labels. tests/conformance compares the interfaces."""

import json
import pickle
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from support import make_estimator, serialize_model

import weald


def fit_tree(X, y, **parameters):
    return weald.DecisionTreeRegressor(random_state=0, **parameters).fit(X, y)


NUMBERS = [-1024.5, 0.25, None, 3.0]
DECIMALS = [None if number is None else Decimal(number) for number in NUMBERS]


@pytest.mark.parametrize(
    "X",
    [
        pa.table({"x": pa.array([0, *NUMBERS], pa.float32())})[1:],
        pa.table({"x": pa.array(np.array([-1024.5, 0.25, np.nan, 3], "f4")).cast(pa.float32())}),
        *(
            pa.table({"x": pa.array(DECIMALS, decimal(9, 2))})
            for decimal in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)
        ),
        pa.record_batch({"x": pa.array([b"-1024.5", b"0.25", None, b"3"])}),
        pl.DataFrame({"x": ["-1024.50000000000000", "0.25", "?", "3"]}),
        pd.DataFrame({"x": DECIMALS}),
        pd.DataFrame({"x": [np.float32(-1024.5), "0.25", pd.NA, np.int8(3)]}),
        pd.DataFrame({"x": np.array([-1024.5, 0.25, np.nan, 3], ">f8")}),
    ],
)
def test_all_numeric_column_types_produce_the_same_tree(X):
    expected = fit_tree(pd.DataFrame({"x": NUMBERS}), range(4))
    assert serialize_model(fit_tree(X, range(4))) == serialize_model(expected)
    assert_array_equal(expected.predict(X), range(4))


def test_float16_values_match_between_arrow_and_pandas():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)][::7]
    trees = [
        fit_tree(make_frame({"x": values}), range(len(values)))
        for make_frame in (pa.table, pd.DataFrame)
    ]
    assert serialize_model(trees[0]) == serialize_model(trees[1])


TIMESTAMPS = pd.Series(pd.to_datetime(["1969-12-31", "2024-01-31", None, "2024-03-01"]), name="t")


@pytest.mark.parametrize(
    "X",
    [
        *(TIMESTAMPS.dt.as_unit(unit).to_frame() for unit in ("s", "ms", "us", "ns")),
        TIMESTAMPS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").to_frame(),
        TIMESTAMPS.dt.date.to_frame(),
        TIMESTAMPS.astype(object).to_frame(),
        TIMESTAMPS.astype("timestamp[ms][pyarrow]").to_frame(),
        pl.DataFrame({"t": TIMESTAMPS}).cast(pl.Date),
        pa.table({"t": pa.array(TIMESTAMPS).cast(pa.date64())}),
    ],
)
def test_all_timestamp_column_types_produce_the_same_tree(X):
    expected = fit_tree(TIMESTAMPS.to_frame(), range(4))
    assert serialize_model(fit_tree(X, range(4))) == serialize_model(expected)
    assert expected.tree_.threshold[expected.tree_.feature == 0].max() > 1.7e9


@pytest.mark.parametrize("type_code", ["M8", "m8"])
def test_time_arrays_of_any_unit_are_converted_to_seconds(type_code):
    days = np.array([[0, 1], [1, 1], ["NaT", 1], [3, 1]], dtype=object).astype(f"{type_code}[D]")
    tree = fit_tree(days, range(4))
    assert 43_200 in tree.tree_.threshold
    for unit in ("h", "15s", "ms", "ns"):
        converted = days.astype(f"{type_code}[{unit}]")
        assert_array_equal(tree.predict(converted), range(4))
        assert_array_equal(
            tree.predict(pd.DataFrame(converted.astype(f"{type_code}[us]"))), range(4)
        )
    with pytest.raises(weald.DataError, match="contains numbers, but the model was trained on"):
        tree.predict(np.zeros((1, 2)))


def test_times_of_day_are_durations():
    tree = fit_tree(pl.DataFrame({"t": [time(1), time(3)]}), [0, 1])
    assert tree.tree_.threshold[0] == 7200
    assert_array_equal(tree.predict(pd.DataFrame({"t": [time(2, 1), timedelta(hours=1)]})), [1, 0])


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_target_of_durations_is_in_seconds_and_rejects_nat(unit):
    X, y = np.arange(3.0)[:, None], np.array([1, 2, 3], "m8[m]").astype(f"m8[{unit}]")
    tree = fit_tree(X, y)
    assert_array_equal(tree.predict(X), [60, 120, 180])
    assert tree.score(X, y) == 1
    y[1] = "NaT"
    for target in (y, pd.Series(y), pd.Series([date(2024, 1, 1), pd.NaT, date(2024, 1, 2)])):
        with pytest.raises(weald.DataError, match="row 1 of the target"):
            fit_tree(X, target)


def test_ordered_categorical_is_split_as_its_codes():
    rng = np.random.default_rng(0)
    categories = [f"grade {index}" for index in rng.permutation(300)]
    codes = rng.integers(0, 300, 1000)
    y = codes + rng.normal(0, 30, 1000)
    expected = make_estimator(weald.RandomForestRegressor).fit(codes[:, None], y)
    ordered_frame = pd.DataFrame({"x": pd.Categorical.from_codes(codes, categories, ordered=True)})
    for X in (
        ordered_frame,
        pa.table(ordered_frame),
        pl.from_pandas(ordered_frame).cast(pl.Enum(categories)),
    ):
        forest = make_estimator(weald.RandomForestRegressor).fit(X, y)
        assert_array_equal(
            forest.predict(pd.DataFrame({"x": categories})),
            expected.predict(np.arange(300)[:, None]),
        )
    tree = forest[0].tree_
    assert tree.left_categories(0) == categories[: int(tree.threshold[0]) + 1]


def test_pandas_cut_intervals_match_their_strings():
    X = pd.DataFrame({"x": pd.cut([1, 15, 25], [0, 10, 20, 30])})
    tree = fit_tree(X, [0, 1, 2])
    assert_array_equal(tree.predict(X.astype(str)), [0, 1, 2])
    assert tree.predict(X[2:]) == 2


def test_column_of_identifiers_is_neither_used_nor_stored(mixed_data, tmp_path):
    X, y, _ = mixed_data
    X_with_emails = X.copy()
    X_with_emails.insert(1, "email", [f"user{row}@example.com" for row in range(len(X))])
    with pytest.warns(weald.InputWarning, match="'email': 300 of the 300"):
        forest = make_estimator(weald.RandomForestClassifier).fit(X_with_emails, y)
    expected = make_estimator(weald.RandomForestClassifier).fit(X, y)
    assert_array_equal(forest.predict_proba(X_with_emails), expected.predict_proba(X))
    assert_array_equal(forest.feature_importances_, np.insert(expected.feature_importances_, 1, 0))
    assert forest.oob_permutation_importance(X_with_emails, y).importances_mean[1] == 0
    forest.to_onnx(tmp_path / "model.onnx")
    assert b"example.com" not in pickle.dumps(forest) + (tmp_path / "model.onnx").read_bytes()

    forest.save(tmp_path / "model.weald")
    with pytest.warns(weald.InputWarning):
        refitted = clone(weald.load(tmp_path / "model.weald")).fit(X_with_emails, y)
    assert serialize_model(refitted) == serialize_model(forest)


def test_exact_tree_does_not_split_on_a_noise_column_of_many_categories():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"name": pd.Categorical(range(400)), "x": rng.random(400)})
    y = (X.x > 0.5) ^ (rng.random(400) < 0.2)
    assert set(weald.DecisionTreeClassifier(max_depth=3).fit(X, y).tree_.feature) == {1, -2}


@pytest.mark.parametrize(
    "labels",
    [pd.MultiIndex.from_product([["a"], list("vwxyz")]), [9, 7, 5, 3, 1], pd.RangeIndex(5)],
)
def test_columns_without_string_labels_must_keep_their_order(labels, numeric_data, tmp_path):
    X = pd.DataFrame(numeric_data[0], columns=labels)
    fitted_tree = fit_tree(X, numeric_data[2])
    fitted_tree.save(tmp_path / "model.weald")
    for tree in (fitted_tree, weald.load(tmp_path / "model.weald")):
        for equivalent_input in (X, X.to_numpy(), pd.DataFrame(X.to_numpy())):
            assert_array_equal(tree.predict(equivalent_input), numeric_data[2])
        with pytest.raises(weald.DataError, match="same order"):
            tree.predict(X.iloc[:, ::-1])


def test_pickled_errors_preserve_their_attributes():
    with pytest.raises(weald.DataError) as data_error:
        fit_tree(pd.DataFrame({"a": 0, "b": ["1", "2", "oops"]}), range(3))
    restored = pickle.loads(pickle.dumps(data_error.value))
    assert (restored.row, restored.column) == (2, "b")
    for estimator, option in [
        (weald.RandomForestRegressor(0), "n_estimators"),
        (weald.RandomForestRegressor(n_jobs=0), "n_jobs"),
        (weald.BaggingRegressor(max_features=9), "max_features"),
        (weald.BaggingRegressor(weald.DecisionTreeRegressor(max_depth=0)), "estimator__max_depth"),
    ]:
        with pytest.raises(weald.OptionError, match=f"^{option} ") as option_error:
            estimator.fit([[0], [1]], [0, 1])
        assert pickle.loads(pickle.dumps(option_error.value)).option == option


def test_small_frame_keeps_its_distinct_strings():
    X = pd.DataFrame({"color": ["red", "green", "blue"]})
    assert_array_equal(fit_tree(X, range(3)).predict(X), range(3))


def test_identifiers_of_any_length_stay_distinct_and_reject_floats():
    for base_id in (10**30, 2**60):
        X = pd.DataFrame(
            {"id": pd.Categorical(pd.Series([base_id + 1, base_id + 2], dtype=object))}
        )
        tree = fit_tree(X, [0, 1])
        assert_array_equal(tree.predict(X), [0, 1])
    with pytest.raises(weald.DataError, match="cannot represent the integer categories"):
        tree.predict(X.astype(float))


def test_bytes_match_across_libraries_and_match_their_repr():
    X = pd.DataFrame({"x": [b"a", b"b"]})
    tree = fit_tree(X, [0, 1])
    for equivalent_input in (
        pa.table(X),
        pl.DataFrame({"x": [b"a", b"b"]}),
        pd.DataFrame({"x": ["a", "b"]}),
    ):
        assert_array_equal(tree.predict(equivalent_input), [0, 1])
    repr_frame = pd.DataFrame({"x": ["b'a'", "b'b'"]})
    assert_array_equal(fit_tree(repr_frame, [0, 1]).predict(X), [0, 1])


def test_pandas_index_in_an_arrow_table_is_ignored():
    X = pa.Table.from_pandas(pd.DataFrame({"x": [0, 0, 1]}, index=[5, 7, 8]))
    with pytest.warns(weald.InputWarning, match="__index_level_0__"):
        assert_array_equal(fit_tree(X, [0, 2, 5]).predict(X), [1, 1, 5])


def test_ordered_chunks_must_agree_on_the_order():
    chunks = [
        pa.DictionaryArray.from_arrays([0, 1], order, ordered=True)
        for order in (["low", "high"], ["low", "mid", "high"])
    ]
    with pytest.raises(weald.DataError, match="ordered dictionaries that differ"):
        fit_tree(pa.table({"x": pa.chunked_array(chunks)}), range(4))


def test_time_columns_in_multi_output_targets_are_seconds_in_every_interface(run_command, tmp_path):
    X = pd.DataFrame({"x": [0.0, 1.0]})
    y = pd.DataFrame({"t": pd.to_datetime(["1970-01-02", "1970-01-03"]), "z": [1.5, 2.5]})
    for targets in (y, pl.from_pandas(y), pa.table(y)):
        tree = fit_tree(X, targets)
        assert_array_equal(tree.predict(X), [[86_400, 1.5], [172_800, 2.5]])
        assert tree.score(X, targets) == 1
    tree.save(tmp_path / "model")
    X.join(y).to_csv(tmp_path / "in.csv", index=False)
    assert json.loads(run_command("evaluate model in.csv --json"))["metrics"]["rmse"] == 0


def test_onnx_export_of_timestamp_features_rejects_float32(tmp_path):
    with pytest.raises(weald.OptionError, match="'t' is a timestamp"):
        fit_tree(TIMESTAMPS.to_frame(), range(4)).to_onnx(tmp_path / "model.onnx")


def test_dir_does_not_build_cached_objects():
    tree = fit_tree([[0], [1]], [0, 1])
    assert "predict_quantiles" in dir(tree)

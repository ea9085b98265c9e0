"""pandas and polars frames: column names, categories and nulls."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from support import make_estimator, serialize_model

import weald


def convert_to_polars(X, **types):
    values = X.astype(object).where(X.notna(), None)
    frame = pl.DataFrame({name: values[name].tolist() for name in X})
    return frame.with_columns(pl.col("store").cast(pl.String)).cast(types)


CONVERTERS = {
    "objects": lambda X: X.astype({"colour": object}),
    "nullable": lambda X: X.astype({"size": "Float64", "colour": "string"}),
    "categories": lambda X: X.astype({"colour": "category"}),
    "reversed_categories": lambda X: X.assign(
        store=X.store.cat.set_categories([999, 400, 33, 10, 2])
    ),
    "float_categories": lambda X: X.assign(store=X.store.astype(float).astype("category")),
    "polars_strings": lambda X: convert_to_polars(X, store=pl.Categorical),
    "pyarrow": pa.table,
    "pyarrow_chunks": lambda X: pa.concat_tables([pa.table(X)[:100], pa.table(X)[100:]]),
    "string_view": lambda X: pa.table(X).set_column(
        1, "colour", pa.array(X.colour, pa.string_view())
    ),
    "arrow_dtypes": lambda X: pa.table(X).to_pandas(types_mapper=pd.ArrowDtype),
    "python_strings": lambda X: X.astype({"colour": "string[python]"}),
    "sparse_column": lambda X: X.astype({"size": "Sparse[float]"}),
    "polars_categories": lambda X: convert_to_polars(
        X, colour=pl.Categorical, store=pl.Categorical
    ),
}


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_all_input_formats_produce_the_same_forest(convert, mixed_data):
    X, y, _ = mixed_data
    baseline = make_estimator(weald.RandomForestClassifier, max_features=None).fit(X, y)
    forest = make_estimator(weald.RandomForestClassifier, max_features=None).fit(convert(X), y)
    assert serialize_model(forest) == serialize_model(baseline)
    assert list(forest.feature_names_in_) == ["size", "colour", "store"]
    assert_array_equal(forest.predict(convert(X)), y)
    for row_index in (0, 1):
        assert forest.predict(convert(X)[row_index : row_index + 1]) == y[row_index]


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"x": pd.array([1, 1, None, None], dtype="Int64")}),
        pd.DataFrame({"x": pd.array([True, True, None, None], dtype="boolean")}),
        pd.DataFrame({"x": [True, True, None, None]}),
        pl.DataFrame({"x": [1, 1, None, None]}),
        pl.DataFrame({"x": [1.0, 1.0, None, np.nan]}),
        pl.DataFrame({"x": [True, True, None, None]}),
    ],
)
def test_nulls_are_missing(X):
    tree = weald.DecisionTreeClassifier().fit(X, pl.Series("y", ["a", "a", "b", "b"]))
    assert list(tree.predict(X)) == ["a", "a", "b", "b"]
    assert list(tree.predict(pd.DataFrame({"x": [np.nan, 1.0]}))) == ["b", "a"]


def test_single_split_isolates_a_middle_category():
    X = pd.DataFrame({"code": [1, 2, 3] * 3})
    y = [0, 1, 0] * 3
    assert weald.DecisionTreeClassifier(max_depth=1).fit(X, y).score(X, y) < 1
    for data, categorical_features in [
        (X, ["code"]),
        (X, [0]),
        (X, [True]),
        (X.to_numpy(), [0]),
        (X.to_numpy().tolist(), np.array([0])),
        (pl.DataFrame(X.to_dict("list")), ["code"]),
    ]:
        stump = weald.DecisionTreeClassifier(max_depth=1, categorical_features=categorical_features)
        assert stump.fit(data, y).score(data, y) == 1
    numeric_tree = weald.DecisionTreeClassifier(max_depth=1, categorical_features=None)
    assert numeric_tree.fit(X.astype("category"), y).tree_.threshold[0] in (1.5, 2.5)


def test_unseen_category_is_missing(mixed_data, tmp_path):
    X, _, y = mixed_data
    make_estimator(weald.RandomForestRegressor).fit(X, y).save(tmp_path / "model.weald")
    forest = weald.load(tmp_path / "model.weald")
    with pytest.warns(weald.UnseenCategoryWarning, match="'colour' has 300 values") as raised:
        unseen_predictions = forest.predict(X.assign(colour="mauve"))
    warning = raised[0].message
    assert (warning.column, warning.row_count, raised[0].filename) == ("colour", 300, __file__)
    assert_array_equal(unseen_predictions, forest.predict(X.assign(colour=None)))
    assert not np.array_equal(unseen_predictions, forest.predict(X.assign(colour="green")))


def test_array_categories_are_matched_by_value(mixed_data):
    X, y, _ = mixed_data
    forest = make_estimator(weald.RandomForestClassifier).fit(X[["size", "store"]], y)
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        array_probabilities = forest.predict_proba(X[["size", "store"]].to_numpy(dtype=float))
    assert_array_equal(array_probabilities, forest.predict_proba(X[["size", "store"]]))


@pytest.mark.parametrize("library", [pd, pl])
def test_mismatched_columns_are_rejected(library, numeric_data):
    X, y, _ = numeric_data
    frame = library.DataFrame(dict(zip("abcde", X.T, strict=True)))
    forest = make_estimator(weald.RandomForestClassifier).fit(frame, y)
    with pytest.raises(ValueError, match="same order"):
        forest.predict(frame[list("bacde")])
    with pytest.raises(ValueError, match="missing:\n- e"):
        forest.predict(frame[list("abcd")])
    expected = forest.predict_proba(frame)
    assert not hasattr(forest.fit(X, y), "feature_names_in_")
    with pytest.warns(UserWarning, match="fitted without feature names"):
        assert_array_equal(forest.predict_proba(frame), expected)


@pytest.mark.parametrize(
    ("X", "categorical_features", "message"),
    [
        (pd.DataFrame({"mixed": [1.5, [2]]}), "from_dtype", "row 1, column 'mixed'.* list"),
        (pd.DataFrame({"z": [1j, 2]}), "from_dtype", "column 'z'.* complex"),
        (pl.DataFrame({"nested": [[1], [2]]}), "from_dtype", "column 'nested': the nested"),
        (
            pd.DataFrame({"day": ["2024-01-01", "2024-01-02"]}),
            "from_dtype",
            "no feature columns remain.*categorical_features",
        ),
        (pd.DataFrame({"a": ["x", "y"], "b": ["x", "y"]}), ["a"], "column 'b' must be numeric"),
        (pd.DataFrame({"a": [1, 2]}), ["z"], "categorical_features contains 'z'"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), None, "two columns are named 'a'"),
        (pd.DataFrame(np.eye(2), columns=["a", 1]), None, "all strings or all non-strings"),
        (pd.DataFrame({"a": [1, np.inf]}), None, r"row 1, column 0 \('a'\)"),
        (scipy.sparse.eye_array(2), [0], "sparse, which does not support categorical"),
    ],
)
def test_invalid_column_errors_identify_the_column(X, categorical_features, message):
    with pytest.raises((ValueError, TypeError), match=message):
        weald.DecisionTreeClassifier(categorical_features=categorical_features).fit(X, [0, 1])

"""The conformance table: inputs, and the results that every interface must give for them."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from interfaces import Column


@dataclass
class ExpectedError:
    row: int
    message: str


@dataclass
class Case:
    """One tree is trained with target i for value i of `training`, and then predicts `query`.

    A numeric threshold lies midway between two training values. `expected` is a prediction for each
    query value, or an ExpectedError. If `query` is None, training must raise that error.
    """

    training: Column
    query: Column | None
    expected: list[int] | ExpectedError
    unseen_count: int = 0
    missing: list[str] | None = None
    only_trainer: str | None = None


def make_string_column(*values, **options):
    return Column("string", list(values), **options)


def make_float_column(*values, **options):
    return Column("float64", list(values), **options)


TWO_POW_53 = 2**53
TIMESTAMPS = [datetime(2024, 1, 31), datetime(2024, 2, 1), datetime(2024, 2, 1, 9, 30, 0, 500_000)]
DURATIONS = [timedelta(hours=-1), timedelta(0), timedelta(days=2, milliseconds=250)]
ORDERED_SIZES = ["XS", "S", "M", "L", "XL"]
KILOGRAM_STRINGS = [f"{number} kg" for number in range(10, 110, 10)]

CASES = {
    # Missing values
    "categories equal to missing tokens": Case(
        make_string_column("NA", "?", "null", "b", None),
        make_string_column("b", "null", "?", "NA", None),
        [3, 2, 1, 0, 4],
    ),
    "NA with empty cells": Case(
        make_string_column("NA", "ZA", None), make_string_column(None, "NA", "?"), [2, 0, 2]
    ),
    "a blank string is missing": Case(
        make_string_column("a", "b", ""), make_string_column(None, "", "  ", "a"), [2, 2, 2, 0]
    ),
    "the only default token in a file is missing": Case(
        make_string_column("a", "b", "?"),
        make_string_column("?", None, "NA"),
        [2, 2, 2],
        only_trainer="command",
    ),
    "tokens among numbers": Case(
        make_float_column(1.5, 2.5, None),
        make_string_column("?", "NA", "nan", "NULL", "", " 2.4 "),
        [2, 2, 2, 2, 2, 1],
    ),
    "a sentinel": Case(
        make_float_column(1, 5, -999),
        make_float_column(-999, None, -998),
        [2, 2, 0],
        missing=["-999"],
    ),
    "a sentinel in strings": Case(
        make_float_column(1, 5, -999),
        make_string_column("-999.0", "n/a", "N/A", "4"),
        [2, 2, 2, 1],
        missing=["-999", "n/a"],
    ),
    "a sentinel in float32": Case(
        make_float_column(1, 5, -999.9),
        Column("float32", [-999.9, -999.8]),
        [2, 0],
        missing=["-999.9"],
    ),
    "a sentinel is not a category index": Case(
        make_string_column("a", "b", "c", "1"),
        make_string_column("a", "b", "c", "1.0"),
        [0, 1, 2, 3],
        missing=["1"],
    ),
    "declared tokens replace the defaults": Case(
        make_float_column(1, 5),
        make_string_column("1", "NA"),
        ExpectedError(1, "'NA' is not a finite number"),
        missing=["-"],
    ),
    # Matching categories
    "equivalent representations of a value": Case(
        make_string_column("1", "True", "red", "caf\u00e9", None),
        make_string_column("1.0", "TRUE", "\u00a0red", "cafe\u0301 ", "+1", "RED"),
        [0, 1, 2, 3, 0, 4],
        unseen_count=1,
    ),
    "padded categories": Case(
        make_string_column(" a", " b", None), make_string_column("a", " b", "b\t"), [0, 1, 1]
    ),
    "padding distinguishes categories in a frame": Case(
        make_string_column(" a", "a", "b"),
        make_string_column("a", " a"),
        [1, 0],
        only_trainer="pandas",
    ),
    "renamed categories": Case(
        make_string_column("a", "b", None),
        make_string_column("A", "B", "B", "b"),
        [2, 2, 2, 1],
        unseen_count=3,
    ),
    "codes instead of categories": Case(
        make_string_column("a", "b", None), Column("int64", [0, 1]), [2, 2], unseen_count=2
    ),
    "integer categories as floats": Case(
        Column("int64", [10, 2, 33], is_categorical=True), make_float_column(33, 2, 10), [2, 1, 0]
    ),
    "zero-padded codes as integers": Case(
        make_string_column("01", "02", "10", is_categorical=True),
        Column("int64", [10, 2, 1]),
        [2, 1, 0],
    ),
    "float64 categories as float32": Case(
        make_float_column(0.1, 0.2, 1 / 3, is_categorical=True),
        Column("float32", [1 / 3, 0.2, 0.1]),
        [2, 1, 0],
    ),
    "float32 categories as float64": Case(
        Column("float32", [0.1, 0.2, 0.33333334], is_categorical=True),
        make_float_column(1 / 3, 0.20000000298023224, 0.1),
        [2, 1, 0],
    ),
    "close float64 categories stay distinct": Case(
        make_float_column(1234567.84, 5.5, None, is_categorical=True),
        make_float_column(1234567.81),
        [2],
        unseen_count=1,
    ),
    "identifiers above 2^53 with a null": Case(
        Column(
            "int64",
            [TWO_POW_53, TWO_POW_53 + 1, TWO_POW_53 + 2, -TWO_POW_53 - 1, None],
            is_categorical=True,
        ),
        Column(
            "int64",
            [None, -TWO_POW_53 - 1, TWO_POW_53 + 2, TWO_POW_53 + 1, TWO_POW_53, TWO_POW_53 + 3],
        ),
        [4, 3, 2, 1, 0, 4],
        unseen_count=1,
    ),
    "identifiers above 2^63": Case(
        Column("uint64", [2**64 - 1, 2**64 - 2, None], is_categorical=True),
        Column("uint64", [2**64 - 2, None, 2**64 - 1]),
        [1, 2, 0],
    ),
    "identifiers above 2^53 in strings": Case(
        make_string_column(*(str(2**60 + index) for index in range(3)), None),
        Column("int64", [2**60 + 2, 2**60 + 1, None]),
        [2, 1, 3],
    ),
    "floats beyond 64 bits": Case(
        make_float_column(1e19, 2e19, 3e30, is_categorical=True),
        make_string_column("3e30", "20000000000000000000"),
        [2, 1],
    ),
    "boolean strings as booleans": Case(
        make_string_column("FALSE", "TRUE", None), Column("boolean", [True, None, False]), [1, 2, 0]
    ),
    "booleans as strings": Case(
        Column("boolean", [False, True, None]), make_string_column("true", "0", None), [1, 0, 2]
    ),
    "timestamp categories in another unit": Case(
        Column("timestamp[ns]", TIMESTAMPS, is_categorical=True),
        Column("timestamp[ms]", TIMESTAMPS[::-1]),
        [2, 1, 0],
    ),
    "timestamp categories as dates": Case(
        Column("timestamp[us]", TIMESTAMPS, is_categorical=True),
        Column("date", [date(2024, 2, 1)]),
        [1],
    ),
    "duration categories in another unit": Case(
        Column("duration[ns]", DURATIONS, is_categorical=True),
        Column("duration[ms]", DURATIONS[::-1]),
        [2, 1, 0],
    ),
    "declared categories of numbers": Case(
        Column("category", ["1", "2", "3", None]),
        make_string_column("3", "1.5"),
        [2, 3],
        unseen_count=1,
    ),
    "ordered categories": Case(
        Column("ordinal", ["XS", "L", None], order=ORDERED_SIZES),
        make_string_column(*ORDERED_SIZES, "XXL", None),
        [0, 0, 1, 1, 1, 2, 2],
        unseen_count=1,
    ),
    # Numbers in strings
    "numeric strings": Case(
        make_string_column("1", "2.5", "1e1", "?"), make_float_column(0, 3, 9, None), [0, 1, 2, 3]
    ),
    **{
        f"the invalid number {value}": Case(
            make_string_column("1", "2", "3", value, "5"),
            None,
            ExpectedError(3, f"'{value}' is not a finite"),
        )
        for value in ("oops", "8.9%", "1,5", "inf")
    },
    "a non-numeric string at prediction": Case(
        make_float_column(1, 2), make_string_column("1", "2", "x"), ExpectedError(2, "'x' is not")
    ),
    **{
        f"the unit in {template}": Case(
            make_string_column(*map(template.format, ("-2.5", "1", "8.9"))),
            make_string_column(template.format("7"), template.format("-3"), "0.5"),
            [2, 0, 1],
        )
        for template in (
            "{} kg",
            "{}°C",
            "{}%",
            "${}",
            "{} €",
            "USD {}",
            "{} m2",
            "${}M",
            "{} l/100km",
            "{}/min",
            "Rs. {}",
            "{} st",
        )
    },
    "another unit at prediction": Case(
        make_string_column(*KILOGRAM_STRINGS),
        make_string_column("10 kg", "12 lb"),
        ExpectedError(1, "unit 'lb', expected 'kg'"),
    ),
    "mixed units": Case(
        make_string_column(*KILOGRAM_STRINGS, "12 lb"),
        None,
        ExpectedError(10, "unit 'lb', expected 'kg'"),
    ),
    "a number without the unit": Case(
        make_string_column(*KILOGRAM_STRINGS, "12"), None, ExpectedError(10, "the unit 'kg'")
    ),
    "codes are not quantities": Case(
        make_string_column("3G", "4G", "5G", None),
        make_string_column("4G", "4.5G"),
        [1, 3],
        unseen_count=1,
    ),
    # Times
    "timestamps in another unit": Case(
        Column("timestamp[ns]", [*TIMESTAMPS, None]),
        Column(
            "timestamp[ms]", [None, datetime(2030, 1, 1), datetime(2024, 1, 31, 13), TIMESTAMPS[0]]
        ),
        [3, 2, 1, 0],
    ),
    "timestamps as strings": Case(
        Column("date", [date(2024, 1, 1), date(2024, 1, 3)]),
        make_string_column("2024-01-02", "2024-01-02T00:00:01Z", "2024-01-02 00:30:00+01:00"),
        [0, 1, 0],
    ),
    "a date that is not ISO 8601": Case(
        Column("timestamp[us]", TIMESTAMPS),
        make_string_column("01/02/2024"),
        ExpectedError(0, "ISO 8601"),
    ),
    "durations in another unit": Case(
        Column("duration[us]", [*DURATIONS, None]),
        Column("duration[ns]", [None, timedelta(days=3), timedelta(minutes=-29), DURATIONS[0]]),
        [3, 2, 1, 0],
    ),
}

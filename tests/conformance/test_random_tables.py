"""A random mixed-type table, trained through any interface, predicts identically through all."""

import random
from datetime import date, datetime, timedelta

import numpy as np
import pytest
from interfaces import PREDICTORS, TRAINERS, Column

TRAINING_ROW_COUNT = 120
QUERY_ROW_COUNT = 40
STRING_VALUES = [
    "NA",
    "?",
    "null",
    " a",
    "b ",
    "B",
    'say "hi"',
    "x,y",
    "cafe\u0301",
    "True",
    "1",
    "=1",
    "",
]


def make_generators(rng):
    """Returns (column type, value sampler) pairs. Some values are too rare to occur in training."""
    string_values = rng.sample(STRING_VALUES, 8) + [
        f"word {index}" for index in range(rng.choice([3, 40]))
    ]
    start_time = datetime(2024, 1, 1)
    return [
        ("string", lambda: rng.choice(string_values)),
        (
            "string",
            lambda: rng.choice(["?", "NA", *(str(rng.randint(-99, 99) / 4) for _ in "abc")]),
        ),
        ("string", lambda: f"{rng.randint(1, 999) / 10} kg"),
        ("string", lambda: f"user{rng.getrandbits(40)}@example.com"),
        ("category", lambda: rng.randint(0, 50)),
        ("category", lambda: rng.choice(string_values)),
        ("ordinal", lambda: rng.choice("zyxabc")),
        ("float64", lambda: rng.choice([-999.0, rng.gauss(0, 1), rng.gauss(0, 1e9)])),
        # Multiples of 1/64 have the same short decimal form as floats and as doubles.
        ("float32", lambda: rng.randint(-500, 500) / 64),
        ("int64", lambda: rng.randint(-20, 20)),
        ("boolean", lambda: rng.random() < 0.5),
        ("date", lambda: date(2024, 1, 1) + timedelta(rng.randint(0, 500))),
        ("timestamp[ns]", lambda: start_time + timedelta(milliseconds=125 * rng.getrandbits(28))),
        ("duration[ms]", lambda: timedelta(seconds=rng.randint(-(10**6), 10**6) / 8)),
    ]


def make_tables(rng):
    """Returns training columns and query columns of the same types."""
    training_columns, query_columns = [], []
    for index, (column_type, sample_value) in enumerate(rng.sample(make_generators(rng), 9)):
        null_rate = rng.choice([0, 0.15])
        order = list("zyxabc") if column_type == "ordinal" else None
        for table, row_count in (
            (training_columns, TRAINING_ROW_COUNT),
            (query_columns, QUERY_ROW_COUNT),
        ):
            values = [
                None if rng.random() < null_rate else sample_value() for _ in range(row_count)
            ]
            table.append(Column(column_type, values, f"c{index}", order))
    return training_columns, query_columns


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("seed", range(6))
def test_every_interface_reproduces_the_training_interface_predictions(seed, trainer, tmp_path):
    rng = random.Random(f"{seed} {trainer}")
    interface, model_path = TRAINERS[trainer], tmp_path / "model.weald"
    training_columns, query_columns = (
        [column for column in table if interface.supports_columns([column], None)]
        for table in make_tables(rng)
    )
    missing_tokens = (
        ["-999", "NA", "?"] if seed % 2 and interface.supports_columns([], ["-999"]) else None
    )
    target = [rng.random() for _ in range(TRAINING_ROW_COUNT)]
    interface.train(model_path, training_columns, target, missing_tokens, 8)

    expected = interface.predict(model_path, query_columns)
    assert len(set(expected.values)) > QUERY_ROW_COUNT / 2
    for name, predictor in PREDICTORS.items():
        actual = predictor.predict(model_path, query_columns)
        if name == "onnx":
            np.testing.assert_allclose(actual.values, expected.values, rtol=1e-6)
        else:
            assert actual == expected, name

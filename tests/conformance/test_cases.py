"""Runs the conformance table from every interface that trains to every interface that predicts."""

from dataclasses import replace

import pytest
from cases import CASES, ExpectedError
from interfaces import PREDICTORS, TRAINERS, InterfaceDataError

# Each value repeats, so that a string column is not treated as an identifier.
REPEAT_COUNT = 4
# Keeps the targets distinct from the sentinels, which the CLI also applies to the target.
TARGET_OFFSET = 100.0


def list_case_trainer_pairs():
    return [
        (name, trainer)
        for name, case in CASES.items()
        for trainer, interface in TRAINERS.items()
        if interface.supports_columns([case.training], case.missing)
        and case.only_trainer in (None, trainer)
    ]


def assert_rejected(expected, method, *arguments):
    with pytest.raises(InterfaceDataError) as raised:
        method(*arguments)
    assert expected.message in str(raised.value)
    assert (raised.value.row, raised.value.column) == (expected.row, "x")


@pytest.mark.parametrize(("name", "trainer"), list_case_trainer_pairs())
def test_interfaces_agree_on_case(name, trainer, tmp_path):
    case, model_path = CASES[name], tmp_path / "model.weald"
    training_column = replace(case.training, values=case.training.values * REPEAT_COUNT)
    target = [TARGET_OFFSET + index for index in range(len(case.training.values))] * REPEAT_COUNT
    arguments = (model_path, [training_column], target, case.missing, 1)
    if case.query is None:
        assert_rejected(case.expected, TRAINERS[trainer].train, *arguments)
        return
    TRAINERS[trainer].train(*arguments)
    for predictor, interface in PREDICTORS.items():
        if isinstance(case.expected, ExpectedError):
            if predictor in TRAINERS:
                assert_rejected(case.expected, interface.predict, model_path, [case.query])
            continue
        prediction = interface.predict(model_path, [case.query])
        assert [value - TARGET_OFFSET for value in prediction.values] == case.expected, predictor
        assert prediction.unseen_count in (None, case.unseen_count), predictor

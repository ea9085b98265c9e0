"""Converts the `y` of a survival forest to the engine's target."""

import numpy as np

from weald import _core
from weald._targets import Output, convert_times, factorize


def split_survival_outputs(outputs: list[Output]) -> tuple[Output, Output]:
    """Returns the event and time columns of a structured array or a two-column table."""
    if len(outputs) == 1 and (names := outputs[0].values.dtype.names):
        outputs = [Output(name, outputs[0].values[name]) for name in names]
    if len(outputs) != 2:
        raise _core.DataError(
            "y must be a structured array or a table with 2 fields, the event indicator and then "
            f"the time, but has {len(outputs)}"
        )
    events, times = outputs
    if times.values.dtype.kind == "b":
        raise _core.DataError(
            "the second field of y is boolean, but must be the time; put the event indicator first"
        )
    return events, times


def make_survival_target(outputs: list[Output]) -> _core.Target:
    events, times = split_survival_outputs(outputs)
    try:
        seconds = np.require(convert_times(times.values), np.float64, ["C", "A"])
    except (TypeError, ValueError) as error:
        raise _core.DataError(
            f"the second field of y, the time, must be numeric: {error}"
        ) from None
    if events.values.dtype.kind in "biuf":
        indicators = np.require(events.values, np.float64, ["C", "A"])
        return _core.make_survival_target(seconds, times.name, indicators, events.name, None)
    codes, labels = factorize(events.values)
    return _core.make_survival_target(
        seconds, times.name, codes, events.name, list(map(str, labels))
    )

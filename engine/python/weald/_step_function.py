"""The callable curves that a survival forest predicts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from weald._targets import convert_times
from weald._types import Floats


def read_times(times: ArrayLike) -> Floats:
    """Converts durations to seconds, as `fit` does."""
    values = np.asarray(times)
    return np.array(convert_times(values.ravel()), np.float64).reshape(values.shape)


@dataclass(eq=False)
class StepFunction:
    """A right-continuous function of time: `y[i]` from `x[i]` on, and `initial_value` before."""

    x: Floats
    y: Floats
    initial_value: float

    @property
    def domain(self) -> tuple[float, float]:
        """The range of times that training observed. The function is constant after it."""
        return 0.0, float(self.x[-1])

    def __call__(self, times: ArrayLike) -> Any:
        times = read_times(times)
        if not (times >= 0).all():
            raise ValueError(f"a time must be at least 0, not {times[~(times >= 0)][0]}")
        indices = np.searchsorted(self.x, times, "right") - 1
        return np.where(indices < 0, self.initial_value, self.y[indices])[()]

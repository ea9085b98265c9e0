"""The ratio computation of bench/comparison/growth.py."""

from collections.abc import Callable

import pytest
from growth_ratio import MIN_CPU_SECONDS, Growth, compute_growth
from process_usage import Usage

Cost = Callable[[int], float]


def simulate_growth(cpu_seconds: Cost, mebibytes: Cost, startup_cost: float) -> Growth:
    """Evaluates the cost functions at sizes 0, 1 and 10, each plus `startup_cost`."""
    return compute_growth(
        *(
            Usage(0, startup_cost + cpu_seconds(size), (startup_cost + mebibytes(size)) * 2**20)
            for size in (0, 1, 10)
        )
    )


def compute_linear_cost(size: int) -> float:
    return 2 * size


def compute_quadratic_cost(size: int) -> float:
    return 2 * size**2


@pytest.mark.parametrize("startup_cost", [0, 1000])
@pytest.mark.parametrize(
    ("cpu_seconds", "mebibytes", "expected_ratios", "is_flagged"),
    [
        (compute_linear_cost, compute_linear_cost, [10, 10], False),
        (compute_quadratic_cost, compute_linear_cost, [100, 10], True),
        (compute_linear_cost, compute_quadratic_cost, [10, 100], True),
    ],
)
def test_only_quadratic_growth_is_flagged(
    cpu_seconds: Cost,
    mebibytes: Cost,
    expected_ratios: list[float],
    is_flagged: bool,
    startup_cost: float,
) -> None:
    growth = simulate_growth(cpu_seconds, mebibytes, startup_cost)
    assert list(growth) == [(ratio, False) for ratio in expected_ratios]
    assert growth.exceeds_limit == is_flagged


@pytest.mark.parametrize(("large_cost", "is_flagged"), [(-1, False), (2, False), (20, True)])
def test_cost_below_the_noise_floor_gives_a_lower_bound(
    large_cost: float, is_flagged: bool
) -> None:
    costs = {0: 0, 1: -0.1, 10: large_cost}
    growth = simulate_growth(lambda size: costs[size] * MIN_CPU_SECONDS, compute_linear_cost, 1)
    assert growth.time.value == pytest.approx(max(large_cost, 0))
    assert growth.time.is_lower_bound
    assert growth.exceeds_limit == is_flagged

"""Computes how much faster than its input a case's CPU time and peak memory grow."""

from typing import NamedTuple

from process_usage import Usage

SCALE_FACTOR = 10
MAX_RATIO = 15
# Smaller net costs are within the measurement noise, so a denominator is at least this large.
MIN_CPU_SECONDS = 0.005
MIN_PEAK_BYTES = 2**20


class Ratio(NamedTuple):
    value: float
    is_lower_bound: bool  # The net cost at 1x was below the minimum denominator.

    @property
    def exceeds_limit(self) -> bool:
        return self.value > MAX_RATIO


class Growth(NamedTuple):
    time: Ratio
    memory: Ratio

    @property
    def exceeds_limit(self) -> bool:
        return self.time.exceeds_limit or self.memory.exceeds_limit


def compute_ratio(
    startup_cost: float, small_cost: float, large_cost: float, min_denominator: float
) -> Ratio:
    """Subtracts `startup` from both costs, since a fixed cost would mask superlinear growth."""
    net_small_cost, net_large_cost = small_cost - startup_cost, max(large_cost - startup_cost, 0)
    return Ratio(
        net_large_cost / max(net_small_cost, min_denominator), net_small_cost < min_denominator
    )


def compute_growth(startup: Usage, small: Usage, large: Usage) -> Growth:
    """Returns the ratios from a feature's usage on a minimal input, at 1x and at 10x."""
    return Growth(
        compute_ratio(startup.cpu_seconds, small.cpu_seconds, large.cpu_seconds, MIN_CPU_SECONDS),
        compute_ratio(startup.peak_bytes, small.peak_bytes, large.peak_bytes, MIN_PEAK_BYTES),
    )

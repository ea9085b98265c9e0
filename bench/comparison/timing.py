"""Times calls that run in this process."""

import statistics
import time
from collections.abc import Callable


def measure_median_seconds(repeat_count: int, *calls: Callable[[], object]) -> list[float]:
    """Interleaves `calls`, so that variations in machine load affect all equally."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeat_count):
        for call, call_times in zip(calls, times, strict=True):
            start_time = time.perf_counter()
            call()
            call_times.append(time.perf_counter() - start_time)
    return [statistics.median(call_times) for call_times in times]


def format_comparison(weald_seconds: float, baseline_seconds: float) -> str:
    return (
        f"{weald_seconds:.3g} s against {baseline_seconds:.3g} s, "
        f"{baseline_seconds / weald_seconds:.1f}x"
    )

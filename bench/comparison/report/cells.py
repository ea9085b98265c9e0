"""Formats metrics and ratios as table cells."""

from collections.abc import Collection, Iterable, Sequence
from statistics import geometric_mean

from results import BenchmarkCase

EMPTY_CELL = "-"
TIME_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
SIZE_UNITS = ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"))


def format_three_digits(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def format_quantity(value: float | None, metric: str) -> str:
    if value is None:
        return EMPTY_CELL
    if metric in ("error", "mismatches", "difference"):
        return f"{value:.5g}"
    units = SIZE_UNITS if metric in ("memory", "size") else TIME_UNITS
    scale, unit = next((pair for pair in units if value >= pair[0]), units[-1])
    return f"{format_three_digits(value / scale)} {unit}"


def format_cell(case: BenchmarkCase, label: str, metric: str) -> str:
    """Formats the `metric` of `label`, or its lower bound if the fit timed out."""
    value = case.get_metric(label, metric)
    if (
        value is None
        and metric in ("fit", "memory")
        and (lower_bound := case.get_lower_bound(label, metric))
    ):
        return f"over {format_quantity(lower_bound, metric)}"
    return format_quantity(value, metric)


def compute_ratio(
    case: BenchmarkCase, numerator_label: str, denominator_label: str, metric: str = "fit"
) -> float | None:
    """Returns the `metric` of `numerator_label` divided by that of `denominator_label`."""
    numerator, denominator = (
        case.get_metric(numerator_label, metric),
        case.get_metric(denominator_label, metric),
    )
    return numerator / denominator if numerator and denominator else None


def get_speedup_over_fastest(
    case: BenchmarkCase, baselines: Collection[str], metric: str, label: str = "weald"
) -> tuple[float | None, str]:
    """Returns the best baseline's `metric` divided by `label`'s, and that baseline's label."""
    best = case.find_proven_best(baselines, metric)
    return (compute_ratio(case, best[1], label, metric), best[1]) if best else (None, "")


def format_ratio(ratio: float | None) -> str:
    if ratio is None:
        return EMPTY_CELL
    text = f"{format_three_digits(ratio)}x"
    return f"**{text}, a loss**" if ratio < 1 else text


def format_overhead(ratio: float | None) -> str:
    return EMPTY_CELL if ratio is None else f"{ratio - 1:+.0%}"


def compute_mean_ratio(ratios: Iterable[float | None]) -> float | None:
    measured_ratios = [ratio for ratio in ratios if ratio is not None]
    return geometric_mean(measured_ratios) if measured_ratios else None


def format_mean_ratio(ratios: Sequence[float | None]) -> str:
    measured_count = sum(ratio is not None for ratio in ratios)
    suffix = f" ({measured_count} of {len(ratios)})" if 0 < measured_count < len(ratios) else ""
    return format_ratio(compute_mean_ratio(ratios)) + suffix


def format_markdown_table(
    title: str, note: str, header: Sequence[str], rows: Iterable[Sequence[str]]
) -> str:
    """Returns a Markdown table, or an empty string if `rows` is empty."""
    body = list(rows)
    lines = ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *body)]
    return "\n\n".join(filter(None, [f"## {title}", note, "\n".join(lines)])) if body else ""

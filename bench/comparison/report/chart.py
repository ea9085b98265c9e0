"""Renders Weald's speedup over the fastest baseline as an SVG bar chart on a logarithmic scale."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from results import BenchmarkCase, Results

from report.cells import compute_mean_ratio, format_three_digits
from report.library_tables import Comparison

NAME_WIDTH, PANEL_WIDTH, BAR_WIDTH, TITLE_WIDTH = 130, 270, 120, 600
TOP, ROW_HEIGHT, BAR_HEIGHT, MARGIN = 62, 22, 14, 12
FASTER_COLOR, SLOWER_COLOR, TEXT_COLOR, MUTED_COLOR = "#2e7d5b", "#c0392b", "#1f2328", "#6e7781"

Bar = tuple[float | None, str]


def render_text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def compute_bars(cases: list[BenchmarkCase], comparison: Comparison) -> list[Bar]:
    speedups = [comparison.compute_speedup(case) for case in cases]
    return [*speedups, (compute_mean_ratio(ratio for ratio, _ in speedups), "")]


def render_panel(
    left_x: float, title: str, bars: list[Bar], min_ratio: float, max_ratio: float
) -> Iterator[str]:
    """Yields one metric's SVG elements. Bars start at 1x, so a ratio below 1 extends left."""

    def get_x_coordinate(ratio: float) -> float:
        return left_x + BAR_WIDTH * math.log(ratio / min_ratio) / math.log(max_ratio / min_ratio)

    parity_x = get_x_coordinate(1)
    yield render_text(parity_x, TOP - 12, title, 'font-weight="bold"')
    for row_index, (ratio, baseline) in enumerate(bars):
        if ratio is None:
            continue
        y, (start_x, end_x) = (
            TOP + row_index * ROW_HEIGHT,
            sorted((parity_x, get_x_coordinate(ratio))),
        )
        yield (
            f'<rect x="{start_x:.1f}" y="{y}" width="{end_x - start_x:.1f}" height="{BAR_HEIGHT}" '
            f'fill="{FASTER_COLOR if ratio >= 1 else SLOWER_COLOR}"/>'
        )
        yield (
            f'<text x="{end_x + 5:.0f}" y="{y + 11}">{format_three_digits(ratio)}x '
            f'<tspan fill="{MUTED_COLOR}">{baseline}</tspan></text>'
        )
    yield f'<path d="M{parity_x:.1f} {TOP - 4}v{len(bars) * ROW_HEIGHT}" stroke="{TEXT_COLOR}"/>'


def render_chart(results: Results, comparisons: Sequence[Comparison]) -> str:
    """Plots the `suite` cases, or else the `shapes` cases. Returns "" if there are neither."""
    cases = results.get_cases_by_mode("suite") or results.get_cases_by_mode("shapes")
    bars_by_title = {
        comparison.title: compute_bars(cases, comparison) for comparison in comparisons
    }
    ratios = [ratio for bars in bars_by_title.values() for ratio, _ in bars if ratio]
    if not ratios:
        return ""
    row_labels = [*(case.name for case in cases), "Geometric mean"]
    bottom_y = TOP + len(row_labels) * ROW_HEIGHT
    width = max(TITLE_WIDTH, NAME_WIDTH + len(bars_by_title) * PANEL_WIDTH)
    height = bottom_y + MARGIN + len(results.caveats) * ROW_HEIGHT
    title = "Speedup of Weald over the fastest baseline on each dataset (logarithmic scale)"
    svg_elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" '
        f'fill="{TEXT_COLOR}">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        render_text(MARGIN, 24, title, 'font-size="14"'),
        *(
            render_text(MARGIN, TOP + row_index * ROW_HEIGHT + 11, label)
            for row_index, label in enumerate(row_labels)
        ),
    ]
    for panel_index, (label, bars) in enumerate(bars_by_title.items()):
        left_x = NAME_WIDTH + panel_index * PANEL_WIDTH
        svg_elements += render_panel(left_x, label, bars, min(1, *ratios), max(2, *ratios))
    for row_index, caveat in enumerate(results.caveats):
        svg_elements.append(
            render_text(
                MARGIN, bottom_y + row_index * ROW_HEIGHT + 14, caveat, f'fill="{MUTED_COLOR}"'
            )
        )
    return "\n".join([*svg_elements, "</svg>\n"])

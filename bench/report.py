"""The results as table rows, and as the README's chart."""

import math
from xml.sax.saxutils import escape

from measure import Figure
from rows import Result

HEADER = "| Work | tensorferry | Against | Ratio | Goal | Met |\n| --- | --- | --- | --- | --- | --- |"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def figure(measured: Figure) -> str:
    if measured.failure:
        return f"fails: `{measured.failure.replace('`', '').replace('|', '/')}`"
    spread = f" ±{measured.spread:.0%}" if len(measured.samples) > 1 else ""
    return f"{number(measured.median)} {measured.unit}{spread}"


def verdict(result: Result) -> str:
    if result.ratio is None:
        return "**no**" if result.ours.failure else "not compared"
    if result.met:
        return "yes"
    noise = sum(measured.spread for measured in (result.ours, result.best) if len(measured.samples) > 1)
    return "no, within the spread" if abs(result.ratio / result.goal - 1) <= noise else "**no**"


def table_row(result: Result) -> str:
    against = "; ".join(f"{rival.name}: {figure(rival)}" for rival in result.rivals)
    ratio = "none" if result.ratio is None else f"{number(result.ratio)}×"
    goal = f"{'at most' if result.growth else 'at least'} {result.goal:g}×"

    return f"| {' | '.join([result.work, figure(result.ours), against, ratio, goal, verdict(result)])} |"


def chart(results: list[Result]) -> str:
    """One bar for each time that was measured against a peer, from 1× on a logarithmic axis."""
    bars = [result for result in results if result.ratio and not result.growth and result.ours.unit != "MB"]
    low = min(math.floor(math.log2(min(result.ratio for result in bars))), 0)
    high = max(math.ceil(math.log2(max(result.ratio for result in bars))), 1)
    top, pitch, width = 44, 24, 900
    bottom = top + pitch * len(bars)

    def x(ratio: float) -> float:
        return round(350 + 370 * (math.log2(ratio) - low) / (high - low), 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 30}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">',
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        '<text x="16" y="26" font-size="15" font-weight="bold">Times as fast as the best peer</text>',
    ]
    for ratio in (2**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(ratio)} {top}V{bottom}" stroke="{"#57606a" if ratio == 1 else "#e1e4e8"}"/>')
        parts.append(f'<text x="{x(ratio)}" y="{bottom + 18}" text-anchor="middle" fill="#57606a">{ratio:g}×</text>')
    for index, result in enumerate(bars):
        y, (left, right) = top + pitch * index, sorted((x(1), x(result.ratio)))
        colour = "#0969da" if result.ratio >= 1 else "#bc4c00"
        parts += [
            f'<text x="340" y="{y + 16}" text-anchor="end">{escape(result.work)}</text>',
            f'<rect x="{left}" y="{y + 4}" width="{max(right - left, 1):.1f}" height="16" fill="{colour}"/>',
            f'<text x="{right + 6:.1f}" y="{y + 16}">{number(result.ratio)}× '
            f'<tspan fill="#57606a">{escape(result.best.name)}</tspan></text>',
        ]
    return "\n".join([*parts, "</svg>", ""])

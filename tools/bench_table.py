"""Shows what was measured, as a Markdown table and as a plot. The first contender is the baseline."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from statistics import geometric_mean

from tools.bench_runs import Cost

Rows = dict[str, list[Cost]]

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7")


def mean_of(rows: Sequence[list[Cost]]) -> list[Cost]:
    return [
        Cost(geometric_mean(c.milliseconds for c in column), geometric_mean(c.megabytes for c in column))
        for column in zip(*rows, strict=True)
    ]


def figure(value: float) -> str:
    """To three digits, but with no exponent."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def table(labels: Sequence[str], rows: Rows) -> Iterator[str]:
    """Each contender has its cost, and in brackets the baseline's divided by that."""
    for unit, cost in (("ms", "milliseconds"), ("MB", "megabytes")):
        yield f"| {unit} | {' | '.join(labels)} |"
        yield "| --- |" + " ---: |" * len(labels)
        for name, costs in rows.items():
            base, *others = (getattr(each, cost) for each in costs)
            cells = [figure(base), *(f"{figure(value)} ({figure(base / value)}x)" for value in others)]
            yield f"| {name} | {' | '.join(cells)} |"
        yield ""


def plot(labels: Sequence[str], rows: Rows) -> Iterator[str]:
    """The lines of an SVG file, with a dot for each speed on a logarithmic axis."""
    left, top, width, line = 170, 50, 520, 22
    speeds = {
        name: [row[0].milliseconds / cost.milliseconds for cost in row[1:]] for name, row in rows.items()
    }
    powers = [0.0, *(math.log2(speed) for row in speeds.values() for speed in row)]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1
    bottom = top + line * len(rows)

    def across(speed: float) -> int:
        return round(left + width * (math.log2(speed) - low) / (high - low))

    def text(x: int, y: int, anchor: str, words: str) -> str:
        return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'

    def dot(x: int, y: int, index: int) -> str:
        return f'<circle cx="{x}" cy="{y}" r="5" fill="{COLOURS[index % len(COLOURS)]}"/>'

    size = f'width="{left + width + 30}" height="{bottom + 45}"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    yield f'<rect {size} fill="white"/>'
    for index, label in enumerate(labels[1:]):
        yield dot(left + 150 * index, 20, index) + text(left + 150 * index + 10, 20, "start", label)
    for speed in (2.0**power for power in range(low, high + 1)):
        stroke = "black" if speed == 1 else "#ddd"
        yield f'<path d="M{across(speed)} {top - line // 2}V{bottom - line // 2}" stroke="{stroke}"/>'
        yield text(across(speed), bottom, "middle", f"{speed:g}")
    for y, (name, row) in zip(range(top, bottom, line), speeds.items(), strict=True):
        yield f'<path d="M{left} {y}h{width}" stroke="#eee"/>' + text(left - 10, y, "end", name)
        yield "".join(dot(across(speed), y, index) for index, speed in enumerate(row))
    yield text(left + width // 2, bottom + 25, "middle", f"times as fast as {labels[0]}")
    yield "</svg>"

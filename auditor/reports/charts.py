"""The page's charts, as coordinates for its SVG."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from auditor.audit.results.slices import Slice
from auditor.audit.results.summary import FindingCount
from auditor.reports.numerals import percent

LEFT, RIGHT, TOP, BOTTOM = 50, 470, 10, 170
_LAST_DATE = 430
"""Any further right, a date would be cut off."""
_MOST_BARS, _FEWEST_POINTS = 60, 3


class Bar(NamedTuple):
    style: str
    x: float
    y: float
    width: float
    height: float
    label: str


@dataclass
class Chart:
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    bars: list[Bar] = field(default_factory=list)
    lines: list[tuple[str, list[tuple[float, float]]]] = field(default_factory=list)


def _x(turn: float, turns: int) -> float:
    return round(LEFT + (RIGHT - LEFT) * turn / turns, 1)


def _y(share: float) -> float:
    return round(BOTTOM - (BOTTOM - TOP) * share, 1)


def _round_steps(end: int) -> range:
    step = next(step for power in range(20) for size in (1, 2, 5) if end / (step := size * 10**power) <= 6)
    return range(0, end + 1, step)


def _turn_ticks(turns: int) -> list[tuple[float, str]]:
    return [(_x(turn + 0.5, turns), f"{turn:,}") for turn in _round_steps(turns - 1)]


def onsets_chart(by_turn: list[FindingCount]) -> Chart:
    width = (int(by_turn[-1].name) if by_turn else 0) // _MOST_BARS + 1
    totals: dict[int, tuple[int, int]] = {}
    for tally in by_turn:
        dead, recovered = totals.get(first := int(tally.name) // width * width, (0, 0))
        totals[first] = (dead + tally.dead_ends, recovered + tally.recovered)
    turns, highest = max(totals, default=0) + width, max(map(sum, totals.values()), default=1)
    chart = Chart(_turn_ticks(turns), [(_y(count / highest), f"{count:,}") for count in _round_steps(highest)])
    for first, (dead, recovered) in totals.items():
        left, span = _x(first + 0.1 * width, turns), 0.8 * (_x(width, turns) - LEFT)
        when = f"Turn {first}" if width == 1 else f"Turns {first} to {first + width - 1}"
        label = f"{when}: {dead:,} for good, {recovered:,} recovered"
        for style, low, high in (("dead", 0, dead), ("slow", dead, dead + recovered)):
            top = _y(high / highest)
            chart.bars.append(Bar(style, left, top, span, _y(low / highest) - top, label))
    return chart


def matches_chart(means: pl.DataFrame) -> Chart | None:
    """As the DDR paper's Figure 3. `means` has the columns dies, turn and mean; the scale is logarithmic."""
    if means.filter("dies").height < _FEWEST_POINTS:
        return None
    turns = max(means["turn"].to_list()) + 1
    top = math.log1p(max([*means["mean"].to_list(), 1]))
    steps = (1, 2, 5, 10, 20) if top < math.log1p(30) else (10**power for power in range(10))
    ticks = [0, *(step for step in steps if math.log1p(step) <= top)]
    chart = Chart(_turn_ticks(turns), [(_y(math.log1p(tick) / top), f"{tick:,}") for tick in ticks])
    for style, dies in (("alive", False), ("dead", True)):
        points = means.filter(dies=dies).select("turn", "mean").rows()
        chart.lines.append((style, [(_x(turn + 0.5, turns), _y(math.log1p(mean) / top)) for turn, mean in points]))
    return chart


def trend_chart(steps: list[Slice]) -> Chart:
    """A period in which nothing was counted has no bar."""
    rates = [step.dead_end_rate.value or 0 for step in steps]
    highest, count = max(math.ceil(100 * max(rates)), 1), len(steps)
    labelled = sorted({count // 6, count // 2, 5 * count // 6})
    chart = Chart(
        [(min(_x(at + 0.5, count), _LAST_DATE), steps[at].value or "") for at in labelled],
        [(_y(points / highest), f"{points}%") for points in _round_steps(highest)],
    )
    for at, (step, rate) in enumerate(zip(steps, rates, strict=True)):
        top, label = _y(100 * rate / highest), f"{step.value}: {percent(rate)} of {step.dead_end_rate.among:,}"
        chart.bars.append(Bar("dead", _x(at + 0.1, count), top, 0.8 * (_x(1, count) - LEFT), BOTTOM - top, label))
    return chart

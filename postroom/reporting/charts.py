"""Where a chart's bars, lines and labels go. pages/charts.html draws them.

Every measure is a percentage of the plot, so that a chart fits any width and its text keeps its size.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from math import ceil

from delivery.reports.timelines import DAY, MINUTE, Timeline
from postroom.reporting.words import step_name

_FEWEST_COLUMNS = 12  # Or a single step would be one bar as wide as the chart.
_MOST_TICKS = 6
_LAST_TICK = 86  # A label further right would leave a phone's screen.
_GAP = 0.18


@dataclass(frozen=True)
class Box:
    series: str
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Column:
    when: str
    counts: dict[str, int]
    x: float
    width: float
    boxes: list[Box]


@dataclass(frozen=True)
class Tick:
    at: float
    text: str
    below: str = ""


@dataclass(frozen=True)
class Chart:
    step: str
    columns: list[Column]
    levels: list[Tick]
    times: list[Tick]
    totals: dict[str, int]


def bar_chart(timeline: Timeline, names: Sequence[str], *, stacked: bool = True) -> Chart | None:
    """Of those series that have any count, or None if none has. Unstacked, each is before the last."""
    series = {name: timeline.series[name] for name in names if any(timeline.series.get(name, ()))}
    if not series:
        return None
    steps = [dict(zip(series, each, strict=True)) for each in zip(*series.values(), strict=True)]
    levels = _levels(max((sum if stacked else max)(each.values()) for each in steps))
    width = 100 / max(len(steps), _FEWEST_COLUMNS)
    columns = []
    for number, (start, counts) in enumerate(zip(timeline.starts, steps, strict=True)):
        boxes, floor = [], 100.0
        for layer, (name, amount) in enumerate(counts.items()):
            # One failure among a million still shows.
            height = max(100 * amount / levels[-1], 0.8) if amount else 0
            inset = width * (_GAP / 2 + (0 if stacked else 0.12 * layer))
            if amount:
                x = number * width + inset
                boxes.append(Box(name, x, floor - height, width - 2 * inset, height))
            floor -= height * stacked
        when = _moment(start, timeline.step_seconds)
        columns.append(Column(when, counts, number * width, width, boxes))
    return Chart(
        step_name(timeline.step_seconds),
        columns,
        [Tick(100 - 100 * level / levels[-1], _short(level)) for level in levels],
        _times(timeline, width),
        {name: sum(counts) for name, counts in series.items()},
    )


def shares(counts: Mapping[str, int]) -> list[Box]:
    """The parts of one horizontal bar. The smallest are drawn large enough to see."""
    total = sum(counts.values())
    sizes = {name: max(amount / total, 0.004) for name, amount in counts.items() if amount}
    boxes, x = [], 0.0
    for name, size in sizes.items():
        boxes.append(Box(name, x, 0, 100 * size / sum(sizes.values()), 100))
        x += boxes[-1].width
    return boxes


def full_bar(highest_share: float) -> float:
    """A round share for a whole bar to stand for."""
    rounds = (digit / 10**power for power in (4, 3, 2, 1) for digit in (1, 2, 5))
    return next((each for each in rounds if each >= highest_share), 1)


def _levels(highest: int) -> list[int]:
    """Up to five round numbers from 0, the last of which is at least `highest`."""
    sizes = (digit * 10**power for power in count() for digit in (1, 2, 5))
    size = next(each for each in sizes if 4 * each >= highest)
    return list(range(0, highest + size, size))


def _short(number: int) -> str:
    if number >= 10**6:
        return f"{number / 10**6:g}M"
    return f"{number / 1000:g}k" if number >= 1000 else str(number)


def _times(timeline: Timeline, width: float) -> list[Tick]:
    """The day, or for long steps the year, stands below a label only where it changes."""
    step = timeline.step_seconds
    least = ceil(max(len(timeline.starts), _FEWEST_COLUMNS) / _MOST_TICKS)
    every = next((each for each in (2, 4, 6, 12) if each >= least), least)  # Round times.
    ticks, last = [], ""
    for number in range(0, len(timeline.starts), every):
        start = timeline.starts[number]
        text, below = (
            (_day(start), str(start.year)) if step >= DAY else (_time(start, step), _day(start))
        )
        if number * width < _LAST_TICK:
            ticks.append(Tick(number * width, text, "" if below == last else below))
        if len(ticks) % 2:  # A narrow screen shows only these.
            last = below
    return ticks


def _moment(start: datetime, step: int) -> str:
    day = f"{start:%a} {_day(start)} {start.year}"
    return day if step >= DAY else f"{day}, {_time(start, step)}"


def _day(moment: datetime) -> str:
    return f"{moment.day} {moment:%b}"


def _time(moment: datetime, step: int) -> str:
    return f"{moment:%H:%M:%S}" if step < MINUTE else f"{moment:%H:%M}"

"""Counts over time, in steps that follow the clock of the campaign's zone."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

from recipients.database import Database, fetch_tuples

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
MOST_STEPS = 60
_STEPS = [
    *(1, 2, 5, 10, 15, 30),
    *(minutes * MINUTE for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * HOUR for hours in (1, 2, 3, 6, 12)),
    *(DAY, 2 * DAY, WEEK, 2 * WEEK, 4 * WEEK, 13 * WEEK, 52 * WEEK),
]
_A_MONDAY = datetime.fromisocalendar(2001, 1, 1)

Counts = Mapping[int, int]
"""By the second since 1970."""


@dataclass(frozen=True)
class Timeline:
    step_seconds: int
    """By the wall clock, if more than an hour: a day is one step even when the clocks change."""
    starts: list[datetime]
    series: dict[str, list[int]]
    """One count for each of the starts."""


def timeline(
    counts: Mapping[str, Counts], zone: tzinfo, since: int | None, shortest_step_seconds: int = 1
) -> Timeline:
    """From `since` to the last count. It has no steps if nothing was counted."""
    seconds = [second for each in counts.values() for second, count in each.items() if count]
    if not seconds:
        return Timeline(shortest_step_seconds, [], {name: [] for name in counts})
    first, last = min(*seconds, since or seconds[0]), max(seconds)
    least = max(shortest_step_seconds, (last - first + 1) / MOST_STEPS)
    step = next((each for each in _STEPS if each >= least), _STEPS[-1])
    edges = _edges(first, last, step, zone)
    series = {name: [0] * len(edges) for name in counts}
    for name, each in counts.items():
        for second, count in each.items():
            if count:
                series[name][bisect_right(edges, second) - 1] += count
    return Timeline(step, [datetime.fromtimestamp(edge, zone) for edge in edges], series)


def count_by_second(db: Database, query: str, /, **values: object) -> Counts:
    """The query gives (second, count). Over a long time, seconds are rounded down to keep them few.

    No step that can follow is shorter than the rounding, and a quarter of an hour divides every
    zone's offset.
    """
    rounding = f"""
        WITH counted (second, count) AS ({query}), scale AS (
            SELECT CASE WHEN max(second) - min(second) > {DAY} THEN 900
                        WHEN max(second) - min(second) > {HOUR} THEN 60 ELSE 1 END AS grain
            FROM counted
        )
        SELECT second::bigint / grain * grain, sum(count)::bigint FROM counted, scale GROUP BY 1
    """
    return dict(fetch_tuples(db, rounding, **values))


def second_of(column: str) -> str:
    """SQL for the second since 1970 in which that time falls."""
    return f"floor(date_part('epoch', {column}))::bigint"


def _edges(first: int, last: int, step: int, zone: tzinfo) -> list[int]:
    wall = datetime.fromtimestamp(first, zone).replace(tzinfo=None)
    past_edge = (wall - _A_MONDAY) % timedelta(seconds=step)
    if step <= HOUR:
        return list(range(first - past_edge.seconds, last + 1, step))
    edges, local = [], (wall - past_edge).replace(tzinfo=zone, fold=0)
    while local.timestamp() <= last:
        edges.append(int(local.timestamp()))
        local += timedelta(seconds=step)
    return edges

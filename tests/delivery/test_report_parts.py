import io
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from delivery.faults.classifier import Reason
from delivery.reports.explanations import explain
from delivery.reports.timelines import DAY, HOUR, MOST_STEPS, count_by_second, timeline
from postroom.reporting.charts import bar_chart
from postroom.reporting.words import percent
from recipients.spreadsheet import csv_cell, write_csv

BERLIN, KATHMANDU = ZoneInfo("Europe/Berlin"), ZoneInfo("Asia/Kathmandu")
ZONES = [UTC, BERLIN, KATHMANDU, ZoneInfo("America/Santiago"), ZoneInfo("Australia/Lord_Howe")]


def second(text):
    return int(datetime.fromisoformat(text).timestamp())


def test_every_reason_has_words_of_its_own():
    assert len({explain(None, None, reason).title for reason in Reason}) == len(Reason)


@pytest.mark.parametrize(
    ("codes", "told"),
    [
        ((552, "5.2.2"), "552: over the space allowed. 5.2.2: the mailbox is full."),
        ((499, "4.7.650"), "499: refused for now. 4.7.650: a security rule or policy."),
        ((250, "5.99.1"), None),
        ((None, None), None),
    ],
)
def test_codes_are_explained_as_far_as_they_are_known(codes, told):
    assert explain(*codes, "other").codes == told


def test_a_day_is_one_step_when_the_clocks_change():
    first, last = second("2027-10-30T00:00+02:00"), second("2027-12-10T00:00+01:00")
    found = timeline({"n": dict.fromkeys(range(first, last, HOUR), 1)}, BERLIN, first)
    assert found.step_seconds == DAY and found.series["n"][:3] == [24, 25, 24]
    assert {start.hour for start in found.starts} == {0}


def test_the_hour_that_comes_twice_is_two_steps():
    first = second("2027-10-31T01:30+02:00")
    found = timeline({"n": {first + n * HOUR: 1 for n in range(4)}}, BERLIN, first, HOUR)
    assert [f"{start:%H%z}" for start in found.starts] == [
        "01+0200",
        "02+0200",
        "02+0100",
        "03+0100",
    ]


@given(
    st.sampled_from(ZONES),
    st.integers(second("2027-01-01T00:00Z"), second("2028-01-01T00:00Z")),
    st.dictionaries(
        st.integers(0, 8).flatmap(lambda n: st.integers(0, 10**n)), st.integers(1, 10**6)
    ),
)
def test_each_count_is_in_the_step_of_its_time_and_inside_its_chart(zone, since, later):
    found = timeline({"n": {since + after: n for after, n in later.items()}}, zone, since)
    edges = [start.timestamp() - since for start in found.starts]
    assert len(edges) <= MOST_STEPS + 2
    assert sum(found.series["n"]) == sum(later.values())
    for start, end, count in zip(edges, [*edges[1:], 10**9], found.series["n"], strict=False):
        assert count == sum(n for after, n in later.items() if start <= after < end)
    if chart := bar_chart(found, ["n"]):
        boxes = [box for column in chart.columns for box in column.boxes]
        assert len(boxes) == sum(map(bool, found.series["n"]))
        assert all(box.y >= 0 and box.x >= 0 and box.x + box.width <= 100 for box in boxes)


@pytest.mark.parametrize(
    "length", [timedelta(minutes=50), timedelta(minutes=61), timedelta(hours=25)]
)
def test_rounding_in_the_database_moves_no_count_to_another_step(db, length):
    first = second("2027-03-02T09:00:07Z")
    exact = dict.fromkeys(range(first, first + int(length.total_seconds()), 7), 1)
    query = "SELECT unnest(%(seconds)s::bigint[]), 1"
    rounded = count_by_second(db, query, seconds=list(exact))
    assert timeline({"n": rounded}, KATHMANDU, first) == timeline({"n": exact}, KATHMANDU, first)


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [None, 0, 1e-6, 0.0012, 0.256, 0.9999, 1]
    assert list(map(percent, shares)) == ["–", "0%", "<0.01%", "0.12%", "25.6%", ">99.9%", "100%"]


@given(st.lists(st.none() | st.integers() | st.text("=+-@'\",\r\n\t aü"), min_size=2))
def test_cells_are_written_as_the_csv_module_does(row):
    out = io.StringIO()
    write_csv(out, row, [])
    assert ",".join(map(csv_cell, row)) + "\r\n" == out.getvalue()

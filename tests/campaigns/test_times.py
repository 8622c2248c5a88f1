from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

import pytest
from hypothesis import given
from hypothesis import strategies as st

from campaigns.times import read_time
from campaigns.zones import find_zone, show_time, stored_zone
from recipients.errors import InputError

BERLIN = ZoneInfo("Europe/Berlin")
# It is already 1 March in Berlin.
NOW = datetime(2027, 2, 28, 23, 30, tzinfo=UTC)


def in_utc(written):
    return f"{read_time(written).moment(BERLIN, NOW):%Y-%m-%d %H:%M}"


@pytest.mark.parametrize(
    "written",
    [
        "2027-03-02 09:00",
        " 2027-3-2\u00a0 9:00 ",
        "2027-03-02T09:00:00",
        "2027/03/02 09.00",
        "2027–03–02 9h",
        "2027-03-02, 9h00",
        "02.03.2027 09:00 Uhr",
        "2 March 2027 9am",
        "2nd of mar 2027 at 9 a.m.",
        "02-Mar-2027 09:00",
        "Tuesday, March 2nd, 2027 at 9:00 AM",
        "Tue, 02 Mar 2027 09:00:00 +0100",
        "9:00 on 2 March 2027",
        "09:00 2027-03-02",
        "9am Mar. 2, 2027",
        "Tomorrow 9:00",
        "9am tomorrow",
        "2027-03-02 09:00 europe/BERLIN",
        "2027-03-02 09:00 Berlin time",
        "2027-03-02 3am new york",
        "2027-03-02 03:00 America/Port-au-Prince",
        "2027-03-02 09:00 Etc/GMT-1",
        "2027-03-02 08:00 UTC",
        "2027-03-02T08:00:00.000Z",
        "2027-03-02T03:00-05:00",
        "2027-03-02 13:30 +0530",
        "2027-03-02 1:30pm GMT+5:30",
        "2027-03-02 10:00 UTC+2",
        "2027-03-02T09:00+01:00[Europe/Berlin]",
        "2027-03-02 09:00 Europe/Berlin (UTC+01:00)",
    ],
)
def test_one_moment_can_be_written_in_many_ways(written):
    assert in_utc(written) == "2027-03-02 08:00"


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        ("2027-07-02 09:00", "2027-07-02 07:00"),
        ("2027-03-02 12am", "2027-03-01 23:00"),
        ("2027-03-02 12pm", "2027-03-02 11:00"),
        ("2027-03-02 noon", "2027-03-02 11:00"),
        ("2027-03-02 24:00", "2027-03-02 23:00"),
        ("13/03/2027 09:00", "2027-03-13 08:00"),
        ("03/13/2027 09:00", "2027-03-13 08:00"),
        ("3/3/2027 09:00", "2027-03-03 08:00"),
        ("2027-03-28 01:59", "2027-03-28 00:59"),
        ("2027-03-28 03:00", "2027-03-28 01:00"),
        ("2027-10-31 02:30 +02:00 Europe/Berlin", "2027-10-31 00:30"),
        ("2027-10-31 02:30 +01:00 Europe/Berlin", "2027-10-31 01:30"),
    ],
)
def test_a_time_means_what_the_clocks_there_show(written, moment):
    assert in_utc(written) == moment


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("02/03/2027 09:00", "2027-03-02 for 2 March, or 2027-02-03 for 3 February"),
        ("02/03/2027", "is ambiguous"),
        ("2027-03-02", "no time of day"),
        ("tomorrow", "no time of day"),
        ("2027-03-02 9", "no time of day"),
        ("09:00", "has no date"),
        ("next monday", "has no date"),
        ("soon", "is not a time"),
        ("", "is not a time"),
        ("2 March 09:00", "needs a year"),
        ("2.3.27 09:00", "needs a year"),
        ("2027-02-29 09:00", "February 2027 has no day 29"),
        ("2027-13-02 09:00", "no month 13"),
        ("9999-12-31 24:00", "the year 9999"),
        ("2027-03-02 25:00", "25:00 is not a time of day"),
        ("2027-03-02 13:00 pm", "is not a time of day"),
        ("2027-03-02 midnight", "00:00 or 24:00"),
        ("Monday 2027-03-02 09:00", "is a Tuesday"),
        ("2027-03-02 09:00 +25:00", "is no offset"),
        ("2027-03-02 09:00 +02:00 Europe/Berlin", "Europe/Berlin is at +01:00 then"),
        ("2027-03-28 02:30", "does not exist in Europe/Berlin"),
        ("2027-03-28 02:30", "such as 2027-03-28 03:30"),
        ("2027-10-03 02:15 Australia/Lord_Howe", "such as 2027-10-03 02:45"),
        ("2027-10-31 02:30", '"2027-10-31 02:30 +01:00 Europe/Berlin" for the second'),
        ("2027-03-02 09:00 cst", '"CST" is ambiguous'),
        ("2027-03-02 09:00 IST", "Asia/Kolkata or Europe/Dublin"),
        ("2027-07-02 09:00 EST", "America/New_York"),
        (
            "2027-03-02 09:00 Europe/Berln",
            'Berln" is not a time zone. Did you mean "Europe/Berlin"',
        ),
        ("2027-03-02 09:00 Europe/New_York", 'Did you mean "America/New_York"?'),
        ("2027-03-02 09:00 Cordoba", "America/Argentina/Cordoba or America/Cordoba"),
        ("2027-03-02 09:00 ../../etc/passwd", 'such as "Europe/Berlin"'),
    ],
)
def test_what_is_not_exactly_one_moment_is_refused_with_the_cause(written, words):
    with pytest.raises(InputError) as refusal:
        in_utc(written)
    assert words in str(refusal.value)


def test_what_is_shown_can_be_typed_back_in_for_every_zone():
    places = [name for name in available_timezones() if "/" in name]
    for name in [*places, "UTC", "UTC-03:30"]:
        zone = stored_zone(name)
        assert str(find_zone(name.upper())) == name
        assert read_time(show_time(NOW, zone)).moment(BERLIN, NOW) == NOW


PIECES = [*"02-/.:+TZh٣İ\0", "2027", "03", "31", "am", "sept", "mon", "tomorrow", "utc", "Berlin"]


@given(st.lists(st.sampled_from([*PIECES, " ", "2027-03-02 ", "09:00"]), max_size=9).map("".join))
def test_any_text_gives_a_moment_or_a_message(written):
    try:
        in_utc(written)
    except InputError as error:
        assert str(error)

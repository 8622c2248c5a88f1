import os
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness.driver import readers

OPS = "ops@example.com"
AT = "2097-03-02 09:00"
DAY = timedelta(days=1)


@pytest.fixture(autouse=True)
def three_readers(postroom):
    postroom.import_people(readers(3))


def schedule(postroom, *options):
    return postroom.run("campaign", "schedule", "weekly", *options).stdout


@pytest.mark.parametrize(
    ("defined", "options", "shown", "offset"),
    [
        ({}, [AT], "Asia/Tokyo (UTC+09:00)", "+09:00"),
        ({"timezone": "europe/berlin"}, [AT], "Europe/Berlin (UTC+01:00)", "+01:00"),
        ({"timezone": "Berlin"}, [AT, "--timezone", "asia/kolkata"], "Asia/Kolkata", "+05:30"),
        ({"timezone": "Berlin"}, [f"{AT} America/New_York"], "America/New_York", "-05:00"),
        ({}, [f"{AT}-03:00"], "UTC-03:00", "-03:00"),
        ({}, [f"{AT}+09:00"], "Asia/Tokyo", "+09:00"),
        ({}, ["2097-03-02T08:00Z", "--timezone", "Europe/Berlin"], "Europe/Berlin", "+01:00"),
    ],
)
def test_the_zone_is_always_shown_back(postroom, defined, options, shown, offset):
    postroom.configure(timezone="asia/tokyo")
    postroom.add_campaign(**defined)
    answer = schedule(postroom, "--at", *options)
    postroom.configure(timezone="Europe/Lisbon")
    listed, reported = postroom.run("campaign", "list"), postroom.run("report", "weekly")
    for output in (answer, listed.stdout, reported.stdout):
        assert f"{AT} {shown}" in output
    for facts in (postroom.report(), *postroom.json("campaign", "list")):
        assert facts["send_at"] == f"2097-03-02T09:00:00{offset}"
        assert facts["timezone"] == shown.split()[0]


@pytest.mark.parametrize(
    ("variable", "words"),
    [
        ("America/Chicago", f"{AT} America/Chicago (UTC-06:00)"),
        ("<+0330>-3:30", f"{AT} UTC+03:30"),
        ("AAA-7:10BBB,M3.5.0,M10.5.0", "time zone has no name"),
    ],
)
def test_with_no_zone_given_it_is_the_machines(postroom, variable, words):
    postroom.add_campaign()
    arguments = ("campaign", "schedule", "weekly", "--at", AT)
    command = postroom.start(*arguments, env=os.environ | {"TZ": variable})
    assert words in "".join(command.communicate())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--at", "2020-03-02 09:00 Berlin"], "Europe/Berlin (UTC+01:00) is in the past"),
        (["--at", "2097-03-31 02:30", "--timezone", "Berlin"], "does not exist"),
        (["--at", "2097-10-27 02:30", "--timezone", "Berlin"], "comes twice"),
        (["--at", f"{AT} Berlin", "--timezone", "Asia/Tokyo"], "Two time zones"),
        (["--timezone", "Europe/Berln"], 'Did you mean "Europe/Berlin"?'),
        (["--at", AT, "--expires", AT], "is not after the time of sending"),
        (["--expires", "2020-03-02 09:00"], "is already past"),
    ],
)
def test_a_wrong_time_changes_nothing(postroom, options, words):
    postroom.add_campaign()
    assert words in postroom.refusal("campaign", "schedule", "weekly", *options)
    assert postroom.report()["state"] == "draft"


def test_a_wrong_zone_in_a_file_is_refused_with_its_key(postroom):
    folder = postroom.write_campaign(timezone="CST")
    assert '"timezone": "CST" is ambiguous' in postroom.refusal("campaign", "add", folder)
    postroom.configure(timezone="Europe/Berln")
    assert 'Did you mean "Europe/Berlin"?' in postroom.refusal("campaign", "list")


def test_the_present_minute_is_not_the_past(postroom, relay):
    postroom.add_campaign()
    schedule(postroom, "--at", f"{datetime.now(UTC) - timedelta(seconds=30):%Y-%m-%d %H:%M:%S} UTC")
    postroom.run("mass-mailing")
    assert relay.recipients == readers(3)


def test_resuming_before_its_time_keeps_that_time(postroom, relay):
    postroom.add_campaign()
    schedule(postroom, "--at", f"{AT} Berlin")
    postroom.run("campaign", "pause", "weekly")
    assert f"{AT} Europe/Berlin" in postroom.run("campaign", "resume", "weekly").stdout
    postroom.run("mass-mailing")
    assert relay.mails == []


def test_a_campaign_that_is_less_than_a_day_late_is_sent(postroom, relay):
    postroom.add_campaign()
    schedule(postroom)
    postroom.move_clock(DAY - timedelta(minutes=1))
    postroom.run("mass-mailing")
    assert relay.recipients == readers(3)


@pytest.mark.parametrize("confirmation", ["resume", "schedule"])
def test_one_that_is_a_day_late_waits_for_a_person(postroom, relay, receiver, confirmation):
    postroom.configure(alerts={"ops_email": OPS, "webhook_url": receiver.url})
    postroom.add_campaign()
    schedule(postroom)
    postroom.move_clock(DAY)
    for _ in range(2):
        postroom.run("mass-mailing")
    assert relay.recipients == [OPS] and postroom.report()["state"] == "paused"
    for told in (
        relay.mails[0].body("plain"),
        receiver.bodies[0]["text"],
        postroom.run("report", "weekly").stdout,
        postroom.run("campaign", "list").stdout,
        postroom.run("status", status=1).stdout,
    ):
        assert "had not started 24 hours later" in told and "Resume it" in told

    postroom.run("campaign", confirmation, "weekly")
    postroom.move_clock(timedelta(hours=23))
    postroom.run("mass-mailing")
    assert relay.recipients == [OPS, *readers(3)] and postroom.json("status")["healthy"]


@pytest.mark.parametrize(("days_since_resume", "state"), [(0, "finished"), (1, "paused")])
def test_a_resume_is_a_confirmation_for_a_day(postroom, days_since_resume, state):
    postroom.add_campaign()
    schedule(postroom)
    postroom.run("campaign", "pause", "weekly")
    postroom.move_clock(3 * DAY)
    postroom.run("mass-mailing")
    postroom.run("campaign", "resume", "weekly")
    postroom.move_clock(days_since_resume * DAY)
    postroom.run("mass-mailing")
    assert postroom.report()["state"] == state


def test_a_campaign_that_has_started_is_never_overdue(postroom, relay):
    postroom.add_campaign()
    schedule(postroom)
    postroom.run("mass-mailing", "--send-per-cycle", 1)
    postroom.move_clock(3 * DAY)
    postroom.run("mass-mailing")
    assert relay.recipients == readers(3)


def test_another_time_is_in_the_same_zone(postroom):
    postroom.add_campaign()
    schedule(postroom, "--at", f"{AT} Asia/Tokyo")
    assert "10:00 Asia/Tokyo" in schedule(postroom, "--at", "2097-03-02 10:00")

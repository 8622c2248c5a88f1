import time
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.harness.driver import readers, wait_until

HOUR = timedelta(hours=1)
EVENING = "2097-03-02 23:00"


def hours_ahead(hours):
    return (datetime.now(UTC) + hours * HOUR).replace(microsecond=0)


def revise(postroom, **definition):
    return postroom.write_campaign(lists=["weekly"], **definition)


@pytest.fixture
def under_way(postroom, relay):
    """It expires in an hour, with one recipient failed, two waiting, three sent and four pending."""
    relay.answer("RCPT", "550 5.2.2 Mailbox full for good", times=1)
    relay.answer("RCPT", "450 Later", times=2)
    postroom.schedule_campaign(readers(10), expires=hours_ahead(1))
    postroom.run("mass-mailing", "--send-per-cycle", 6)
    assert postroom.totals() == {"failed": 1, "waiting": 2, "sent": 3, "pending": 4}


@pytest.mark.parametrize(
    "definition",
    [
        {"expires": EVENING},
        {"expires": datetime.fromisoformat(EVENING)},
        {"expires": datetime.fromisoformat("2097-03-02 22:00Z")},
        {"expires": "2 March 2097 5pm America/New_York"},
        {"expires": "2097-03-03 07:00", "timezone": "Asia/Tokyo"},
    ],
)
def test_an_expiry_is_a_string_or_a_toml_date_time(postroom, definition):
    postroom.import_people(readers(1))
    for _ in range(2):
        assert "revision 1" in postroom.add_campaign(**definition).stdout
    answer = postroom.run("campaign", "schedule", "weekly", "--timezone", "Europe/Berlin")
    for told in (answer, postroom.run("report", "weekly"), postroom.run("campaign", "list")):
        assert f"It expires at {EVENING} Europe/Berlin" in told.stdout


@pytest.mark.parametrize(
    ("expires", "words"),
    [(date(2097, 3, 2), "no time of day"), ("tomorrow 9:00", "Give the date"), (7, "not a time")],
)
def test_a_vague_expiry_is_refused(postroom, expires, words):
    assert words in postroom.refusal("campaign", "add", postroom.write_campaign(expires=expires))


def test_a_draft_whose_expiry_is_past_needs_another(postroom):
    postroom.import_people(readers(1))
    postroom.add_campaign(expires=hours_ahead(-1))
    assert "is already past" in postroom.refusal("campaign", "schedule", "weekly")
    postroom.run("campaign", "schedule", "weekly", "--expires", "never")
    assert postroom.report()["expires_at"] is None


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("command", [["mass-mailing"], ["retry-failed", "--now"]])
def test_pending_and_waiting_recipients_are_skipped(postroom, relay, under_way, command, paused):
    if paused:
        postroom.run("campaign", "pause", "weekly")
    postroom.move_clock(HOUR)
    assert "The next run skips" in postroom.run("report", "weekly").stdout
    assert "it expired at" in postroom.refusal("campaign", "resume", "weekly")
    assert "expired" in postroom.run(*command).stderr
    assert postroom.totals() == {"failed": 1, "sent": 3, "skipped": 6} and len(relay.mails) == 3
    assert postroom.report()["state"] == "expired" and postroom.queue("--status", "queued") == []
    assert "It expired at" in postroom.run("report", "weekly").stdout


def test_nothing_is_sent_again_after_it(postroom, relay, under_way):
    postroom.move_clock(HOUR)
    for entry in postroom.queue():
        assert "has expired" in postroom.refusal("queue", "retry", entry["id"])
    postroom.run("queue", "retry", "--campaign", "weekly")
    postroom.run("mass-mailing")
    assert len(relay.mails) == 3


def test_a_failure_that_was_put_back_too_late_stays_a_failure(postroom, relay, under_way):
    postroom.run("queue", "retry", "--campaign", "weekly", "--status", "failed")
    postroom.move_clock(HOUR)
    postroom.run("mass-mailing")
    assert postroom.totals() == {"failed": 1, "sent": 3, "skipped": 6}


@pytest.mark.parametrize("runs_after_hours", [[49], [25, 24]])
def test_one_that_never_started_skips_everyone(postroom, relay, receiver, runs_after_hours):
    postroom.configure(events={"url": receiver.url, "secret": "a secret of some length"})
    postroom.schedule_campaign(readers(5), expires=hours_ahead(48))
    for hours in runs_after_hours:
        postroom.move_clock(hours * HOUR)
        postroom.run("mass-mailing")
    assert postroom.totals() == {"skipped": 5} and relay.connections == 0
    assert [each["type"] for each in receiver.bodies] == ["campaign.expired", "campaign.finished"]
    assert postroom.json("status")["healthy"]
    for command in ("schedule", "resume", "pause", "cancel"):
        assert "it expired at" in postroom.refusal("campaign", command, "weekly")


def test_one_that_reached_everyone_in_time_stays_finished(postroom):
    postroom.send_campaign(readers(2), expires=hours_ahead(1))
    postroom.move_clock(HOUR)
    postroom.run("mass-mailing")
    assert postroom.report()["state"] == "finished"


def test_running_workers_stop_within_seconds(postroom, relay):
    relay.delay_seconds = 0.1
    relay.answer("RCPT", "450 Later", times=5)
    postroom.schedule_campaign(readers(5000))
    for _ in range(2):
        postroom.start_worker()
    wait_until(lambda: len(relay.mails) > 20)
    expires, expires_at = datetime.now(UTC) + timedelta(seconds=3), time.monotonic() + 3
    postroom.run("campaign", "add", revise(postroom, expires=expires))
    wait_until(lambda: postroom.totals().keys() == {"sent", "skipped"}, seconds=15)
    assert postroom.totals()["sent"] == len(relay.mails) and relay.duplicates == 0
    assert relay.mails[-1].at < expires_at + 5


@pytest.mark.parametrize(("hours", "sent"), [(3, 9), (None, 9), (0.25, 3)])
def test_a_revision_moves_the_expiry_or_takes_it_away(postroom, relay, under_way, hours, sent):
    definition = {"expires": hours_ahead(hours)} if hours else {}
    postroom.run("campaign", "add", revise(postroom, **definition))
    postroom.move_clock(2 * HOUR if sent == 9 else HOUR / 2)
    postroom.run("mass-mailing")
    assert len(relay.mails) == sent


def test_a_revision_cannot_expire_it_by_a_slip_or_bring_it_back(postroom, under_way):
    folder = revise(postroom, expires=hours_ahead(-1))
    assert "is already past" in postroom.refusal("campaign", "add", folder)
    postroom.move_clock(HOUR)
    postroom.run("mass-mailing")
    folder = revise(postroom, expires=hours_ahead(5))
    assert "cannot get another expiry" in postroom.refusal("campaign", "add", folder)


def test_an_expiry_chosen_at_scheduling_lasts_until_the_file_names_another(postroom):
    postroom.configure(timezone="UTC")
    postroom.schedule_campaign(readers(1), expires="2091-01-01 00:00")
    postroom.run("campaign", "schedule", "weekly", "--expires", "2092-01-01 00:00")
    postroom.run("campaign", "add", revise(postroom, expires="2091-01-01 00:00", subject="Better"))
    postroom.run("campaign", "schedule", "weekly", "--at", "2090-01-01 00:00")
    assert postroom.report()["expires_at"].startswith("2092")
    postroom.run("campaign", "add", revise(postroom, expires="2093-01-01 00:00"))
    assert postroom.report()["expires_at"].startswith("2093")

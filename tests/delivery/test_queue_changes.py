"""The count by which a page knows that the queue has changed."""

import pytest

from delivery.queue.entries import count_changes
from postroom.home import Home
from tests.harness.driver import readers, wait_until

ACKNOWLEDGE = "UPDATE queue_entry SET acknowledged = true WHERE id = %s"


@pytest.fixture(autouse=True)
def three_failures(postroom, relay):
    relay.answer("RCPT", "552 5.2.2 Mailbox full")
    postroom.send_campaign(readers(3))


def test_every_kind_of_change_counts_and_an_idle_run_does_not(postroom, db):
    counts = [0, count_changes(db)]
    for command in ("queue ack", "queue retry 1", "mass-mailing", "queue delete 2 --yes"):
        postroom.run(*command.split())
        counts.append(count_changes(db))
    postroom.run("mass-mailing")
    assert count_changes(db) == counts[-1]
    postroom.run("campaign", "delete", "weekly", "--yes")
    counts.append(count_changes(db))
    assert counts == sorted(set(counts))


def test_writers_do_not_wait_for_each_other_and_a_late_commit_is_seen(postroom, db):
    before = count_changes(db)
    db.execute("SET lock_timeout = '5s'")
    with Home(postroom.home).connect() as slow, slow.transaction():
        slow.execute(ACKNOWLEDGE, [1])
        db.execute(ACKNOWLEDGE, [2])
        assert count_changes(db) == before + 1
    assert count_changes(db) == before + 2


def test_sessions_that_have_ended_leave_their_count_and_no_row(postroom, db):
    before = count_changes(db)
    others = """
        SELECT count(*) FROM pg_stat_activity
        WHERE pid IN (SELECT session FROM queue_change)
    """
    for _ in range(3):
        wait_until(lambda: not postroom.value(others))
        with Home(postroom.home).connect() as session:
            session.execute(ACKNOWLEDGE, [1])
    assert count_changes(db) == before + 3
    assert postroom.value("SELECT count(*) FROM queue_change") == 1

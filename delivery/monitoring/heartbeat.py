"""Signs of life from senders."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from recipients.database import Database, execute, fetch_one, fetch_value

EVERY_SECONDS = 2
SILENT_FOR_TOO_LONG = timedelta(minutes=15)
_FRESH_SECONDS = 15


@dataclass(frozen=True)
class Silence:
    since: datetime | None
    """None if no sender has ever run."""


def beat(db: Database, sender: int, *, is_worker: bool) -> None:
    execute(
        db,
        """
        WITH gone AS (
            DELETE FROM heartbeat WHERE sender IN (
                SELECT sender FROM heartbeat
                WHERE sender <> %(sender)s AND seen_at < now() - interval '1 minute'
                FOR UPDATE SKIP LOCKED
            )
        )
        INSERT INTO heartbeat (sender, is_worker) VALUES (%(sender)s, %(is_worker)s)
        ON CONFLICT (sender) DO UPDATE SET seen_at = now()
        """,
        sender=sender,
        is_worker=is_worker,
    )


def fresh_workers(db: Database) -> int:
    """Those whose session is there and whose loop is turning."""
    query = """
        SELECT count(*) FROM heartbeat JOIN live_sender ON number = sender
        WHERE is_worker AND seen_at > now() - %(seconds)s * interval '1 second'
    """
    return int(fetch_value(db, query, seconds=_FRESH_SECONDS))


def long_silence(db: Database) -> Silence | None:
    """None if a sender has run lately."""
    query = """
        SELECT max(seen_at) AS since FROM heartbeat
        HAVING (max(seen_at) >= now() - %(limit)s) IS NOT TRUE
    """
    return fetch_one(db, Silence, query, limit=SILENT_FOR_TOO_LONG)


def last_seen(db: Database) -> datetime | None:
    seen_at: datetime | None = fetch_value(db, "SELECT max(seen_at) FROM heartbeat")
    return seen_at

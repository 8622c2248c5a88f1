"""Writes what came of attempts to the queue and the failure log.

The caller sets the ledger's marks in the same transaction.
"""

from collections.abc import Sequence
from typing import TypedDict

from psycopg.types.json import Jsonb

from recipients.database import Database, execute


class FailedAttempt(TypedDict):
    id: int | None
    """None for a first attempt, which makes the entry."""
    campaign_id: int
    recipient_id: int
    batch_id: int
    position: int
    email: str
    provider: str
    attempts: int
    counted_attempts: int
    unconfirmed: bool
    wait_seconds: float | None
    """None if it has failed for good."""
    smtp_code: int | None
    enhanced_code: str | None
    reason: str
    error: str


def record_failed(db: Database, attempts: Sequence[FailedAttempt]) -> None:
    execute(
        db,
        """
        WITH attempt AS (
            SELECT * FROM jsonb_to_recordset(%(attempts)s) AS attempt (
                id bigint, campaign_id integer, recipient_id integer, batch_id bigint,
                position integer, email text, provider text, attempts integer,
                counted_attempts integer, unconfirmed boolean, wait_seconds float,
                smtp_code integer, enhanced_code text, reason text, error text
            )
            -- The campaign may have been deleted while its mail was under way.
            WHERE EXISTS (SELECT FROM campaign WHERE id = attempt.campaign_id FOR KEY SHARE)
        ), logged AS (
            INSERT INTO failure (
                campaign_id, recipient_id, email, smtp_code, enhanced_code, reason, error
            )
            SELECT campaign_id, recipient_id, email, smtp_code, enhanced_code, reason, error
            FROM attempt WHERE wait_seconds IS NULL
            ON CONFLICT (campaign_id, recipient_id) DO UPDATE
            SET (email, smtp_code, enhanced_code, reason, error, failed_at) = (
                excluded.email, excluded.smtp_code, excluded.enhanced_code, excluded.reason,
                excluded.error, now()
            )
        )
        INSERT INTO queue_entry (
            id, campaign_id, recipient_id, batch_id, position, email, provider, attempts,
            counted_attempts, unconfirmed, smtp_code, enhanced_code, reason, error,
            status, next_attempt_at, finished_at
        ) OVERRIDING SYSTEM VALUE
        SELECT coalesce(id, nextval('queue_entry_id_seq')), campaign_id, recipient_id, batch_id,
               position, email, provider, attempts, counted_attempts, unconfirmed, smtp_code,
               enhanced_code, reason, error,
               CASE WHEN wait_seconds IS NULL THEN 'failed' ELSE 'queued' END,
               now() + wait_seconds * interval '1 second',
               CASE WHEN wait_seconds IS NULL THEN now() END
        FROM attempt
        ON CONFLICT (id) DO UPDATE SET (
            attempts, counted_attempts, unconfirmed, smtp_code, enhanced_code, reason, error,
            status, next_attempt_at, finished_at, claimed_by
        ) = (
            excluded.attempts, excluded.counted_attempts, excluded.unconfirmed, excluded.smtp_code,
            excluded.enhanced_code, excluded.reason, excluded.error, excluded.status,
            excluded.next_attempt_at, excluded.finished_at, NULL
        )
        """,
        attempts=Jsonb(attempts),
    )


def record_sent(db: Database, ids: Sequence[int]) -> None:
    execute(
        db,
        """
        WITH sent AS (
            UPDATE queue_entry
            SET status = 'sent', attempts = attempts + 1, finished_at = now(),
                next_attempt_at = NULL, claimed_by = NULL
            WHERE id = ANY (%(ids)s::bigint[])
            RETURNING campaign_id, recipient_id
        )
        DELETE FROM failure WHERE (campaign_id, recipient_id) IN (TABLE sent)
        """,
        ids=list(ids),
    )


def record_skipped(db: Database, ids: Sequence[int]) -> None:
    execute(db, "DELETE FROM queue_entry WHERE id = ANY (%(ids)s::bigint[])", ids=list(ids))

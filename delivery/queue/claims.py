"""A sender's side of the queue: what is due, claiming it, and letting it go."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from delivery.faults.verdicts import History
from recipients.database import Database, execute, fetch_all


@dataclass(frozen=True)
class WaitingWork:
    campaign_id: int
    provider: str
    due: bool


@dataclass(slots=True)
class ClaimedEntry:
    id: int
    recipient_id: int
    batch_id: int
    position: int
    reason: str | None
    attempts: int
    counted_attempts: int
    unconfirmed: bool
    queued_for: timedelta

    @property
    def history(self) -> History:
        return History(self.attempts, self.counted_attempts, self.unconfirmed, self.queued_for)


def waiting_work(db: Database) -> list[WaitingWork]:
    """Each campaign and provider with entries queued. One index probe each, however many entries."""
    return fetch_all(
        db,
        WaitingWork,
        """
        WITH RECURSIVE earliest AS (
            (SELECT campaign_id, provider, next_attempt_at FROM queue_entry
             WHERE status = 'queued' ORDER BY 1, 2, 3 LIMIT 1)
            UNION ALL
            SELECT next.* FROM earliest, LATERAL (
                SELECT campaign_id, provider, next_attempt_at FROM queue_entry
                WHERE status = 'queued'
                  AND (campaign_id, provider) > (earliest.campaign_id, earliest.provider)
                ORDER BY 1, 2, 3 LIMIT 1
            ) AS next
        )
        SELECT campaign_id, provider, next_attempt_at <= now() AS due FROM earliest
        """,
    )


def claim_due(
    db: Database, sender: int, campaign_id: int, provider: str, limit: int
) -> list[ClaimedEntry]:
    """Racing senders get different entries."""
    return fetch_all(
        db,
        ClaimedEntry,
        """
        UPDATE queue_entry SET status = 'sending', claimed_by = %(sender)s
        WHERE id = ANY (ARRAY(
            SELECT id FROM queue_entry
            WHERE status = 'queued' AND campaign_id = %(campaign)s AND provider = %(provider)s
              AND next_attempt_at <= now()
            ORDER BY next_attempt_at LIMIT %(limit)s
            FOR UPDATE SKIP LOCKED
        ))
        RETURNING id, recipient_id, batch_id, position, reason, attempts, counted_attempts,
                  unconfirmed, now() - queued_at AS queued_for
        """,
        sender=sender,
        campaign=campaign_id,
        provider=provider,
        limit=limit,
    )


def release_entries(db: Database, ids: Sequence[int]) -> None:
    """Puts claimed entries back untried."""
    query = """
        UPDATE queue_entry SET status = 'queued', claimed_by = NULL
        WHERE id = ANY (%(ids)s::bigint[])
    """
    execute(db, query, ids=list(ids))


def free_claims_of(db: Database, senders: list[int]) -> None:
    query = """
        UPDATE queue_entry SET status = 'queued', claimed_by = NULL
        WHERE status = 'sending' AND claimed_by = ANY (%(senders)s)
    """
    execute(db, query, senders=senders)


def make_all_due(db: Database) -> None:
    query = """
        UPDATE queue_entry SET next_attempt_at = now()
        WHERE status = 'queued' AND next_attempt_at > now()
    """
    execute(db, query)


def skip_waiting(db: Database, campaign_id: int) -> None:
    execute(
        db,
        """
        WITH dropped AS (
            DELETE FROM queue_entry WHERE campaign_id = %(id)s AND status = 'queued'
            RETURNING batch_id, position
        )
        SELECT mark(array_agg(batch_id), array_agg(position), array_agg(-3)) FROM dropped
        """,
        id=campaign_id,
    )

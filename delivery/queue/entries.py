"""The queue as a person sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from recipients.database import Database, stream


@dataclass(frozen=True)
class Entry:
    id: int
    campaign: str
    email: str
    status: str
    attempts: int
    next_attempt_at: datetime | None
    smtp_code: int | None
    enhanced_code: str | None
    reason: str | None
    error: str | None


def list_entries(db: Database) -> Iterator[Entry]:
    return stream(
        db,
        Entry,
        """
        SELECT entry.id, campaign.name AS campaign, email, status, attempts, next_attempt_at,
               smtp_code, enhanced_code, reason, error
        FROM queue_entry AS entry JOIN campaign ON campaign.id = campaign_id
        ORDER BY entry.id
        """,
    )

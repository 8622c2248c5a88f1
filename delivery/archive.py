"""The public archive: campaigns that ask for it, once they have been sent."""

from dataclasses import dataclass
from datetime import datetime

from recipients.database import Database, fetch_all, fetch_one


@dataclass(frozen=True)
class Archived:
    campaign_id: int
    revision: int
    sent_at: datetime
    revised_at: datetime


_SELECT = """
    SELECT id AS campaign_id, revision, started_at AS sent_at,
           greatest(started_at, revision.created_at) AS revised_at
    FROM campaign JOIN revision ON (campaign_id, number) = (id, revision)
    WHERE in_archive AND state IN ('sending', 'expired')
      AND NOT EXISTS (SELECT FROM open_batch WHERE campaign_id = campaign.id)
      AND EXISTS (SELECT FROM batch WHERE campaign_id = campaign.id AND 0 < ANY (marks) OFFSET 0)
"""


def archived_campaigns(db: Database, limit: int, skip: int = 0) -> list[Archived]:
    """The newest first."""
    query = f"{_SELECT} ORDER BY started_at DESC, id DESC LIMIT %(limit)s OFFSET %(skip)s"
    return fetch_all(db, Archived, query, limit=limit, skip=skip)


def find_archived(db: Database, campaign_id: int) -> Archived | None:
    return fetch_one(db, Archived, f"{_SELECT} AND id = %(id)s", id=campaign_id)

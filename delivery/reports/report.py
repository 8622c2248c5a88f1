"""What became of a campaign. All figures of one report are from the same moment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from campaigns.store import find_campaign
from delivery.control import Hold, holds
from delivery.reports.standings import Standing, standing_of
from recipients.database import Database, fetch_all, stream


@dataclass(frozen=True)
class FailureGroup:
    smtp_code: int | None
    enhanced_code: str | None
    reason: str
    recipients: int


@dataclass(frozen=True)
class Failure:
    email: str
    smtp_code: int | None
    enhanced_code: str | None
    reason: str
    error: str
    failed_at: datetime


@dataclass(frozen=True)
class BounceGroup:
    kind: str
    smtp_code: int | None
    enhanced_code: str | None
    reason: str | None
    recipients: int


@dataclass(frozen=True)
class Returned:
    """A mail that was sent, and then came back or was complained of."""

    email: str
    kind: str
    smtp_code: int | None
    enhanced_code: str | None
    reason: str | None
    error: str
    received_at: datetime


@dataclass(frozen=True)
class Report:
    standing: Standing
    holds: list[Hold]
    failure_groups: list[FailureGroup]
    failures: Iterator[Failure]
    bounce_groups: list[BounceGroup]
    bounces: Iterator[Returned]

    @property
    def complained(self) -> int:
        return sum(each.recipients for each in self.bounce_groups if each.kind == "complaint")

    @property
    def returned(self) -> int:
        return sum(each.recipients for each in self.bounce_groups) - self.complained


@contextmanager
def open_report(db: Database, name: str) -> Iterator[Report]:
    """Its failures and then its bounces can be read for as long as it is open."""
    with db.transaction():
        db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        campaign = find_campaign(db, name)
        yield Report(
            standing_of(db, campaign),
            [hold for hold in holds(db) if hold.campaign_id == campaign.id],
            fetch_all(db, FailureGroup, _FAILURE_GROUPS, id=campaign.id),
            stream(db, Failure, _FAILURES, id=campaign.id),
            fetch_all(db, BounceGroup, _BOUNCE_GROUPS, id=campaign.id),
            stream(db, Returned, _BOUNCES, id=campaign.id),
        )


_FAILURE_GROUPS = """
    SELECT smtp_code, enhanced_code, reason, count(*) AS recipients
    FROM failure WHERE campaign_id = %(id)s AND NOT retrying
    GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3
"""

_FAILURES = """
    SELECT email, smtp_code, enhanced_code, reason, error, failed_at
    FROM failure WHERE campaign_id = %(id)s AND NOT retrying ORDER BY recipient_id
"""

# A mail that came back both soft and hard counts once, as hard.
_BOUNCES = """
    SELECT DISTINCT ON (recipient_id, kind = 'complaint')
           email, kind, smtp_code, enhanced_code, reason, error, received_at
    FROM bounce WHERE campaign_id = %(id)s AND kind IN ('hard', 'soft', 'complaint')
    ORDER BY recipient_id, kind = 'complaint', kind
"""

_BOUNCE_GROUPS = f"""
    SELECT kind, smtp_code, enhanced_code, reason, count(*) AS recipients
    FROM ({_BOUNCES}) AS returned GROUP BY 1, 2, 3, 4 ORDER BY 5 DESC, 1, 2, 3, 4
"""

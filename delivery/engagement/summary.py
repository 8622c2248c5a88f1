"""A campaign's opens and clicks, from totals that are kept as the events are written.

Automatic ones are in no figure but their own. In SQL, the view `engaged` has a row for each person
who opened, and for each who clicked: `campaign_id`, `kind`, `recipient_id` and `first_at`.
"""

from dataclasses import dataclass
from datetime import datetime

from recipients.database import Database, fetch_all, fetch_tuples


@dataclass(frozen=True)
class EngagementTotals:
    opened: int
    """People, as is `clicked`."""
    clicked: int
    opens: int
    clicks: int
    automatic_opens: int
    automatic_clicks: int


@dataclass(frozen=True)
class LinkRow:
    address: str
    """As in the template, with its placeholders."""
    clicks: int
    people: int
    automatic: int


@dataclass(frozen=True)
class Activity:
    at: datetime
    """The start of five minutes."""
    opens: int
    clicks: int
    automatic_opens: int
    automatic_clicks: int


def engagement_totals_of(db: Database, campaign_ids: list[int]) -> dict[int, EngagementTotals]:
    query = f"""
        SELECT campaign_id, coalesce(sum(people) FILTER (WHERE kind = 'opened'), 0) AS opened,
               coalesce(sum(people) FILTER (WHERE kind = 'clicked'), 0) AS clicked, {_EVENTS}
        FROM unnest(%(ids)s::integer[]) AS campaign_id LEFT JOIN engagement_total USING (campaign_id)
        GROUP BY campaign_id
    """
    rows = fetch_tuples(db, query, ids=list(set(campaign_ids)))
    return {campaign_id: EngagementTotals(*figures) for campaign_id, *figures in rows}


def link_rows(db: Database, campaign_id: int) -> list[LinkRow]:
    """Every link that was sent, the most clicked first, and otherwise in the mail's order."""
    query = """
        SELECT address, clicks, people, automatic FROM link WHERE campaign_id = %(id)s
        ORDER BY clicks DESC, position
    """
    return fetch_all(db, LinkRow, query, id=campaign_id)


def activity(db: Database, campaign_id: int) -> list[Activity]:
    """In order of time, without the stretches in which nothing happened."""
    query = f"SELECT at, {_EVENTS} FROM activity WHERE campaign_id = %(id)s GROUP BY at ORDER BY at"
    return fetch_all(db, Activity, query, id=campaign_id)


_EVENTS = """
    coalesce(sum(events) FILTER (WHERE kind = 'opened'), 0) AS opens,
    coalesce(sum(events) FILTER (WHERE kind = 'clicked'), 0) AS clicks,
    coalesce(sum(automatic) FILTER (WHERE kind = 'opened'), 0) AS automatic_opens,
    coalesce(sum(automatic) FILTER (WHERE kind = 'clicked'), 0) AS automatic_clicks
"""

"""A campaign over time. Sending takes minutes and responses take weeks, so each has its own scale."""

from dataclasses import dataclass

from delivery.engagement.summary import activity
from delivery.reports.outcomes import WHO, Outcome
from delivery.reports.results import Result
from delivery.reports.timelines import (
    DAY,
    HOUR,
    MINUTE,
    Counts,
    Timeline,
    count_by_second,
    second_of,
    timeline,
)
from recipients.database import Database

_FIRST_DAYS = 2 * DAY
_ACTIVITY_STEP = 5 * MINUTE
_SENDING = (Outcome.WAITING, Outcome.FAILED)
_RESPONSES = (Outcome.RETURNED, Outcome.UNSUBSCRIBED, Outcome.COMPLAINED)

# A campaign's batches are made together. All else is done once for each distinct mark.
_SENT = f"""
    SELECT (SELECT {second_of("created_at")} FROM batch WHERE campaign_id = %(id)s LIMIT 1) + mark - 1,
           count
    FROM (
        SELECT mark, count(*)
        FROM (SELECT unnest(marks) AS mark FROM batch WHERE campaign_id = %(id)s) AS place
        GROUP BY mark OFFSET 0
    ) AS counted
    WHERE mark > 0
"""


@dataclass(frozen=True)
class History:
    sending: Timeline
    """`sent`, `waiting` (since then) and `failed`."""
    responses: Timeline
    """`returned`, `unsubscribed` and `complained`, and opens and clicks where tracked."""
    first_days: Timeline | None
    """The first two days of `responses`, where those have gone on for so long as to blur them."""


def history_of(db: Database, result: Result) -> History:
    campaign, totals = result.standing.campaign, result.standing.totals

    def counts(outcome: Outcome) -> Counts:
        if not result.count(outcome):
            return {}
        query = f"SELECT second, count(*) FROM ({WHO[outcome]}) AS who GROUP BY second"
        return count_by_second(db, query, id=campaign.id)

    sending = {"sent": count_by_second(db, _SENT, id=campaign.id) if totals.sent else {}}
    sending |= {each.value: counts(each) for each in _SENDING}
    responses = {each.value: counts(each) for each in _RESPONSES}
    events = activity(db, campaign.id)
    for name in filter(vars(result).get, ("opens", "clicks")):
        for key in (name, f"automatic_{name}"):
            responses[key] = {int(each.at.timestamp()): vars(each)[key] for each in events}

    start = int(campaign.started_at.timestamp()) if campaign.started_at else None
    whole = timeline(responses, campaign.zone, start, _ACTIVITY_STEP)
    first_days = None
    if start and whole.step_seconds > 2 * HOUR:
        early = {
            name: {second: n for second, n in each.items() if second < start + _FIRST_DAYS}
            for name, each in responses.items()
        }
        first_days = timeline(early, campaign.zone, start, HOUR)
    return History(timeline(sending, campaign.zone, start), whole, first_days)

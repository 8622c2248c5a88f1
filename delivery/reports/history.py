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
_LOSSES = (Outcome.RETURNED, Outcome.UNSUBSCRIBED, Outcome.COMPLAINED)
_SENT = f"SELECT {second_of('at')}, sent FROM sent_over_time WHERE campaign_id = %(id)s"


@dataclass(frozen=True)
class History:
    sending: Timeline
    """`sent`, `waiting` (since then) and `failed`."""
    responses: Timeline
    """`returned`, `unsubscribed` and `complained`, and opens and clicks where tracked."""
    first_days: Timeline | None
    """The first two days of `responses`, where those have gone on for so long as to blur them."""


def history_of(db: Database, result: Result, *, results: bool, losses: bool) -> History:
    """`results` are the sending, opens and clicks, and `losses` the other responses."""
    campaign, totals = result.standing.campaign, result.standing.totals

    def counts(outcome: Outcome) -> Counts:
        if not result.count(outcome):
            return {}
        query = f"SELECT second, count(*) FROM ({WHO[outcome]}) AS who GROUP BY second"
        return count_by_second(db, query, id=campaign.id)

    sending: dict[str, Counts] = {}
    responses = {each.value: counts(each) for each in _LOSSES if losses}
    if results:
        sending["sent"] = count_by_second(db, _SENT, id=campaign.id) if totals.sent else {}
        sending |= {each.value: counts(each) for each in _SENDING}
        events = {int(each.at.timestamp()): vars(each) for each in activity(db, campaign.id)}
        for name in filter(vars(result).get, ("opens", "clicks")):
            for key in (name, f"automatic_{name}"):
                responses[key] = {second: each[key] for second, each in events.items() if each[key]}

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

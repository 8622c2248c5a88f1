"""Moves a campaign between its states. Every legal move by a person is in one table."""

from datetime import datetime
from enum import StrEnum

from campaigns.store import Campaign, State, find_campaign
from recipients.database import Database, execute, wake_workers
from recipients.errors import InputError


class Move(StrEnum):
    SCHEDULE = "scheduled"
    PAUSE = "paused"
    RESUME = "resumed"
    CANCEL = "cancelled"


_ALLOWED_FROM = {
    Move.SCHEDULE: {State.DRAFT, State.SCHEDULED},
    Move.PAUSE: {State.SCHEDULED, State.SENDING, State.PAUSED},
    Move.RESUME: {State.SCHEDULED, State.SENDING, State.PAUSED},
    Move.CANCEL: set(State),
}


def move(db: Database, name: str, to_be: Move, send_at: datetime | None = None) -> Campaign:
    with db.transaction():
        campaign = find_campaign(db, name, lock=True)
        # Until it starts, a paused campaign may be given another time.
        replanned = to_be is Move.SCHEDULE and campaign.state == State.PAUSED
        if campaign.state not in _ALLOWED_FROM[to_be] and (campaign.started_at or not replanned):
            raise InputError(f'"{name}" cannot be {to_be}: {_describe(campaign)}.')
        going_on = State.SENDING if campaign.started_at else State.SCHEDULED
        execute(
            db,
            """
            UPDATE campaign SET state = %(state)s, pause_reason = NULL, send_at = CASE
                WHEN %(scheduling)s THEN coalesce(%(send_at)s, now()) ELSE send_at END
            WHERE id = %(id)s
            """,
            id=campaign.id,
            state={Move.PAUSE: State.PAUSED, Move.CANCEL: State.CANCELLED}.get(to_be, going_on),
            scheduling=to_be is Move.SCHEDULE,
            send_at=send_at,
        )
        wake_workers(db)
        return find_campaign(db, name)


def pause_itself(db: Database, campaign_id: int, reason: str) -> bool:
    """False if it had stopped already, so that only one of several senders reports the pause."""
    query = """
        UPDATE campaign SET state = 'paused', pause_reason = %(reason)s
        WHERE id = %(id)s AND state IN ('scheduled', 'sending')
    """
    return execute(db, query, id=campaign_id, reason=reason) > 0


def _describe(campaign: Campaign) -> str:
    if campaign.state == State.CANCELLED:
        return "it was cancelled"
    return "it has already started" if campaign.started_at else "it is a draft"

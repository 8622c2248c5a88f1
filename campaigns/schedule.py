"""Moves a campaign between its states. Every legal move by a person is in one table."""

from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum

from campaigns.definition import Definition
from campaigns.store import Campaign, State, find_campaign
from campaigns.timing import Timing, Wish, check_expiry, defined_expiry, plan_timing
from recipients.database import Database, execute, fetch_value, wake_workers
from recipients.errors import InputError


class Move(StrEnum):
    SCHEDULE = "scheduled"
    PAUSE = "paused"
    RESUME = "resumed"
    CANCEL = "cancelled"


_ALLOWED_FROM = {
    Move.SCHEDULE: {State.DRAFT, State.SCHEDULED, State.PAUSED},  # Until it has started.
    Move.PAUSE: {State.SCHEDULED, State.SENDING, State.PAUSED},
    Move.RESUME: {State.SCHEDULED, State.SENDING, State.PAUSED},
    Move.CANCEL: set(State) - {State.EXPIRED},
}


def plan_schedule(db: Database, campaign: Campaign, wish: Wish, usual_zone: str | None) -> Timing:
    """What `schedule_campaign` would do, or its refusal. Changes nothing."""
    _require_allowed(campaign, Move.SCHEDULE)
    return plan_timing(campaign, wish, usual_zone, _now(db))


def schedule_campaign(db: Database, name: str, wish: Wish, usual_zone: str | None) -> Campaign:
    """`usual_zone` is the `timezone` setting."""
    with db.transaction():
        campaign = find_campaign(db, name, lock=True)
        timing = plan_schedule(db, campaign, wish, usual_zone)
        execute(
            db,
            """
            UPDATE campaign SET state = 'scheduled', pause_reason = NULL, send_at = %(send_at)s,
                timezone = %(zone)s, expires_at = %(expires_at)s, expiry_is_chosen = %(chosen)s
            WHERE id = %(id)s
            """,
            id=campaign.id,
            send_at=timing.send_at,
            zone=str(timing.zone),
            expires_at=timing.expires_at,
            chosen=timing.expiry_is_chosen,
        )
        wake_workers(db)
        return find_campaign(db, name)


def move(db: Database, name: str, to_be: Move) -> Campaign:
    """Pauses, resumes or cancels it."""
    with db.transaction():
        campaign = find_campaign(db, name, lock=True)
        _require_allowed(campaign, to_be)
        going_on = State.SENDING if campaign.started_at else State.SCHEDULED
        states = {Move.PAUSE: State.PAUSED, Move.RESUME: going_on, Move.CANCEL: State.CANCELLED}
        query = "UPDATE campaign SET state = %(state)s, pause_reason = NULL WHERE id = %(id)s"
        execute(db, query, id=campaign.id, state=states[to_be])
        wake_workers(db)
        return find_campaign(db, name)


def follow_revision(db: Database, campaign: Campaign, definition: Definition) -> None:
    """Takes over a new revision's `expires` and `timezone`, in the transaction that saves it.

    The caller has locked `campaign`. A changed `expires` replaces one that was chosen at scheduling.
    The time of sending never moves.
    """
    revised = replace(
        campaign,
        defined_expires=definition.expires,
        defined_timezone=definition.timezone,
        expiry_is_chosen=campaign.expiry_is_chosen
        and definition.expires == campaign.defined_expires,
    )
    if revised == campaign:
        return
    expires_at = campaign.expires_at
    if campaign.send_at and campaign.state != State.CANCELLED and not revised.expiry_is_chosen:
        now = _now(db)
        expires_at = defined_expiry(revised, campaign.zone, now)
        if expires_at != campaign.expires_at:
            if campaign.state == State.EXPIRED:
                raise InputError(
                    f'"{campaign.name}" cannot get another expiry: {_describe(campaign)}, and those '
                    "who were skipped stay so. Make a new campaign of it."
                )
            check_expiry(expires_at, campaign.send_at, campaign.zone, now)
    execute(
        db,
        """
        UPDATE campaign SET defined_expires = %(expires)s, defined_timezone = %(timezone)s,
            expires_at = %(expires_at)s, expiry_is_chosen = %(chosen)s
        WHERE id = %(id)s
        """,
        id=campaign.id,
        expires=revised.defined_expires,
        timezone=revised.defined_timezone,
        expires_at=expires_at,
        chosen=revised.expiry_is_chosen,
    )


def pause_itself(db: Database, campaign_id: int, reason: str) -> bool:
    """False if it had stopped already, so that only one of several senders reports the pause."""
    query = """
        UPDATE campaign SET state = 'paused', pause_reason = %(reason)s
        WHERE id = %(id)s AND state IN ('scheduled', 'sending')
    """
    return execute(db, query, id=campaign_id, reason=reason) > 0


def _require_allowed(campaign: Campaign, to_be: Move) -> None:
    if (
        campaign.state not in _ALLOWED_FROM[to_be]
        or (to_be is Move.SCHEDULE and campaign.started_at)
        or (to_be is Move.RESUME and campaign.is_past_expiry)
    ):
        raise InputError(f'"{campaign.name}" cannot be {to_be}: {_describe(campaign)}.')


def _describe(campaign: Campaign) -> str:
    if campaign.state == State.CANCELLED:
        return "it was cancelled"
    if campaign.expires_at and campaign.is_past_expiry:
        return f"it expired at {campaign.show(campaign.expires_at)}"
    return "it has already started" if campaign.started_at else "it is a draft"


def _now(db: Database) -> datetime:
    """By the database's clock, which is the one that senders go by."""
    now: datetime = fetch_value(db, "SELECT now()")
    return now.astimezone(UTC)  # Two times in one zone would be compared by their wall clocks.

"""Stores when a campaign leaves and expires: at scheduling, and when a revision changes that."""

from dataclasses import replace

from campaigns.definition import Definition
from campaigns.schedule import Move, describe, require_allowed
from campaigns.store import Campaign, State, find_campaign
from campaigns.timing import Timing, Wish, check_expiry, defined_expiry, plan_timing
from recipients.database import Database, current_time, execute, wake_workers
from recipients.errors import InputError


def plan_schedule(db: Database, campaign: Campaign, wish: Wish, usual_zone: str | None) -> Timing:
    """What `schedule_campaign` would do, or its refusal. Changes nothing."""
    require_allowed(campaign, Move.SCHEDULE)
    return plan_timing(campaign, wish, usual_zone, current_time(db))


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
        now = current_time(db)
        expires_at = defined_expiry(revised, campaign.zone, now)
        if expires_at != campaign.expires_at:
            if campaign.state == State.EXPIRED:
                raise InputError(
                    f'"{campaign.name}" cannot get another expiry: {describe(campaign)}, and those '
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

"""Keeps stale mail from leaving: ends the campaigns that have expired, and holds those long overdue.

A sender does this before it starts or claims anything, and then once a second.
"""

import logging
from contextlib import suppress

from campaigns.store import Campaign, campaigns_by_id
from delivery import control, starting
from delivery.pacing.reputation import stop_campaign
from delivery.providers import OTHER
from delivery.settings import DeliverySettings
from recipients.audience import reading_everyone
from recipients.database import Database, execute, fetch_column
from recipients.errors import InputError
from recipients.events import emit

log = logging.getLogger(__name__)

# One that reached everybody in time has not expired: it is finished.
_EXPIRED = """
    state IN ('scheduled', 'sending', 'paused') AND NOT finish_announced AND expires_at <= now() AND (
        started_at IS NULL
        OR EXISTS (SELECT FROM open_batch WHERE campaign_id = campaign.id)
        OR EXISTS (
            SELECT FROM queue_entry WHERE campaign_id = campaign.id AND status IN ('queued', 'sending')
        )
    )
"""
_STALE = f"SELECT id FROM campaign WHERE ({_EXPIRED} OR {starting.OVERDUE})"


def enforce_deadlines(db: Database, settings: DeliverySettings) -> None:
    for campaign_id in fetch_column(db, _STALE):
        with reading_everyone(db):
            # Asked again under the lock: another sender or a person may have been quicker.
            locked = fetch_column(db, f"{_STALE} AND id = %(id)s FOR NO KEY UPDATE", id=campaign_id)
            for campaign in campaigns_by_id(db, locked):
                (_expire if campaign.is_past_expiry else _hold)(db, settings, campaign)


def _expire(db: Database, settings: DeliverySettings, campaign: Campaign) -> None:
    """Senders then skip whoever is left, as they do for a cancelled campaign."""
    query = """
        UPDATE campaign SET state = 'expired', pause_reason = NULL,
            started_at = coalesce(started_at, now())
        WHERE id = %(id)s
    """
    execute(db, query, id=campaign.id)
    if not campaign.started_at:
        # So that the report says how many it has missed, unless its segment makes no sense any more.
        with suppress(InputError), db.transaction():
            starting.freeze(db, campaign, settings.provider_of_domain)
    control.lift_holds(db, campaign.id)
    emit(db, "campaign.expired", campaign=campaign.name)
    assert campaign.expires_at
    when = campaign.show(campaign.expires_at)
    log.warning('"%s" expired at %s. Whoever was not mailed is skipped.', campaign.name, when)


def _hold(db: Database, settings: DeliverySettings, campaign: Campaign) -> None:
    assert campaign.send_at
    reason = (
        f"It was due at {campaign.show(campaign.send_at)} and had not started "
        f"{starting.OVERDUE_HOURS} hours later, so it is held for a person to confirm. Was no sender "
        "running, or is this database a restored backup, from before it was sent? "
        "Resume it to send it, or cancel it."
    )
    stop_campaign(db, settings, campaign.id, campaign.name, OTHER, reason)

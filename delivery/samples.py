"""Sends one recipient's mail to other eyes, as a test."""

from collections.abc import Iterable

from campaigns.content import Content
from campaigns.definition import Definition
from campaigns.previewing import drafts_for_testers
from campaigns.revisions import content_of
from campaigns.store import Campaign
from delivery.settings import DeliverySettings
from delivery.settings.queue import Mode
from delivery.singles.sending import Outcome, send_single
from recipients.database import Database
from recipients.people import Recipient

MAX_TESTERS = 20
"""Of one request."""


def send_test(
    db: Database,
    settings: DeliverySettings,
    campaign: Campaign,
    recipient: Recipient,
    testers: Iterable[str],
    content: Content[Definition] | None = None,
) -> list[Outcome]:
    """Of the newest revision, unless other content is given."""
    content, public_url = content or content_of(db, campaign), settings.require_public_url()
    drafts = drafts_for_testers(db, campaign, content, recipient, testers, public_url)
    return [send_single(db, settings, draft, Mode.DIRECT).recipients[0] for draft in drafts]

"""One recipient's mail for other eyes: as a preview, or sent as a test."""

from collections.abc import Iterable
from dataclasses import dataclass
from email import message_from_bytes, policy

from campaigns.previewing import drafts_for_testers, page_for
from campaigns.store import Campaign
from delivery.settings import DeliverySettings
from delivery.settings.queue import Mode
from delivery.singles.sending import Outcome, send_single
from recipients.database import Database
from recipients.people import Recipient


@dataclass(frozen=True)
class Preview:
    email: str
    subject: str
    html: str
    """With its own images inside."""
    text: str


def preview_for(
    db: Database, settings: DeliverySettings, campaign: Campaign, recipient: Recipient
) -> Preview:
    """Its links act on nobody."""
    public_url = settings.require_public_url()
    [draft] = drafts_for_testers(db, campaign, recipient, [recipient.email], public_url)
    plain = message_from_bytes(draft.content, policy=policy.default).get_body(["plain"])
    text = plain.get_content().replace("\r\n", "\n") if plain else ""
    return Preview(
        recipient.email, draft.subject, page_for(db, campaign, recipient, public_url), text
    )


def send_test(
    db: Database,
    settings: DeliverySettings,
    campaign: Campaign,
    recipient: Recipient,
    testers: Iterable[str],
) -> list[Outcome]:
    drafts = drafts_for_testers(db, campaign, recipient, testers, settings.require_public_url())
    return [send_single(db, settings, draft, Mode.DIRECT).recipients[0] for draft in drafts]

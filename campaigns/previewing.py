"""A real recipient's version of a campaign, for other eyes. Its links act on nobody."""

import base64
import re
from collections.abc import Iterable

from campaigns.composing import Composer
from campaigns.images.store import MEDIA_TYPES, image_by_key, nearest_rendition
from campaigns.links import Signer
from campaigns.rendering import Renderer
from campaigns.revisions import content_of
from campaigns.singles.building import Draft, distinct
from campaigns.store import Campaign
from campaigns.tracking.tracker import Tracker
from recipients.audience import audience_members
from recipients.database import Database
from recipients.errors import InputError
from recipients.people import Recipient, find_recipient


def model_recipient(db: Database, campaign: Campaign, email: str | None) -> Recipient:
    """The one with that address, or else the first of the audience."""
    if email is not None:
        return find_recipient(db, email)
    for recipient in audience_members(db, campaign.audience):
        return recipient
    raise InputError(f'Nobody is in the audience of "{campaign.name}". Name a recipient with --as.')


def page_for(db: Database, campaign: Campaign, recipient: Recipient, public_url: str) -> str:
    """The HTML with its own images inside, so that it shows without a server."""

    def inside(path: re.Match[str]) -> str:
        image = image_by_key(db, path[1])
        if image is None:
            return path[0]
        data = base64.b64encode(nearest_rendition(db, image, int(path[2])).data).decode()
        return f"data:{MEDIA_TYPES[image.extension]};base64,{data}"

    signer = Signer.load(db).for_tests()
    html = Composer(campaign.id, content_of(db, campaign), public_url, signer).html(recipient)
    return re.sub(rf"{re.escape(public_url)}/i/([0-9a-f]+)/(\d{{1,6}})\.\w+", inside, html.decode())


def drafts_for_testers(
    db: Database, campaign: Campaign, recipient: Recipient, testers: Iterable[str], public_url: str
) -> list[Draft]:
    """Single mails, so that not even a bounce is held against the recipient or the campaign."""
    content = content_of(db, campaign)
    signer = Signer.load(db).for_tests()
    tracker = Tracker.if_wanted(campaign.id, content.definition, public_url, signer)
    renderer = Renderer.load(db, content, public_url, tracker=tracker)
    composer = Composer(campaign.id, content, public_url, signer, renderer)
    fields = composer.fields(recipient)
    drafts = [
        Draft(
            composer.from_address,
            [tester],
            renderer.templates.subject.render(fields),
            composer.message(fields, tester.email),
            has_attachments=bool(content.definition.attachments),
            relay=content.definition.relay,
        )
        for tester in distinct(testers)
    ]
    composer.save_links(db)
    return drafts

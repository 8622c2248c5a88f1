"""`/api/mails`"""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Header
from pydantic import Field, Strict

from campaigns.mime.parts import Attachment
from campaigns.singles.building import MAX_RECIPIENTS, Addressing, Draft, draft_mail
from campaigns.singles.stored import draft_from_template
from delivery.settings.queue import Mode
from delivery.singles.idempotency import MAX_KEY_CHARACTERS
from delivery.singles.sending import Receipt, send_single
from postroom.access.scopes import Scope
from postroom.web.api.guard import briefly_with
from postroom.web.api.routing import api_router
from postroom.web.api.schemas import MAX_CONTENT_BYTES, Base64, Given
from postroom.web.guards import Actor
from postroom.web.site import TheSite
from recipients.database import Database
from recipients.errors import InputError

router = api_router("Single mails")

_Mailboxes = Annotated[
    str | Annotated[list[str], Field(max_length=MAX_RECIPIENTS)], Field(default_factory=list)
]
_Key = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=MAX_KEY_CHARACTERS,
        description="Makes a repeated call harmless for 30 days.",
    ),
]


class Attached(Given):
    name: Annotated[str, Field(min_length=1, max_length=255)]
    data: Base64


class Mail(Given):
    """It has a `template`, or else `text`, `html` or both, which are sent as they are."""

    sender: Annotated[str | None, Field(alias="from", examples=["Shop <shop@example.com>"])] = None
    to: Annotated[_Mailboxes, Field(examples=["ada@example.org"])]
    cc: _Mailboxes
    bcc: _Mailboxes
    reply_to: _Mailboxes
    subject: Annotated[str | None, Field(examples=["Your code"])] = None
    text: Annotated[str | None, Field(examples=["It is 123456."])] = None
    html: str | None = None
    template: str | None = None
    values: dict[str, Any] = Field(default_factory=dict)
    """For the template."""
    attachments: Annotated[list[Attached], Field(default_factory=list, max_length=100)]
    mode: Annotated[Mode, Strict(False)] | None = None
    relay: str | None = None
    """The one relay that may carry it."""


@router.post("/mails", max_body_size=MAX_CONTENT_BYTES)
async def send_mail(
    _: Annotated[Actor, briefly_with(Scope.MAILS_SEND)],
    site: TheSite,
    mail: Mail,
    idempotency_key: _Key = None,
) -> Receipt:
    """Answers once each recipient's mail is `sent`, safely `queued`, or has `failed`."""

    def send(db: Database) -> Receipt:
        draft = _draft(db, mail, site.settings.public_url)
        draft = replace(draft, relay=mail.relay or draft.relay)
        return send_single(db, site.settings, draft, mail.mode, idempotency_key)

    return await site.send(send)


def _draft(db: Database, mail: Mail, public_url: str | None) -> Draft:
    mailboxes = (mail.to, mail.cc, mail.bcc, mail.reply_to)
    addressing = Addressing(mail.sender, *([e] if isinstance(e, str) else e for e in mailboxes))
    attached = [Attachment(each.name, each.data) for each in mail.attachments]
    if mail.template is None:
        if mail.values:
            raise InputError("Values go with a template. Text and HTML are sent as they are.")
        return draft_mail(
            addressing, mail.subject or "", text=mail.text, html=mail.html, attachments=attached
        )
    if mail.text is not None or mail.html is not None:
        raise InputError("Give a template, or else text and HTML, but not both.")
    return draft_from_template(
        db, mail.template, mail.values, addressing, public_url, mail.subject, attached
    )

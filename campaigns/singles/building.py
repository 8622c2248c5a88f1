"""Builds a single mail, once. It has no unsubscribe header and no footer."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field

from campaigns.links import ID_HEADER, Signer
from campaigns.mime import parts
from campaigns.mime.headers import Mailbox, date_header, mailbox_header, parse_mailbox, text_header
from campaigns.mime.quoted_printable import encode_piece
from recipients.addresses import Address, domain_of, parse_address, wire_form
from recipients.errors import InputError
from recipients.text import printable

MAX_MAIL_BYTES = 50 * 2**20
MAX_RECIPIENTS = 1000
_MAX_SUBJECT_CHARACTERS = 2000


@dataclass(frozen=True)
class Addressing:
    """Each as `Name <address>` or a bare address."""

    sender: str | None = None
    to: list[str] = field(default_factory=list)
    cc: list[str] = field(default_factory=list)
    bcc: list[str] = field(default_factory=list)
    reply_to: list[str] = field(default_factory=list)

    @property
    def recipients(self) -> list[Address]:
        return distinct(parse_mailbox(each).email for each in (*self.to, *self.cc, *self.bcc))


@dataclass(frozen=True)
class SingleMail:
    from_address: str
    signed_id: str | None
    """Ties a bounce to it. A mail to several recipients has none."""
    subject: str
    message_id: str
    message: bytes
    has_attachments: bool
    relay: str | None


@dataclass(frozen=True)
class Draft:
    """All of a mail that is the same whenever it is asked for: not its date, and not its id."""

    from_address: str
    recipients: list[Address]
    subject: str
    content: bytes
    has_attachments: bool
    own_message_id: str | None = None
    has_date: bool = False
    relay: str | None = None

    def __post_init__(self) -> None:
        if not 0 < len(self.recipients) <= MAX_RECIPIENTS:
            raise InputError(f"A single mail needs 1 to {MAX_RECIPIENTS:,} recipients.")
        if len(self.content) > MAX_MAIL_BYTES:
            raise InputError(f"The mail is larger than the limit of {MAX_MAIL_BYTES // 2**20} MB.")

    @property
    def fingerprint(self) -> bytes:
        envelope = " ".join([self.from_address, *(each.key for each in self.recipients)])
        return hashlib.sha256(f"{envelope}\n".encode() + self.content).digest()

    def new_message_id(self) -> str:
        return self.own_message_id or f"<{secrets.token_hex(16)}@{domain_of(self.from_address)}>"

    def finish(self, signer: Signer, message_id: str | None = None) -> SingleMail:
        message_id = message_id or self.new_message_id()
        stamps = "" if self.has_date else date_header()
        stamps += "" if self.own_message_id else f"Message-ID: {message_id}\r\n"
        signed_id = None
        if len(self.recipients) == 1:
            nonce = hashlib.sha256(message_id.encode()).digest()[:8]
            signed_id = signer.single_mail_id(nonce, self.recipients[0].key)
            stamps += f"{ID_HEADER}: {signed_id}\r\n"
        message = stamps.encode() + self.content
        return SingleMail(
            self.from_address,
            signed_id,
            printable(self.subject[:200]),
            message_id,
            message,
            self.has_attachments,
            self.relay,
        )


def distinct(emails: Iterable[str]) -> list[Address]:
    return list({address.key: address for address in map(parse_address, emails)}.values())


def draft_mail(
    addressing: Addressing,
    subject: str,
    *,
    text: str | None = None,
    html: str | None = None,
    attachments: Iterable[parts.Attachment] = (),
) -> Draft:
    """The text and the HTML are taken as they are, not as templates."""
    if html is not None:
        from campaigns.finishing import Finisher  # 0.2 s that a plain mail does not spend

        html, derived, _ = Finisher().finish(html)
        body = parts.alternative([encode_piece(text or derived)], [encode_piece(html)])
    elif text is not None:
        body = [parts.PLAIN_HEADERS, encode_piece(text)]
    else:
        raise InputError("The mail needs a text, an HTML body or a template.")
    attached = [*map(parts.file_part, attachments)]
    return draft_from_body(addressing, subject, parts.mixed(body, attached), bool(attached))


def draft_from_body(
    addressing: Addressing, subject: str, body: list[bytes], has_attachments: bool
) -> Draft:
    """The body begins with its own headers."""
    if not addressing.sender:
        raise InputError("The mail needs a From address.")
    if not subject.strip() or len(subject) > _MAX_SUBJECT_CHARACTERS:
        raise InputError(
            f"The mail needs a subject of 1 to {_MAX_SUBJECT_CHARACTERS:,} characters."
        )
    sender = parse_mailbox(addressing.sender)
    named: dict[str, list[Mailbox]] = {
        "From": [sender],
        "To": [*map(parse_mailbox, addressing.to)],
        "Cc": [*map(parse_mailbox, addressing.cc)],
        "Reply-To": [*map(parse_mailbox, addressing.reply_to)],
    }
    headers = [mailbox_header(name, *mailboxes) for name, mailboxes in named.items() if mailboxes]
    headers += [text_header("Subject", subject), "MIME-Version: 1.0\r\n"]
    content = b"".join(["".join(headers).encode(), *body])
    return Draft(wire_form(sender.email), addressing.recipients, subject, content, has_attachments)

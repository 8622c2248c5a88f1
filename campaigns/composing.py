"""Builds a campaign's mail for one recipient. Previews and real mails all come from here."""

import binascii
import re
from typing import Any, NamedTuple

from campaigns.definition import DEFINITION_FILE
from campaigns.links import ID_HEADER, Signer
from campaigns.mime.headers import date_header, mailbox_header, parse_mailbox, text_header
from campaigns.mime.parts import alternative
from campaigns.revisions import load_content
from campaigns.shapes import ShapeCache
from campaigns.source import Content
from campaigns.templates.template import Template
from recipients.addresses import domain_of, wire_form
from recipients.database import Database
from recipients.people import Recipient

_LINK_PATHS = {"unsubscribe_url": "u", "preferences_url": "p", "browser_url": "b"}
BUILT_IN_FIELDS = ("email", *_LINK_PATHS)

_HTML_FOOTER = (
    '<p style="margin:24px 0;font:12px/18px Helvetica,Arial,sans-serif;text-align:center">'
    '<a href="{{ unsubscribe_url }}" style="color:#6b7280">Unsubscribe</a></p>'
)
_TEXT_FOOTER = "\n\nUnsubscribe: {{ unsubscribe_url }}\n"
_BODY_END = re.compile(r"(?:</body\s*>\s*)?(?:</html\s*>\s*)?\Z", re.IGNORECASE)


class Templates(NamedTuple):
    subject: Template
    html: Template
    text: Template | None


def compile_templates(content: Content) -> Templates:
    definition = content.definition
    text_name = definition.text
    return Templates(
        Template(f"{DEFINITION_FILE}, subject", definition.subject, html=False),
        _with_footer(definition.body, content.templates[definition.body], html=True),
        _with_footer(text_name, content.templates[text_name], html=False) if text_name else None,
    )


def body_pieces(templates: Templates, shapes: ShapeCache, fields: dict[str, Any]) -> list[bytes]:
    shape, values = shapes.html(templates.html, fields)
    text = shapes.text(templates.text, fields) if templates.text else shape.text.fill(values)
    return alternative(text, shape.html.fill(values))


def _with_footer(name: str, source: str, *, html: bool) -> Template:
    template = Template(name, source, html=html)
    if "unsubscribe_url" in template.fields:
        return template
    if not html:
        return Template(name, source.rstrip() + _TEXT_FOOTER, html=False)
    end = _BODY_END.search(source)
    assert end
    return Template(name, source[: end.start()] + _HTML_FOOTER + end[0], html=True)


class Composer:
    def __init__(
        self,
        campaign_id: int,
        content: Content,
        public_url: str,
        signer: Signer,
        shapes: ShapeCache | None = None,
    ) -> None:
        self._campaign_id = campaign_id
        self._signer = signer
        self._shapes = shapes or ShapeCache()
        self._templates = compile_templates(content)
        used = {name for template in self._templates if template for name in template.fields}
        self._links = [
            (name, f"{public_url}/{path}/")
            for name, path in _LINK_PATHS.items()
            if name in used or name == "unsubscribe_url"
        ]
        sender = parse_mailbox(content.definition.sender)
        self.from_address = wire_form(sender.email)
        self._domain = domain_of(self.from_address)
        self._from_header = mailbox_header("From", sender)
        label = _list_label(content.definition.lists[0])
        self._last_headers = (
            "List-Unsubscribe-Post: List-Unsubscribe=One-Click\r\n"
            f"List-Id: <{label}.{self._domain}>\r\n"
            # Gmail's Postmaster Tools give the complaint rate for each of these three parts.
            f"Feedback-ID: campaign{campaign_id}:{label}:postroom\r\n"
            "MIME-Version: 1.0\r\n"
        )

    @classmethod
    def load(
        cls, db: Database, campaign_id: int, public_url: str, shapes: ShapeCache | None = None
    ) -> "Composer | None":
        """For the newest revision. None if the campaign has been deleted."""
        content = load_content(db, campaign_id)
        return cls(campaign_id, content, public_url, Signer.load(db), shapes) if content else None

    def compose(self, recipient: Recipient) -> bytes:
        """The whole message, with CRLF line ends and no line that begins with a dot.

        Raises `TemplateError` if a template fails on this recipient's values.
        """
        fields = self._fields(recipient)
        body = body_pieces(self._templates, self._shapes, fields)
        mail_id = self.mail_id(recipient)
        headers = (
            f"{self._from_header}"
            f"To: {wire_form(recipient.email)}\r\n"
            f"{text_header('Subject', self._templates.subject.render(fields))}"
            f"{date_header()}"
            f"Message-ID: <{mail_id}@{self._domain}>\r\n"
            f"{ID_HEADER}: {mail_id}\r\n"
            f"List-Unsubscribe: <{fields['unsubscribe_url']}>\r\n"
            f"{self._last_headers}"
        )
        return b"".join([headers.encode(), *body])

    def mail_id(self, recipient: Recipient) -> str:
        return self._signer.mail_id(self._campaign_id, recipient.id)

    def html(self, recipient: Recipient) -> bytes:
        """The HTML body alone, in UTF-8, for a browser."""
        shape, values = self._shapes.html(self._templates.html, self._fields(recipient))
        return binascii.a2b_qp(b"".join(shape.html.fill(values)))

    def _fields(self, recipient: Recipient) -> dict[str, Any]:
        # The built-in fields come last, so that no imported column can stand in for one.
        fields = {**recipient.fields, "email": recipient.email}
        token = self._signer.token(self._campaign_id, recipient.id)
        for name, prefix in self._links:
            fields[name] = prefix + token
        return fields


def _list_label(list_name: str) -> str:
    """RFC 2919 allows only ASCII atoms. The checksum keeps apart names that lose their letters."""
    label = "-".join(re.findall(r"[a-z0-9]+", list_name.lower()))[:50]
    if label == list_name:
        return label
    return f"{label or 'list'}-{binascii.crc32(list_name.encode()):08x}"

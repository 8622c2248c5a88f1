"""MIME parts, each as its Content-* headers, an empty line and its body."""

import base64
import mimetypes
from email.message import MIMEPart
from email.policy import SMTP
from typing import NamedTuple

# Neither quoted-printable nor base64 ever writes "=_", so no content can hold these boundaries.
_ALTERNATIVE = "=_postroom"
_MIXED = b"=_attached"

_TEXT_HEADERS = (
    "Content-Type: text/{}; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
)
PLAIN_HEADERS = _TEXT_HEADERS.format("plain").encode()
_BEFORE_PLAIN = (
    f'Content-Type: multipart/alternative; boundary="{_ALTERNATIVE}"\r\n\r\n--{_ALTERNATIVE}\r\n'
).encode() + PLAIN_HEADERS
_BEFORE_HTML = f"\r\n--{_ALTERNATIVE}\r\n{_TEXT_HEADERS.format('html')}".encode()
_END = f"\r\n--{_ALTERNATIVE}--\r\n".encode()


class Attachment(NamedTuple):
    name: str
    data: bytes


def alternative(text: list[bytes], html: list[bytes]) -> list[bytes]:
    """Of quoted-printable pieces."""
    return [_BEFORE_PLAIN, *text, _BEFORE_HTML, *html, _END]


def mixed(body: list[bytes], attachments: list[Attachment]) -> list[bytes]:
    if not attachments:
        return body
    pieces = [
        b'Content-Type: multipart/mixed; boundary="%b"\r\n\r\n--%b\r\n' % (_MIXED, _MIXED),
        *body,
    ]
    for attachment in attachments:
        pieces += [b"\r\n--%b\r\n" % _MIXED, _attached(attachment)]
    return [*pieces, b"\r\n--%b--\r\n" % _MIXED]


def _attached(attachment: Attachment) -> bytes:
    name = "".join(each if each.isprintable() else "_" for each in attachment.name)
    kind, compression = mimetypes.guess_type(name)
    if not kind or compression or kind.startswith("message/"):  # RFC 2046 §5.2: never in base64.
        kind = "application/octet-stream"
    part = MIMEPart(SMTP)
    part["Content-Type"] = kind
    part["Content-Transfer-Encoding"] = "base64"
    part.add_header("Content-Disposition", "attachment", filename=name.replace("=?", "=_"))
    return part.as_bytes() + base64.encodebytes(attachment.data).replace(b"\n", b"\r\n")

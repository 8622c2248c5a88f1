"""MIME parts, each as its Content-* headers, an empty line and its body."""

import base64
import mimetypes
from email.message import MIMEPart
from email.policy import SMTP
from typing import NamedTuple

# Neither quoted-printable nor base64 ever writes "=_", so no content can hold these boundaries.
_ALTERNATIVE = "=_postroom"
_MIXED = b"=_attached"
_RELATED = b"=_embedded"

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


def mixed(body: list[bytes], attached: list[bytes]) -> list[bytes]:
    return _multipart(b"mixed", _MIXED, body, attached)


def related(body: list[bytes], embedded: list[bytes]) -> list[bytes]:
    """RFC 2387: an alternative, and the images that its HTML names by `cid:`."""
    return _multipart(b'related; type="multipart/alternative"', _RELATED, body, embedded)


def file_part(attachment: Attachment, content_id: str | None = None) -> bytes:
    name = "".join(each if each.isprintable() else "_" for each in attachment.name)
    kind, compression = mimetypes.guess_type(f"/{name}")
    if not kind or compression or kind.startswith("message/"):  # RFC 2046 §5.2: never in base64.
        kind = "application/octet-stream"
    part = MIMEPart(SMTP)
    part["Content-Type"] = kind
    part["Content-Transfer-Encoding"] = "base64"
    disposition = "inline" if content_id else "attachment"
    part.add_header("Content-Disposition", disposition, filename=name.replace("=?", "=_"))
    if content_id:
        part["Content-ID"] = f"<{content_id}>"
    return part.as_bytes() + base64.encodebytes(attachment.data).replace(b"\n", b"\r\n")


def _multipart(kind: bytes, boundary: bytes, first: list[bytes], more: list[bytes]) -> list[bytes]:
    if not more:
        return first
    header = b'Content-Type: multipart/%b;\r\n boundary="%b"\r\n' % (kind, boundary)
    pieces = [b"%b\r\n--%b\r\n" % (header, boundary), *first]
    for part in more:
        pieces += [b"\r\n--%b\r\n" % boundary, part]
    return [*pieces, b"\r\n--%b--\r\n" % boundary]

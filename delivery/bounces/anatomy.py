"""Takes a returned mail apart: its headers, its notice, its report, and the headers that it quotes.

Nothing inside the returned copy is read beyond its headers, so our own words can never pass for a
server's. The standard parser would read that copy line by line, which takes longer than all the
rest, so parts are found by their boundaries here. The work is linear in the size of the message.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message

from delivery.bounces.phrases import phrase

MAX_MESSAGE_BYTES = 32 * 2**20
TOO_LARGE = f"It is larger than {MAX_MESSAGE_BYTES // 2**20} MB."
_MAX_DEPTH = 10
_MAX_PARTS = 200
_MAX_READ_BYTES = 128 * 1024
"""Of any one part, or block of headers."""
_MAX_TYPE_CHARACTERS = 1000

_FIELD = re.compile(r"^([!-9;-~]{1,80}) ?:(.*(?:\n[ \t].*)*+)", re.MULTILINE)
_BOUNDARY = re.compile(r"""boundary ?= ?(?:"([^"]+)"|([^\s;"]+))""", re.IGNORECASE)
_TAG = re.compile(r"<(?:[!/]|\w++(?=[\s/>]))[^<>]*+>")
_ENTITY = re.compile(r"&#?\w{1,8};")  # `unescape` alone fails on a very long number.
_REPORTS = ("delivery-status", "feedback-report")
_COPIES = ("/rfc822", "/rfc822-headers", "/global", "/global-headers", "/partial")


class UnreadableError(Exception):
    """The message is skipped, and those after it are read."""


class Fields(dict[str, str]):
    """Headers, or the fields of a report: the first of each, by its name in lower case."""

    def __init__(self, text: str = "") -> None:
        super().__init__((name.lower(), value) for name, value in reversed(_FIELD.findall(text)))

    @classmethod
    def of(cls, values: dict[str, str]) -> "Fields":
        fields = cls()
        fields.update(values)
        return fields

    def __getitem__(self, name: str) -> str:
        return " ".join(self.get(name, "").split())


@dataclass(frozen=True)
class Anatomy:
    headers: Fields
    notice: str
    """What is written for a person to read."""
    report: str
    """What is written for a program, by RFC 3464 or RFC 5965."""
    copy: str
    """The beginning of the mail that it is about, from its first header."""
    returned: Fields
    """That mail's headers."""


def dissect(data: bytes) -> Anatomy:
    if len(data) > MAX_MESSAGE_BYTES:
        raise UnreadableError(TOO_LARGE)
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"\r" in data:
        data = data.replace(b"\r", b"" if b"\n" in data else b"\n")
    headers, body = _split(data.lstrip())
    if not headers.keys() & {"from", "to", "subject", "received", "content-type"}:
        raise UnreadableError("It does not begin with the headers of a mail.")
    plain, marked_up, reports, copy = [], [], [], ""
    for number, (kind, part, content) in enumerate(_leaves(headers, body, 0)):
        if number == _MAX_PARTS:
            raise UnreadableError(f"It has more than {_MAX_PARTS} parts.")
        if kind.endswith(_REPORTS):
            reports.append(_text(part, content))
        elif kind.endswith(_COPIES):
            copy = copy or _text(part, content)
        elif kind == "text/html" and not copy:
            marked_up.append((part, content))
        elif kind.startswith(("text/", "multipart/")) and not copy:
            plain.append(_text(part, content))
    notice = "\n".join(plain)[:_MAX_READ_BYTES].strip()
    if marked_up and not notice:
        notice = _ENTITY.sub(
            lambda found: html.unescape(found[0]), _TAG.sub("\n", _text(*marked_up[0]))
        )
    if quoted := phrase("copy_begins").search(notice):
        notice, copy = notice[: quoted.start()], copy or notice[quoted.start() :]
    copy, report = _unquoted(copy), "\n\n".join(reports)[:_MAX_READ_BYTES]
    return Anatomy(headers, notice, report, copy, Fields(copy.partition("\n\n")[0]))


def _split(data: bytes) -> tuple[Fields, bytes]:
    head, _, body = (b"", b"", data) if data[:1] == b"\n" else data.partition(b"\n\n")
    return Fields(head[:_MAX_READ_BYTES].decode(errors="replace")), body


def _leaves(headers: Fields, body: bytes, depth: int) -> Iterator[tuple[str, Message, bytes]]:
    if depth > _MAX_DEPTH:
        raise UnreadableError(f"Its parts are nested more than {_MAX_DEPTH} deep.")
    part = Message()
    for name in ("content-type", "content-transfer-encoding"):
        part[name] = headers[name][:_MAX_TYPE_CHARACTERS]
    kind = part.get_content_type()
    found = kind.startswith("multipart/") and _BOUNDARY.search(part["content-type"])
    pieces = (
        (b"\n" + body).split(f"\n--{found[1] or found[2]}".encode(), _MAX_PARTS + 1)
        if found
        else []
    )
    if len(pieces) < 2:  # A multipart whose boundary never comes is read as text.
        yield kind, part, body
    for piece in pieces[1:]:
        if not piece.startswith(b"--"):
            yield from _leaves(*_split(piece.partition(b"\n")[2]), depth + 1)


def _text(part: Message, content: bytes) -> str:
    """Addresses and codes are ASCII or UTF-8 whatever the part declares, which is often wrong."""
    part.set_payload(content[:_MAX_READ_BYTES])
    decoded = part.get_payload(decode=True)
    assert isinstance(decoded, bytes)
    return decoded.decode(errors="replace").replace("\r", "")


def _unquoted(copy: str) -> str:
    """Some servers put words before the copy, indent it, or mark it as a reply would."""
    first = phrase("first_header").search(copy)
    return copy[first.end(1) :].replace(f"\n{first[1]}", "\n") if first else ""

"""Header lines that are legal whatever text goes into them.

Written by hand because `email.message` takes 3 ms a message and encodes a long List-Unsubscribe
URL, which hides the unsubscribe button.
"""

import binascii
import re
import time
from email.utils import formatdate
from functools import lru_cache
from typing import NamedTuple

from recipients.addresses import parse_address, wire_form
from recipients.errors import InputError

# RFC 2047 §2: a line with an encoded word has at most 76 characters. 39 bytes make a word of 64,
# which leaves room for a header's name.
_WORD_BYTES = 39
_LINE_CHARACTERS = 76
_UNPRINTABLE = re.compile(r"[\x00-\x20\x7f-\x9f\u2028\u2029]+")
_NAMED = re.compile(r"\s*(.*?)\s*<([^<>]*)>\s*", re.DOTALL)
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_ANOTHER_ADDRESS = re.compile(r"[<>]|\S@\S")
_ATOMS = re.compile(r"[A-Za-z0-9!#$%&'*+/^_`{|}~ -]+")


class Mailbox(NamedTuple):
    name: str
    email: str


def parse_mailbox(text: str) -> Mailbox:
    """Reads `Name <address>` or a bare address. The name needs no quotes, even with a comma."""
    named = _NAMED.fullmatch(text[:1000])
    name, email = named.groups() if named else ("", text)
    if _UNPRINTABLE.search(name.replace(" ", "")):
        raise InputError(f"{text!r} has a line break or control character in its name.")
    if _QUOTED.fullmatch(name):
        name = re.sub(r"\\(.)", r"\1", name[1:-1])
    elif name != email and _ANOTHER_ADDRESS.search(name):
        raise InputError(f"{text[:300]!r} seems to be several addresses. Give each on its own.")
    return Mailbox(name, parse_address(email).email)


def mailbox_header(header: str, *mailboxes: Mailbox) -> str:
    return f"{header}: " + ",\r\n ".join(_written(each, len(header)) for each in mailboxes) + "\r\n"


def _written(mailbox: Mailbox, indent: int) -> str:
    address = wire_form(mailbox.email)
    if not mailbox.name:
        return address
    if _ATOMS.fullmatch(mailbox.name) and len(mailbox.name) < 200:
        name = mailbox.name
    elif _is_plain(mailbox.name) and len(mailbox.name) < 200:
        name = '"' + re.sub(r'(["\\])', r"\\\1", mailbox.name) + '"'
    else:
        # Some readers put a space between the words of a name, so they are as long as they may be.
        name = "\r\n ".join(_encoded_words(mailbox.name, 45))
    fold = "\r\n" if indent + len(f": {name} <{address}>") > _LINE_CHARACTERS else ""
    return f"{name}{fold} <{address}>"


def text_header(header: str, text: str, longest_line: int = _LINE_CHARACTERS) -> str:
    """A header of free text, such as Subject. Line breaks in the text become spaces."""
    if not text.isprintable():
        text = _UNPRINTABLE.sub(" ", text)
    text = text.strip()
    if _is_plain(text):
        line = f"{header}: {text}"
        if len(line) <= _LINE_CHARACTERS:
            return f"{line}\r\n"
        # RFC 5322 §2.2.3: fold before a space.
        lines = re.findall(r".{1,75}\S(?= |$)| *\S+", line)
        if max(map(len, lines)) <= longest_line and lines[0] != f"{header}:":
            return "\r\n".join(lines) + "\r\n"
        if len(line) <= longest_line:
            return f"{line}\r\n"
    return f"{header}: " + "\r\n ".join(_encoded_words(text, _WORD_BYTES)) + "\r\n"


def extra_header(header: str, text: str) -> str:
    """Programs read these, so a long address stays as it is, up to RFC 5322's limit for a line."""
    return text_header(header, text, 998)


def date_header() -> str:
    return _date_header(int(time.time()))


@lru_cache(maxsize=1)
def _date_header(second: int) -> str:
    return f"Date: {formatdate(second, usegmt=True).replace('GMT', '+0000')}\r\n"


def _is_plain(text: str) -> bool:
    return text.isascii() and "=?" not in text


def _encoded_words(text: str, word_bytes: int) -> list[str]:
    data = text.encode()
    words = []
    start = 0
    while start < len(data):
        end = start + word_bytes
        while end < len(data) and data[end] & 0xC0 == 0x80:  # §5: never split a character.
            end -= 1
        words.append(f"=?utf-8?b?{binascii.b2a_base64(data[start:end], newline=False).decode()}?=")
        start = end
    return words

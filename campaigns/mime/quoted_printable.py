"""Quoted-printable (RFC 2045 §6.7) in pieces that can be joined in any order.

Each piece ends a line, with a soft break if need be, so no piece's encoding depends on another's.
No line begins with a dot, so the result goes into SMTP's DATA without dot-stuffing.
"""

import binascii
import re

SOFT_BREAK = b"=\r\n"
# 73 characters, two more if a leading dot is escaped, and the "=" of a soft break make 76.
_MAX_CHARACTERS = 73
_WHOLE_ESCAPES = re.compile(rb".{1,73}(?<!=)(?<!=.)")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")


def encode_piece(text: str) -> bytes:
    # Most values are short and have no line break.
    encoded = binascii.b2a_qp(text.encode(), False, False)
    if len(encoded) <= _MAX_CHARACTERS and text.isprintable() and text[:1] != ".":
        return encoded + SOFT_BREAK if encoded else b""
    *lines, rest = map(_encode_line, _LINE_BREAK.split(text))
    return b"".join(line + b"\r\n" for line in lines) + (rest + SOFT_BREAK if rest else b"")


def _encode_line(line: str) -> bytes:
    unbroken = binascii.b2a_qp(line.encode(), False, False).replace(b"=\n", b"")
    return SOFT_BREAK.join(
        b"=2E" + part[1:] if part[:1] == b"." else part for part in _WHOLE_ESCAPES.findall(unbroken)
    )

"""Quoted-printable (RFC 2045 §6.7) in pieces that can be joined in any order.

Each piece ends a line, with a soft break if need be, so no piece's encoding depends on another's.
No line begins with a dot, so the result goes into SMTP's DATA without dot-stuffing.
"""

import binascii
import re
from functools import lru_cache

SOFT_BREAK = b"=\r\n"
# 73 characters, two more if a leading dot is escaped, and the "=" of a soft break make 76.
_MAX_CHARACTERS = 73
_WHOLE_ESCAPES = re.compile(rb".{1,73}(?<!=)(?<!=.)")
_MAX_REMEMBERED_CHARACTERS = 2000


def encode_piece(text: str) -> bytes:
    # Most values are short and have no line break.
    if len(text) <= _MAX_CHARACTERS and text.isprintable() and text[:1] != ".":
        encoded = binascii.b2a_qp(text.encode(), False, False)
        if len(encoded) <= _MAX_CHARACTERS:
            return encoded + SOFT_BREAK if encoded else b""
    *lines, rest = (
        _encode_usual_line(line) if len(line) <= _MAX_REMEMBERED_CHARACTERS else _encode_line(line)
        for line in text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    )
    return b"".join(line + b"\r\n" for line in lines) + (rest + SOFT_BREAK if rest else b"")


def encode_words(texts: list[str]) -> list[bytes]:
    """`encode_piece` for each, in a third of the time. They must be printable, and not empty."""
    words = []
    for text in texts:
        line = text.encode()
        if "=" in text or not text.isascii():
            line = binascii.b2a_qp(line)
        is_one_line = len(line) <= _MAX_CHARACTERS and text[0] != "."
        words.append((line if is_one_line else _broken(line.replace(b"=\n", b""))) + SOFT_BREAK)
    return words


def decode_pieces(pieces: list[bytes]) -> bytes:
    return binascii.a2b_qp(b"".join(pieces))


def _encode_line(line: str) -> bytes:
    return _broken(binascii.b2a_qp(line.encode(), False, False).replace(b"=\n", b""))


def _broken(encoded: bytes) -> bytes:
    lines = SOFT_BREAK.join(_WHOLE_ESCAPES.findall(encoded)).replace(b"\n.", b"\n=2E")
    return b"=2E" + lines[1:] if lines[:1] == b"." else lines


# A campaign's shapes have most of their lines in common.
_encode_usual_line = lru_cache(1000)(_encode_line)

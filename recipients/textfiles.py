"""Reads a user's file, whatever it was saved as. The path "-" is standard input."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from recipients.errors import InputError

# A token such as "+AGEAYg-" in a link is valid text in these, and would be read as other letters.
_LOOK_LIKE_ASCII = ("utf-7", "hz-gb-2312")
# Western text never scores high, since few of its letters differ from ASCII.
_USUAL = re.compile(r"utf.*|(windows-|cp)1252|iso-?8859-15?", re.IGNORECASE)


def too_large(name: str, max_bytes: int) -> InputError:
    return InputError(f"{name} is larger than the limit of {max_bytes // 2**20:,} MB.")


def read_bytes(path: Path, max_bytes: int) -> bytes:
    piped = str(path) == "-"
    try:
        if not piped and path.stat().st_size > max_bytes:
            raise too_large(path.name, max_bytes)
        with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise too_large(path.name, max_bytes)
    return data


def read_text(path: Path, max_bytes: int) -> str:
    return decoded(path.name, read_bytes(path, max_bytes))


def decoded(name: str, data: bytes) -> str:
    """For what a mail says, which cannot be taken back: a doubtful guess is refused."""
    file = TextFile(name, data)
    text = "".join(file)
    if file.is_doubtful and not text.isascii():
        raise InputError(f"It is not clear how {name} is encoded. Save it as UTF-8.")
    return text


class TextFile:
    """The lines of a file, with their ends. They are decoded as they are read, any number of times."""

    def __init__(self, name: str, data: bytes) -> None:
        import chardet  # 35 ms that only commands which read a file need

        self.name = name
        self.data = data
        found = chardet.detect(data, max_bytes=len(data) + 1, exclude_encodings=_LOOK_LIKE_ASCII)
        self._encoding = found["encoding"] or "utf-8"
        self.is_doubtful = found["confidence"] < 0.3 and not _USUAL.fullmatch(self._encoding)

    def __iter__(self) -> Iterator[str]:
        no_text = InputError(
            f"{self.name} is not a text file, or has NUL bytes. Save it as UTF-8 text."
        )
        text = io.TextIOWrapper(io.BytesIO(self.data), self._encoding, newline="")
        try:
            while lines := text.readlines(2**16):
                if "\0" in "".join(lines):
                    raise no_text
                yield from lines
        except UnicodeError:
            raise no_text from None

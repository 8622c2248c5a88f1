"""Reads a user's file, whatever it was saved as. The path "-" is standard input."""

import sys
from contextlib import nullcontext
from pathlib import Path

from recipients.errors import InputError

# A token such as "+AGEAYg-" in a link is valid text in these, and would be read as other letters.
_LOOK_LIKE_ASCII = ("utf-7", "hz-gb-2312")


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise InputError(f"{path.name} is larger than the limit of {max_bytes // 2**20} MB.")
    return data


def read_text(path: Path, max_bytes: int) -> str:
    import chardet  # 35 ms that only commands which read a file need

    data = read_bytes(path, max_bytes)
    encoding = chardet.detect(data, max_bytes=max_bytes, exclude_encodings=_LOOK_LIKE_ASCII)[
        "encoding"
    ]
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path.name} is not a text file. Save it as UTF-8 text.")
    return text

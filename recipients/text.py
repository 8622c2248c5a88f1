"""What text from people and servers must be like before it is stored or shown."""

import re

from recipients.errors import InputError

MAX_NAME_LENGTH = 100
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


def printable(text: str) -> str:
    """Without what a terminal would obey or the database refuse."""
    return _CONTROLS.sub(" ", text)


def has_controls(text: str) -> bool:
    return _CONTROLS.search(text) is not None


def with_newlines(text: str) -> str:
    """With LF for each CRLF and CR."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_name(name: str, of_what: str) -> None:
    if not (name and name == name.strip() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise InputError(
            f"{name!r} cannot be a {of_what}'s name: give up to {MAX_NAME_LENGTH} printable "
            "characters with no space at either end."
        )

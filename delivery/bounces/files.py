"""Finds the messages in files, folders, Maildirs and mbox files, and holds only one at a time."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from delivery.bounces.anatomy import MAX_MESSAGE_BYTES, UnreadableError

Found = tuple[str, bytes | UnreadableError]
"""A message's name, and the message or why it cannot be had."""

_MAILDIR_FOLDERS = ("new", "cur")  # Those in tmp are still being written.
_SUFFIXES = (".eml", ".mbox")
# RFC 4155. Not every program escapes a line of text that begins with "From ", hence the time.
_SEPARATOR = re.compile(rb"From (?:.{0,300}\d:\d\d|-? ?\r?$)")
_MAX_LINE_BYTES = 2**16


def messages_at(paths: Iterable[Path], standard_input: BinaryIO) -> Iterator[Found]:
    for path in paths:
        if str(path) == "-":
            yield from _messages_in("-", standard_input)
        else:
            yield from _messages_at(path)


def _messages_at(path: Path) -> Iterator[Found]:
    try:
        if path.is_dir():
            for each in _contents(path):
                yield from _messages_at(each)
            return
        with path.open("rb") as file:
            if path.suffix.lower() == ".eml" or path.parent.name in _MAILDIR_FOLDERS:
                yield str(path), file.read(MAX_MESSAGE_BYTES + 1)
            else:
                yield from _messages_in(str(path), file)
    except OSError as error:
        yield str(path), UnreadableError(f"{error.strerror}.")


def _contents(folder: Path) -> list[Path]:
    if maildir := [folder / name for name in _MAILDIR_FOLDERS if (folder / name).is_dir()]:
        return [*maildir, *sorted(folder.glob("*.eml"))]
    visible = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    files = [each for each in visible if each.is_file()]
    # Beside .eml files, the others are notes and the like. A Maildir's files have no suffix.
    mails = [each for each in files if each.suffix.lower() in _SUFFIXES] or files
    return mails + [each for each in visible if each.is_dir() and not each.is_symlink()]


def _messages_in(name: str, file: BinaryIO) -> Iterator[Found]:
    """An mbox, or one message. The standard library's reader cannot read a pipe or bound a size."""
    lines = iter(partial(file.readline, _MAX_LINE_BYTES), b"")
    first = next(lines, b"")
    is_mbox = first.removeprefix(b"\xef\xbb\xbf").startswith(b"From ")
    message, number = bytearray(first), 1
    for line in lines:
        if is_mbox and line[:5] == b"From " and _SEPARATOR.match(line):
            yield f"{name}#{number}", bytes(message)
            message, number = bytearray(), number + 1
        if len(message) <= MAX_MESSAGE_BYTES:
            message += line
    yield f"{name}#{number}" if number > 1 else name, bytes(message)

"""Prints results: tables for people, and JSON for programs. Neither holds all rows at once."""

import dataclasses
import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, TypeVar

import click

from recipients.text import printable

Item = TypeVar("Item")

_ROWS_TO_MEASURE = 1000
_ITEMS_IN_A_PIECE = 500


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, whole: bool = False
) -> None:
    """One line per row. On a terminal the last column is cut to fit, unless it must be `whole`."""
    rows = iter(rows)
    first = list(islice(rows, _ROWS_TO_MEASURE))
    columns = list(zip(header, *first, strict=True))
    widths = [max(len(_show(cell)) for cell in column) for column in columns]
    numeric = [any(isinstance(cell, int) for cell in column) for column in columns]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() and not whole else None

    def line(row: Sequence[object]) -> str:
        text = "  ".join(
            _show(cell).rjust(width) if right else _show(cell).ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        limit = room and max(room, sum(widths[:-1]) + 2 * len(widths) + 20)
        return text if not limit or len(text) <= limit else text[: limit - 1] + "…"

    click.secho(line(header), bold=True)
    sys.stdout.writelines(line(row) + "\n" for row in chain(first, rows))


def print_listing(
    items: Sequence[Item],
    as_json: bool,
    header: Sequence[str],
    row: Callable[[Item], Sequence[object]],
    if_none: str = "",
) -> None:
    if as_json:
        print_json(iter(items))
    elif items or not if_none:
        print_table(header, map(row, items))
    else:
        click.echo(if_none)


def print_facts(facts: Mapping[str, object]) -> None:
    """One on each line, behind its label. Those that are empty are left out."""
    for label, fact in facts.items():
        if fact:
            click.echo(f"{label + ':':<14}{fact}")


def print_json(value: object) -> None:
    """An iterator, at the top or as a value of a mapping, is written as it is read.

    Where speed matters, its items may be bytes that are JSON already.
    """
    sys.stdout.writelines(_json_pieces(value))
    sys.stdout.write("\n")


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"


def _show(cell: object) -> str:
    if cell is None:
        return "-"
    if isinstance(cell, datetime):
        return local_time(cell)
    return f"{cell:,}" if isinstance(cell, int) else printable(str(cell))


def _json_pieces(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield "{"
        for number, (key, item) in enumerate(value.items()):
            yield f"{', ' if number else ''}{_encode(key)}: "
            yield from _json_pieces(item)
        yield "}"
    elif isinstance(value, Iterator):
        yield "["
        texts = (item.decode() if isinstance(item, bytes) else _encode(item) for item in value)
        before = "\n  "
        # In large pieces: where output is unbuffered, as in many containers, each is a system call.
        while piece := ",\n  ".join(islice(texts, _ITEMS_IN_A_PIECE)):
            yield before + piece
            before = ",\n  "
        yield "]"
    else:
        yield _encode(value)


def _plain(value: Any) -> object:
    if isinstance(value, datetime):
        return value.astimezone().isoformat(timespec="seconds")
    if dataclasses.is_dataclass(value):
        return vars(value)
    raise TypeError(f"{type(value)} has no JSON form")


_encode = json.JSONEncoder(ensure_ascii=False, default=_plain).encode

"""Writes CSV in which every value stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

# A value that already begins with apostrophes gets one more, so that `unguard` is an exact inverse.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_csv(out: TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(out)
    writer.writerow(map(_guard, header))
    writer.writerows(map(_guard, row) for row in rows)


def unguard(cell: str) -> str:
    """The value that `write_csv` was given for this cell."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _guard(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

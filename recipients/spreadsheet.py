"""Writes CSV and xlsx in which every value stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable
from datetime import date
from itertools import chain
from typing import BinaryIO, TextIO

from recipients.errors import InputError

BYTE_ORDER_MARK = "\ufeff"
"""Begins a CSV file. Without it, Excel reads UTF-8 as a Windows code page."""
# A value that already begins with apostrophes gets one more, so that `unguard` is an exact inverse.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_csv(out: TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    writer = csv.writer(out)
    writer.writerow(map(_guard, header))
    writer.writerows(map(_guard, row) for row in rows)


def csv_cell(value: object) -> str:
    """As `write_csv` writes it. With repeated cells cached, a row takes a quarter of the time."""
    text = "" if value is None else str(_guard(value))
    if "," in text or '"' in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def write_xlsx(out: BinaryIO, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    import xlsxwriter

    settings = {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(out, settings) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(chain([header], rows)):
            for column, value in enumerate(row):
                if value is None or value == "":
                    continue
                # `write` would make a formula or a link of text.
                native = _fits_a_cell(value)
                write = sheet.write if native else sheet.write_string
                if write(number, column, value if native else str(value)):
                    raise InputError(
                        f"Row {number + 1:,} does not fit xlsx, which holds 1,048,576 rows and "
                        "32,767 characters in a cell. Export as CSV or JSON."
                    )


def unguard(cell: str) -> str:
    """The value that `write_csv` was given for this cell."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _guard(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _fits_a_cell(value: object) -> bool:
    """Spreadsheets keep 15 digits of a number, and disagree on days before March 1900."""
    if isinstance(value, date):
        return value.year > 1900
    return isinstance(value, int | float) and float(f"{value:.15g}") == value

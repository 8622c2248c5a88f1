"""Reads a CSV file of recipients: finds its separator, its header and its address column."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from recipients.errors import InputError
from recipients.textfiles import read_text

MAX_FILE_BYTES = 2000 * 2**20
MAX_COLUMNS = 500
_SEPARATORS = ",;\t|"
_ROWS_BEFORE_HEADER = 50
_ADDRESS_HEADER = re.compile(r"(e_?)?mail(_?add?ress?e?)?")


@dataclass(frozen=True)
class Table:
    columns: list[str]
    """In snake_case. The address column is "email", and one without a heading is ""."""
    rows: Iterator[tuple[int, list[str]]]
    """Each row that is not empty, with the line on which it starts."""


def read_table(path: Path) -> Table:
    text = read_text(path, MAX_FILE_BYTES)
    found = [(_find_header(text[: 2**20], separator), separator) for separator in _SEPARATORS]
    (line, header), separator = max(found, key=lambda each: len(each[0][1]))
    if not header:
        raise InputError(f'{path.name} has no column headed "email". Add a header row with one.')
    where = f"{path.name}, line {line}"
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{where}: there are more than {MAX_COLUMNS} columns.")
    columns = ["email" if _ADDRESS_HEADER.fullmatch(name) else name for name in header]
    for name in filter(None, columns):
        if columns.count(name) > 1:
            raise InputError(f'{where}: two columns both mean "{name}". Rename or remove one.')
    rows = _rows(text, separator, path.name)
    return Table(columns, (row for row in rows if row[0] > line))


def field_name(heading: str) -> str:
    """The name that templates know a column by: `First Name` and `firstName` are `first_name`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", heading))
    name = "_".join(re.findall(r"[^\W_]+", spaced.lower()))
    return f"_{name}" if name[:1].isdigit() else name


def _find_header(start: str, separator: str) -> tuple[int, list[str]]:
    try:
        for line, cells in islice(_rows(start, separator, ""), _ROWS_BEFORE_HEADER):
            names = [field_name(cell) for cell in cells]
            if any(map(_ADDRESS_HEADER.fullmatch, names)):
                return line, names
    except InputError:
        pass  # The quotes make no sense with this separator, so it is another.
    return 0, []


def _rows(text: str, separator: str, file_name: str) -> Iterator[tuple[int, list[str]]]:
    # Strict, or else one unclosed quote silently swallows every row after it.
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file_name}, line {line}: a quote is misplaced or a cell is too long ({error})."
        ) from None

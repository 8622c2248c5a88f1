"""Reads xlsx, ods and xls workbooks."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from recipients.errors import InputError, did_you_mean
from recipients.importing.headers import SAMPLE_ROWS, is_address
from recipients.importing.options import Upload
from recipients.importing.questions import Doubt, QuestionError
from recipients.tables import Row, Table, cell_text, check_width, tidy

MAX_CELLS = 50_000_000
_FAR_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{2,3})[0-9]+"[^>/]*>')
_ROW = re.compile(rb'<(?:\w+:)?row r="([0-9]{1,9})"[^>]*(?<!/)>')
# Such as 00000 or 000\-0000, which is how spreadsheets show postcodes and phone numbers.
_PADDING = r"0[0\\ -]*0"
_PADDED_FORMAT = re.compile(f'formatCode="{_PADDING}"'.encode())


def read_workbook(
    upload: Upload, archive: ZipFile | None, chosen: Sequence[str]
) -> Iterator[Table]:
    padded = False
    if archive:
        for part in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
                _check_extent(upload.name, _pieces(archive, part))
            elif part == "xl/styles.xml":
                padded = any(map(_PADDED_FORMAT.search, _pieces(archive, part)))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(upload.data))
        for sheet in _sheets(upload.name, book, chosen):
            values = _as_shown(upload, sheet) if padded else sheet.iter_rows()
            name = (
                f"{upload.name}, sheet {sheet.name}" if len(book.sheet_names) > 1 else upload.name
            )
            yield Table(name, _rows(values), sheet.height, typed=True)
    except CalamineError as error:
        raise InputError(f"{upload.name} cannot be read as a workbook: {error}.") from None


def _sheets(name: str, book: CalamineWorkbook, chosen: Sequence[str]) -> list[CalamineSheet]:
    names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    for unknown in set(chosen) - set(names):
        raise InputError(f"{name} has no sheet {unknown!r}.{did_you_mean(unknown, names)}")
    sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in chosen or names]
    sheets = [sheet for sheet in sheets if sheet.height]
    if chosen:
        return sheets
    candidates = [sheet for sheet in sheets if _has_addresses(sheet)]
    if len(candidates) > 1:
        listed = ", ".join(repr(sheet.name) for sheet in candidates)
        raise QuestionError(
            Doubt.SHEETS,
            f"{name} has addresses on several sheets: {listed}.",
            "Choose with --sheet NAME, which can be repeated.",
            among=[sheet.name for sheet in candidates],
        )
    return candidates or sheets[:1]


def _has_addresses(sheet: CalamineSheet) -> bool:
    rows = islice(_rows(sheet.iter_rows()), SAMPLE_ROWS)
    return any(is_address(cell) for _, cells in rows for cell in tidy(cells))


def _rows(values: Iterable[Iterable[object]]) -> Iterator[Row]:
    for line, row in enumerate(values, 1):
        if any(cells := list(map(cell_text, row))):
            yield line, cells


def _as_shown(upload: Upload, sheet: CalamineSheet) -> Iterator[list[object]]:
    """With the zeros that a number's format puts in front. Only the slower openpyxl sees formats."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(upload.data), read_only=True, data_only=True)
    first, last = (sheet.start or (0, 0))[1], (sheet.end or (0, 0))[1]
    book[sheet.name].reset_dimensions()
    formatted = book[sheet.name].iter_rows(min_row=1, min_col=first + 1, max_col=last + 1)
    for values, cells in zip(sheet.iter_rows(), formatted, strict=False):
        yield [_pad(value, cell.number_format) for value, cell in zip(values, cells, strict=True)]


def _pad(value: object, number_format: str | None) -> object:
    if number_format and re.fullmatch(_PADDING, number_format) and cell_text(value).isdigit():
        return cell_text(value).zfill(number_format.count("0"))
    return value


def _check_extent(name: str, sheet_xml: Iterable[bytes]) -> None:
    """calamine sets memory aside for the whole rectangle, even if one far cell is all there is."""
    columns, rows = 26, 0
    for piece in sheet_xml:
        for letters in set(_FAR_CELL.findall(piece)):
            places = enumerate(reversed(letters))
            columns = max(columns, sum((letter - ord("@")) * 26**at for at, letter in places))
        rows = max([rows, *map(int, _ROW.findall(piece))])
        check_width(name, columns)
        if rows * columns > MAX_CELLS:
            raise InputError(f"{name} has a sheet over the limit of {MAX_CELLS:,} cells. Use CSV.")


def _pieces(archive: ZipFile, part: str) -> Iterator[bytes]:
    """They overlap, so that each tag is whole in one of them."""
    piece = b""
    with archive.open(part) as file:
        while more := file.read(2**20):
            piece = piece[-1000:] + more
            yield piece

"""The rows that an import did not take, as a file that can be corrected and imported.

The file has our own headings and a status on every row, so that it means the same on its own,
whichever files and options its rows came from.
"""

from dataclasses import dataclass
from typing import TextIO

from recipients.importing.columns import REJECTION_HEADINGS
from recipients.spool import Spool
from recipients.spreadsheet import BYTE_ORDER_MARK, write_csv

REJECTIONS_LISTED = 50


@dataclass(frozen=True)
class Rejection:
    file: str
    line: int
    reason: str


class Rejections:
    def __init__(self, spool: Spool[tuple[str, str, dict[str, str], list[str]]]) -> None:
        self.count = 0
        self.first: list[Rejection] = []
        self._headings: dict[str, None] = {}
        self._spool = spool

    def add(self, rejection: Rejection, cells: dict[str, str], surplus: list[str]) -> None:
        self.count += 1
        if len(self.first) < REJECTIONS_LISTED:
            self.first.append(rejection)
        self._headings.update(dict.fromkeys(cells))
        self._spool.add(
            (f"{rejection.file}, line {rejection.line}", rejection.reason, cells, surplus)
        )

    def write(self, out: TextIO) -> None:
        rows = (
            [where, reason, *map(cells.get, self._headings), *surplus]
            for where, reason, cells, surplus in self._spool
        )
        out.write(BYTE_ORDER_MARK)
        write_csv(out, [*REJECTION_HEADINGS, *self._headings], rows)

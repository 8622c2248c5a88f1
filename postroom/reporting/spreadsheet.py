"""A report's recipients as CSV."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from functools import lru_cache
from itertools import islice

from delivery.reports.listing import Listed
from postroom.reporting.shapes import clock
from recipients.spreadsheet import csv_cell

_HEADER = "email,smtp_code,enhanced_code,reason,error,failed_at,kind,outcome,at,provider\r\n"
_ROWS_IN_A_PIECE = 2000


def csv_pieces(recipients: Iterable[Listed], zone: tzinfo) -> Iterator[str]:
    show = clock(zone)

    @lru_cache(maxsize=1024)
    def cells(*values: object) -> str:
        return ",".join(map(csv_cell, values))

    lines = (
        f"{csv_cell(email)},{cells(code, enhanced, reason)},{csv_cell(error)},"
        f"{cells(kind and show(at), kind, outcome, show(at), provider)}\r\n"
        for _, outcome, email, provider, at, code, enhanced, reason, error, kind, _ in recipients
    )
    yield _HEADER
    while piece := "".join(islice(lines, _ROWS_IN_A_PIECE)):
        yield piece

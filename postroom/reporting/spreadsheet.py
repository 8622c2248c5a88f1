"""A report's recipients as CSV."""

import io
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from itertools import islice

from delivery.reports.listing import Listed
from postroom.reporting.shapes import clock
from recipients.spreadsheet import write_rows

COLUMNS = [
    *("email", "smtp_code", "enhanced_code", "reason", "error", "failed_at", "kind"),
    *("outcome", "at", "provider"),
]


def csv_pieces(recipients: Iterable[Listed], zone: tzinfo) -> Iterator[str]:
    show = clock(zone)
    rows = (
        (email, code, enhanced, reason, error, kind and show(at), kind, outcome, show(at), provider)
        for _, outcome, email, provider, at, code, enhanced, reason, error, kind, _ in recipients
    )
    piece: list[Iterable[object]] = [COLUMNS]
    while piece:
        out = io.StringIO()
        write_rows(out, piece)
        yield out.getvalue()
        piece = list(islice(rows, 2000))

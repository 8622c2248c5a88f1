"""A report's recipients as a file, which is sent while it is read."""

from collections.abc import Sequence
from urllib.parse import quote

from fastapi.concurrency import contextmanager_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from campaigns.store import Campaign
from delivery.reports.listing import Filters, all_recipients
from delivery.reports.outcomes import Outcome
from postroom.reporting.spreadsheet import csv_pieces
from postroom.web.site import PRIVATE_HEADERS
from recipients.database import Database, one_moment


def attachment(file_name: str) -> dict[str, str]:
    """The headers that make a browser save the answer."""
    naming = f"attachment; filename*=UTF-8''{quote(file_name, safe='')}"
    return PRIVATE_HEADERS | {"Content-Disposition": naming}


class RecipientsDownload(StreamingResponse):
    """Its transaction begins after the audit entry is written, and ends even if the client leaves."""

    media_type = "text/csv"

    def __init__(
        self, db: Database, campaign: Campaign, outcomes: Sequence[Outcome], filters: Filters
    ) -> None:
        self._db = db
        pieces = csv_pieces(all_recipients(db, campaign, outcomes, filters), campaign.zone)
        super().__init__(pieces, headers=attachment(f"{campaign.name}.csv"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with contextmanager_in_threadpool(one_moment(self._db)):
            await super().__call__(scope, receive, send)

"""Answers that are files, which are sent while they are read."""

from collections.abc import AsyncIterator, Sequence
from urllib.parse import quote

import anyio
from fastapi.concurrency import contextmanager_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.responses import ContentStream
from starlette.types import Receive, Scope, Send

from campaigns.store import Campaign
from delivery.reports.listing import Filters, all_recipients
from delivery.reports.outcomes import Outcome
from postroom.reporting.spreadsheet import csv_pieces
from postroom.tasks.files import KeptFile, drop_file, find_file, read_part
from postroom.web.site import PRIVATE_HEADERS, Site
from recipients.database import Database, one_moment

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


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


def kept_file(db: Database, file_id: str) -> StreamingResponse:
    """It is read through the request's own connection, which is held until the end anyway."""
    file = find_file(db, file_id)
    return _file_response(file, (read_part(db, file, number) for number in file.parts))


def download(site: Site, file: KeptFile, *, only_once: bool = False) -> StreamingResponse:
    """For a route that holds no connection. It borrows one for each part."""

    async def parts() -> AsyncIterator[bytes]:
        try:
            for number in file.parts:
                yield await site.call(read_part, file, number)
        finally:
            if only_once:
                with anyio.CancelScope(shield=True):
                    await site.call(drop_file, file.id)

    return _file_response(file, parts())


def _file_response(file: KeptFile, parts: ContentStream) -> StreamingResponse:
    headers = attachment(file.name) | {"Content-Length": str(file.size_bytes)}
    return StreamingResponse(parts, headers=headers, media_type=_media_type(file.name))


def _media_type(name: str) -> str:
    """Never one that a browser would run."""
    known = {"csv": "text/csv", "json": "application/json", "xlsx": XLSX}
    return known.get(name.rpartition(".")[2], "application/octet-stream")

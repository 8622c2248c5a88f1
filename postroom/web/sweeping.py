"""Tasks and their files, as routes use them. Whoever waits here holds no connection and no thread."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
import psycopg
from fastapi import FastAPI
from fastapi.responses import StreamingResponse
from starlette.responses import ContentStream

from postroom.tasks.files import KeptFile, drop_file, read_part
from postroom.tasks.store import Task, TaskState, find_task, forget_old_tasks
from postroom.web.downloads import attachment
from postroom.web.site import Site
from recipients.errors import UnavailableError

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

_SWEEP_SECONDS = 600


async def wait_for_task(site: Site, task_id: int, seconds: float) -> Task:
    """Returns it once it has ended, or as it is when the time is up."""
    began = anyio.current_time()
    while True:
        task = await site.call(find_task, task_id)
        waited = anyio.current_time() - began
        if task.state is not TaskState.RUNNING or waited >= seconds:
            return task
        await anyio.sleep(min(0.05 + waited / 20, 1, seconds - waited))


def download(site: Site, file: KeptFile, *, only_once: bool = False) -> StreamingResponse:
    async def parts() -> AsyncIterator[bytes]:
        try:
            for number in file.parts:
                yield await site.call(read_part, file, number)
        finally:
            if only_once:
                with anyio.CancelScope(shield=True):
                    await site.call(drop_file, file.id)

    return file_response(file, parts())


def file_response(file: KeptFile, parts: ContentStream) -> StreamingResponse:
    headers = attachment(file.name) | {"Content-Length": str(file.size_bytes)}
    return StreamingResponse(parts, headers=headers, media_type=_media_type(file.name))


def _media_type(name: str) -> str:
    """Never one that a browser would run."""
    known = {"csv": "text/csv", "json": "application/json", "xlsx": XLSX}
    return known.get(name.rpartition(".")[2], "application/octet-stream")


@asynccontextmanager
async def sweeping(app: FastAPI) -> AsyncIterator[None]:
    async def sweep() -> None:
        while True:
            with suppress(psycopg.OperationalError, UnavailableError):
                await app.state.site.call(forget_old_tasks)
            await asyncio.sleep(_SWEEP_SECONDS)

    async with anyio.create_task_group() as group:
        group.start_soon(sweep)
        yield
        group.cancel_scope.cancel()

"""Deletes old tasks and their files for as long as the server runs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
import psycopg
from fastapi import FastAPI

from postroom.tasks.store import forget_old_tasks
from recipients.errors import UnavailableError

_SWEEP_SECONDS = 600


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

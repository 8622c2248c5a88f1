"""Writes opens and clicks. All that arrive during one commit share the next.

A request is answered once its event is committed, so a killed server loses none that it answered.
But the reader comes first: while the database is slow or away, events wait in memory instead.
"""

import asyncio
import json
import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from campaigns.links import TrackedMail
from delivery.engagement.labels import Automatic, label
from recipients.database import Database, Lock, execute

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 1.0
_RETRY_SECONDS = 0.5
_CLOSING_SECONDS = 10
_MAX_WAITING = 500_000
_MAX_PER_COMMIT = 5000


class Event(NamedTuple):
    campaign_id: int
    recipient_id: int
    link_id: int | None
    """None for an open."""
    at: float
    automatic: Automatic | None


def record(db: Database, events: list[Event]) -> None:
    query = "SELECT record_engagement(%(lock)s, %(events)s::jsonb)"
    execute(db, query, lock=Lock.ENGAGEMENT.value, events=json.dumps(events))


class EventWriter:
    def __init__(self, connection: Callable[[], AbstractContextManager[Database]]) -> None:
        self._connection = connection
        self._waiting: list[Event] = []
        self._answered: asyncio.Event | None = None
        """What the requests wait for whose events no commit has taken up yet."""
        self._writing: asyncio.Task[None] | None = None
        self._is_behind = False
        self._dropped = 0

    async def add(self, mail: TrackedMail, link_id: int | None, method: str, agent: str) -> None:
        if mail.is_test:
            return
        if len(self._waiting) >= _MAX_WAITING:
            self._dropped += 1
            return
        now = time.time()
        automatic = label(method, agent, now - mail.sent_at)
        self._waiting.append(Event(mail.campaign_id, mail.recipient_id, link_id, now, automatic))
        self._writing = self._writing or asyncio.create_task(self._write_all())
        if not self._is_behind:
            if self._answered is None:
                self._answered = asyncio.Event()
                loop = asyncio.get_running_loop()
                loop.call_later(PATIENCE_SECONDS, self._lose_patience, self._answered)
            await self._answered.wait()

    async def close(self) -> None:
        if self._writing:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._writing, _CLOSING_SECONDS)
        self._dropped += len(self._waiting)
        self._tell_of_losses()

    def _lose_patience(self, answered: asyncio.Event) -> None:
        if not answered.is_set():
            self._is_behind = True
            answered.set()

    async def _write_all(self) -> None:
        has_failed = False
        taken: list[asyncio.Event] = []
        while events := self._waiting[:_MAX_PER_COMMIT]:
            if self._answered and len(events) == len(self._waiting):
                taken.append(self._answered)
                self._answered = None
            try:
                await asyncio.to_thread(self._write, events)
            except Exception as error:  # Also what an embedded server raises that cannot start.
                if not has_failed:
                    log.warning("Opens and clicks wait in memory for the database: %s", error)
                has_failed = True
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            del self._waiting[: len(events)]
            while taken:
                taken.pop().set()
            self._is_behind = len(self._waiting) > _MAX_PER_COMMIT
        self._writing = None
        self._tell_of_losses()

    def _write(self, events: list[Event]) -> None:
        with self._connection() as db:
            record(db, events)

    def _tell_of_losses(self) -> None:
        if self._dropped:
            log.error("%d opens and clicks are lost, as the database was away.", self._dropped)
            self._dropped = 0

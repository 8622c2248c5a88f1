"""The send loop's top: keeps each relay's connections busy for as long as there is mail."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from math import inf

import uvloop

from delivery.sending.agenda import Agenda
from delivery.sending.jobs import Cycle
from delivery.sending.outcomes import Outcomes
from delivery.sending.pool import Pool
from delivery.sending.recorder import Recorder
from delivery.sending.relays import Relay
from delivery.sending.supply import Supply
from delivery.settings import DeliverySettings
from delivery.smtp.connection import Connection
from delivery.smtp.dialogue import Refusal
from recipients.database import WAKE_CHANNEL, Database

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.2


class Run:
    def __init__(
        self,
        db: Database,
        settings: DeliverySettings,
        cycle: Cycle,
        agenda: Agenda,
        recorder: Recorder,
    ) -> None:
        self.on_tick: Callable[[], None] = lambda: None
        """Called several times a second, from the loop itself."""
        self.on_idle: Callable[[], bool] = lambda: False
        """Called when nothing is left. Returns whether it has made more work."""
        self._db = db
        self._home = settings.home
        self._cycle = cycle
        self._agenda = agenda
        self._recorder = recorder
        self._supply = Supply(db, settings, cycle, agenda, recorder)
        self._outcomes = Outcomes(db, settings, cycle, agenda, self._supply, recorder)
        self._changed = asyncio.Event()
        self._wake_at = 0.0

    def until_done(self) -> None:
        try:
            ready_at = uvloop.run(self._run())
        except ExceptionGroup as group:
            raise group.exceptions[0] from None  # The others are its echo on other connections.
        self._recorder.tally.troubles = self._outcomes.conclude()
        if ready_at < inf:
            then = datetime.now().astimezone() + timedelta(seconds=ready_at - time.monotonic())
            log.warning("Sending is held back until %s.", f"{then:%Y-%m-%d %H:%M:%S %Z}")

    async def _run(self) -> float:
        async with asyncio.TaskGroup() as tasks:
            pools = [
                Pool(
                    relay,
                    self._supply,
                    self._outcomes,
                    self._recorder,
                    tasks,
                    self._changed.set,
                    self._connect,
                )
                for relay in self._agenda.routes.relays
            ]
            if self._cycle.is_continuous:
                with self._listening():
                    await self._serve(pools)
                ready_at = inf
            else:
                ready_at = await self._drain(pools)
                if self.on_idle():
                    ready_at = await self._drain(pools)
            for pool in pools:
                pool.close()
            self._supply.give_back_all()
            self._agenda.review()  # Sweeps up after a campaign that was cancelled meanwhile.
        return ready_at

    async def _connect(self, relay: Relay) -> Connection | Refusal:
        from delivery.smtp.connecting import connect  # Not imported by a run with nothing due.

        return await connect(self._db, relay.settings, self._home)

    async def _drain(self, pools: list[Pool]) -> float:
        """Goes on until nothing is left. Returns when more could be sent."""
        looked_again = False
        while True:
            ready_at, is_busy = self._step(pools)
            if is_busy:
                looked_again = False
                await self._sleep()
            elif looked_again:
                return ready_at
            else:
                self._agenda.review()
                looked_again = True

    async def _serve(self, pools: list[Pool]) -> None:
        """Goes on until the cycle is stopped."""
        while True:
            if list(self._db.notifies(timeout=0)):
                self._agenda.review_at = 0
            _, is_busy = self._step(pools)
            if not is_busy:
                self.on_idle()
                if time.monotonic() >= self._cycle.ends_at:
                    return
            await self._sleep()

    def _step(self, pools: list[Pool]) -> tuple[float, bool]:
        """Returns when a mail is next ready, and whether there is work to stay for."""
        self._changed.clear()
        if time.monotonic() >= self._agenda.review_at:
            self._agenda.review()
        now = time.monotonic()
        ready_at = min(pool.staff() for pool in pools)
        # A mail that is ready already waits for a connection, which will say when it is free.
        self._wake_at = min(ready_at if ready_at > now else inf, now + _TICK_SECONDS)
        self.on_tick()
        patience = min(now + self._cycle.longest_wait_seconds, self._cycle.ends_at)
        return ready_at, ready_at < patience or any(pool.has_mail_in_flight for pool in pools)

    async def _sleep(self) -> None:
        with suppress(TimeoutError):
            # The loop's timers count whole milliseconds, and would not wait for less than one.
            async with asyncio.timeout(max(0.001, self._wake_at - time.monotonic())):
                await self._changed.wait()

    @contextmanager
    def _listening(self) -> Iterator[None]:
        """Between statements, only a notification makes the session's socket readable."""
        self._db.execute(f"LISTEN {WAKE_CHANNEL}")
        loop = asyncio.get_running_loop()
        socket = os.dup(self._db.fileno())  # libpq closes its own when the connection breaks.
        loop.add_reader(socket, self._changed.set)
        try:
            yield
        finally:
            loop.remove_reader(socket)
            os.close(socket)

"""One run of the sender, from taking the lock until nothing more is due."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from math import inf

import uvloop

from delivery.lock import become_sender, try_run_lock
from delivery.sending.agenda import Agenda
from delivery.sending.jobs import Cycle, Tally
from delivery.sending.outcomes import Outcomes
from delivery.sending.pool import Pool
from delivery.sending.recorder import Recorder
from delivery.sending.relays import Relay
from delivery.sending.supply import Supply
from delivery.settings import DeliverySettings
from recipients.database import Database

log = logging.getLogger(__name__)

# A run that could only wait for longer than this leaves the rest to the scheduler's next.
LONGEST_WAIT_SECONDS = 61
_TICK_SECONDS = 0.2


def send_cycle(
    db: Database,
    settings: DeliverySettings,
    cycle: Cycle,
    on_progress: Callable[[Tally], None] = lambda _: None,
) -> Tally | None:
    """Sends what is due. None if another run holds the lock.

    The connection becomes the run's own session. Closing it afterwards frees the lock.
    """
    if not try_run_lock(db):
        return None
    run = Run(db, settings, cycle)
    try:
        uvloop.run(run.until_done(on_progress))
    except ExceptionGroup as group:
        raise group.exceptions[0] from None  # The others are its echo on other connections.
    return run.recorder.tally


class Run:
    def __init__(self, db: Database, settings: DeliverySettings, cycle: Cycle) -> None:
        self.recorder = Recorder(db, settings.queue)
        self._cycle = cycle
        self._relays = [Relay(name, relay) for name, relay in settings.relays.items()]
        self._agenda = Agenda(db, self.recorder, cycle)
        self._supply = Supply(db, become_sender(db), settings, cycle, self._agenda, self.recorder)
        self._outcomes = Outcomes(db, self._relays, self._agenda, self._supply, self.recorder)
        self._changed = asyncio.Event()

    async def until_done(self, on_progress: Callable[[Tally], None]) -> None:
        async with asyncio.TaskGroup() as tasks:
            pools = [
                Pool(relay, self._supply, self._outcomes, self.recorder, tasks, self._changed.set)
                for relay in self._relays
            ]
            ready_at = await self._supervise(pools, on_progress)
            for pool in pools:
                pool.close()
            self._supply.give_back_all()
            self._agenda.review()  # Sweeps up after a campaign that was cancelled meanwhile.
        self.recorder.tally.troubles = self._outcomes.troubles()
        if ready_at < inf:
            then = datetime.now().astimezone() + timedelta(seconds=ready_at - time.monotonic())
            log.warning("Sending is held back until %s.", f"{then:%Y-%m-%d %H:%M:%S %Z}")

    async def _supervise(self, pools: list[Pool], on_progress: Callable[[Tally], None]) -> float:
        """Keeps the pools busy until nothing is left. Returns when more could be sent."""
        looked_again = False
        while True:
            self._changed.clear()
            if time.monotonic() >= self._agenda.review_at:
                self._agenda.review()
            ready_at = min(pool.staff() for pool in pools)
            on_progress(self.recorder.tally)
            now = time.monotonic()
            worth_waiting = ready_at < min(now + LONGEST_WAIT_SECONDS, self._cycle.ends_at)
            if worth_waiting or any(pool.has_mail_in_flight for pool in pools):
                looked_again = False
                await self._sleep(ready_at - now if ready_at > now else _TICK_SECONDS)
            elif looked_again:
                return ready_at
            else:
                self._agenda.review()
                looked_again = True

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            # The loop's timers count whole milliseconds, and would not wait for less than one.
            async with asyncio.timeout(max(0.001, min(seconds, _TICK_SECONDS))):
                await self._changed.wait()

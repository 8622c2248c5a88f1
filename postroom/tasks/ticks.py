"""The job that sends due retries, for a scheduler that can only call a URL."""

import time
from dataclasses import dataclass

from delivery.sending.jobs import Cycle, Tally
from delivery.sending.senders import send_cycle
from postroom.access.scopes import Scope
from postroom.tasks.running import Job, Work


@dataclass(frozen=True)
class Ticked:
    ok: bool = True
    """False if a relay could not be used. Nobody is lost."""
    busy: bool = False
    """Another run or a worker holds the lock, so nothing was done."""
    attempted: int = 0
    sent: int = 0
    failed: int = 0
    rescheduled: int = 0


@dataclass(frozen=True)
class Tick(Job):
    kind = "tick"
    scope = Scope.QUEUE_TICK
    takes_turn = False
    is_audited = False

    seconds: float

    def run(self, work: Work) -> Ticked:
        told, tell_at = Ticked(), 0.0

        def tell(tally: Tally) -> None:
            nonlocal told, tell_at
            if time.monotonic() >= tell_at and told != (now := _ticked(tally)):
                told, tell_at = now, time.monotonic() + 0.1
                work.so_far(told)

        cycle = Cycle(first_attempts=0, ends_at=time.monotonic() + self.seconds)
        tally = send_cycle(work.db, work.home.connect, work.home.settings, cycle, tell)
        return Ticked(busy=True) if tally is None else _ticked(tally)


def _ticked(tally: Tally) -> Ticked:
    attempted = tally.sent + tally.failed + tally.queued
    return Ticked(not tally.troubles, False, attempted, tally.sent, tally.failed, tally.queued)

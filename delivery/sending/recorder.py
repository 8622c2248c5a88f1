"""Collects what came of each job, and commits the outcomes of all connections together.

A queue entry and its ledger mark are always in one transaction. A connection asks for its last
acceptance to be committed before it sends another final dot, so a crash repeats at most one mail
per connection.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from psycopg.errors import DeadlockDetected

from delivery import ledger
from delivery.faults.classifier import Fault, Reason
from delivery.faults.verdicts import History, judge
from delivery.ledger import Mark
from delivery.queue import attempts, claims
from delivery.sending.jobs import Job, Tally
from delivery.settings import RetryPolicy
from recipients.consent import Status, suppress
from recipients.database import Database

_SENT = Mark.SENT.value


@dataclass
class _QueueChanges:
    """All that is not a mark. A commit of first-attempt acceptances has none of it."""

    failed: list[attempts.FailedAttempt] = field(default_factory=list)
    sent_ids: list[int] = field(default_factory=list)
    skipped_ids: list[int] = field(default_factory=list)
    released_ids: list[int] = field(default_factory=list)
    others: list[Callable[[Database], None]] = field(default_factory=list)


class Recorder:
    def __init__(self, db: Database, policy: RetryPolicy) -> None:
        self.tally = Tally()
        self.commits = 0
        self._db = db
        self._gathering: asyncio.Event | None = None
        self._policy = policy
        self._marks: list[tuple[int, int, int]] = []
        self._queue: _QueueChanges | None = None
        self._open_jobs: dict[int, int] = {}
        self._finished_batches: list[int] = []

    def claimed(self, batch_id: int, jobs: int) -> None:
        """The batch is released once this many of its jobs have ended."""
        if jobs:
            self._open_jobs[batch_id] = jobs
        else:
            self._finished_batches.append(batch_id)

    def sent(self, job: Job) -> None:
        self.tally.sent += 1
        self._end(job, _SENT)
        if job.entry:
            self._changes().sent_ids.append(job.entry.id)
            if job.entry.unconfirmed:
                self._count_repeat(job)

    def failed(self, job: Job, fault: Fault) -> None:
        before = job.entry.history if job.entry else History()
        verdict = judge(fault, before, self._policy)
        campaign_id = job.lane.campaign.id
        if verdict.wait is None:
            self.tally.failed += 1
        else:
            self.tally.queued += 1
        self._end(job, (Mark.FAILED if verdict.wait is None else Mark.WAITING).value)
        changes = self._changes()
        changes.failed.append(
            {
                "id": job.entry.id if job.entry else None,
                "campaign_id": campaign_id,
                "recipient_id": job.recipient.id,
                "batch_id": job.batch_id,
                "position": job.position,
                "email": job.recipient.email,
                "provider": job.lane.provider,
                "attempts": verdict.history.attempts,
                "counted_attempts": verdict.history.counted_attempts,
                "unconfirmed": verdict.history.unconfirmed,
                "wait_seconds": None if verdict.wait is None else verdict.wait.total_seconds(),
                "smtp_code": fault.smtp_code,
                "enhanced_code": fault.enhanced_code,
                "reason": fault.reason,
                "error": fault.error,
            }
        )
        if before.unconfirmed and fault.reason is Reason.UNCONFIRMED:
            self._count_repeat(job)
        if verdict.suppress:
            address, cause = job.recipient.address, f"campaign:{campaign_id}"
            changes.others.append(
                lambda db: suppress(db, address, Status.BOUNCED, cause, fault.error)
            )

    def skipped(self, job: Job) -> None:
        self.tally.skipped += 1
        self._end(job, Mark.SKIPPED.value)
        if job.entry:
            self._changes().skipped_ids.append(job.entry.id)

    def untried(self, job: Job) -> None:
        """Leaves the recipient pending or waiting, as before the claim."""
        self._end(job, None)
        if job.entry:
            self._changes().released_ids.append(job.entry.id)

    async def committed(self, commits_then: int, meanwhile: Callable[[], None]) -> None:
        """Returns once what was recorded while `commits` had this value is durable."""
        if self.commits != commits_then:
            return
        if self._gathering:
            await self._gathering.wait()
            return
        gathering = self._gathering = asyncio.Event()
        # Every connection whose reply has come joins in: one pass of the loop reads the replies,
        # and the next acts on them. With less, connections settle into two alternating groups.
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        self.commit(meanwhile)  # If this raises, the others stay waiting until they are cancelled.
        self._gathering = None
        gathering.set()

    def commit(self, meanwhile: Callable[[], None] | None = None) -> None:
        """`meanwhile` may be called while the database works, and so must not use it."""
        if self._queue:
            try:
                self._commit_with(self._queue)
            except DeadlockDetected:  # With someone's bulk action, which has now gone ahead.
                self._commit_with(self._queue)
        elif self._marks:
            ledger.mark(self._db, self._marks, meanwhile)
        self._marks = []
        self._queue = None
        self.commits += 1
        if self._finished_batches:
            ledger.release_batches(self._db, self._finished_batches)
            self._finished_batches = []

    def _commit_with(self, changes: _QueueChanges) -> None:
        db = self._db
        with db.transaction():
            if changes.failed:
                attempts.record_failed(db, changes.failed)
            if changes.sent_ids:
                attempts.record_sent(db, changes.sent_ids)
            if changes.skipped_ids:
                attempts.record_skipped(db, changes.skipped_ids)
            if changes.released_ids:
                claims.release_entries(db, changes.released_ids)
            if self._marks:
                ledger.mark(db, self._marks)
            for change in changes.others:
                change(db)

    def _end(self, job: Job, mark: int | None) -> None:
        if mark is not None:
            self._marks.append((job.batch_id, job.position, mark))
        if job.entry is None:
            self._open_jobs[job.batch_id] -= 1
            if not self._open_jobs[job.batch_id]:
                del self._open_jobs[job.batch_id]
                self._finished_batches.append(job.batch_id)

    def _count_repeat(self, job: Job) -> None:
        self._changes().others.append(lambda db: ledger.count_repeat(db, job.batch_id))

    def _changes(self) -> _QueueChanges:
        self._queue = self._queue or _QueueChanges()
        return self._queue

"""A relay's connections: opens them as mail comes, and carries mail over each."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from math import inf

from delivery.dkim.signing import MAX_SIGNATURE_BYTES
from delivery.faults.classifier import Fault, Reason
from delivery.sending.jobs import Mail
from delivery.sending.outcomes import Outcomes
from delivery.sending.recorder import Recorder
from delivery.sending.relays import Relay
from delivery.sending.supply import Supply
from delivery.smtp.connection import Connection
from delivery.smtp.dialogue import Refusal, Stage

_IDLE_SECONDS = 10
_WIDEN_SECONDS = 10
_NO_SMTPUTF8 = Fault.ours(
    Reason.NEEDS_SMTPUTF8, "The address needs SMTPUTF8 (RFC 6531), which the relay does not offer."
)


class Pool:
    def __init__(
        self,
        relay: Relay,
        supply: Supply,
        outcomes: Outcomes,
        recorder: Recorder,
        tasks: asyncio.TaskGroup,
        on_change: Callable[[], None],
        connect: Callable[[Relay], Awaitable[Connection | Refusal]],
    ) -> None:
        self.relay = relay
        self._supply = supply
        self._outcomes = outcomes
        self._recorder = recorder
        self._tasks = tasks
        self._on_change = on_change
        self._connect = connect
        self._opening: set[asyncio.Task[None]] = set()
        self._open = 0
        self._idle: list[asyncio.Future[bool]] = []
        self._answers = False
        """Whether the last try for a connection succeeded."""
        self._limit = relay.settings.connections
        self._widen_at = inf
        self._closed = False

    @property
    def has_mail_in_flight(self) -> bool:
        return self._open > len(self._idle)

    def staff(self) -> float:
        """Puts a connection to work if a mail is ready. Returns when one next is."""
        now = time.monotonic()
        self.relay.tick(now)
        if self.relay.is_down:
            return inf
        ready_at = self._supply.ready_at(self.relay)
        if ready_at > now:
            return ready_at
        if self._idle:
            self._idle.pop().set_result(True)
            return ready_at
        if now > self._widen_at:
            self._limit = min(self._limit + 1, self.relay.settings.connections)
            self._widen_at = now + _WIDEN_SECONDS
        # One connection goes first, so that a wrong password is not tried ten times at once.
        at_once = 3 * self._open if self._answers and self._open else 1
        while len(self._opening) < min(at_once, self._limit - self._open):
            self._opening.add(self._tasks.create_task(self._serve()))
        return ready_at

    def close(self) -> None:
        """For when no mail is in flight."""
        self._closed = True
        for task in self._opening:
            task.cancel()
        while self._idle:
            self._idle.pop().set_result(False)

    async def _serve(self) -> None:
        connection = await self._connect(self.relay)
        self._opening.discard(asyncio.current_task())
        if self._closed:  # Before Python 3.12, `wait_for` can swallow the cancellation.
            if isinstance(connection, Connection):
                connection.abort()
            return
        self._answers = isinstance(connection, Connection)
        self._on_change()
        if isinstance(connection, Refusal):
            if self._open or self._opening:  # It takes fewer connections than we may open.
                self._limit = self._open + len(self._opening)
                self._widen_at = time.monotonic() + _WIDEN_SECONDS
            else:
                self._outcomes.unreachable(self.relay, connection)
            return
        self._open += 1
        try:
            used = False
            while not (used and connection.broken):
                self._recorder.connections += 1
                await self._carry(connection, used)
                self._recorder.connections -= 1
                self._recorder.commit()
                self._on_change()
                if (
                    connection.broken
                    or self._is_spent(connection)
                    or not await self._wait_for_mail()
                ):
                    break
                used = True  # A relay may close a connection that has idled, and is not at fault.
            self._open -= 1
            self._on_change()
            await connection.quit()
        finally:
            connection.abort()

    async def _wait_for_mail(self) -> bool:
        woken = asyncio.get_running_loop().create_future()
        self._idle.append(woken)
        await asyncio.wait([woken], timeout=_IDLE_SECONDS)
        if not woken.done():
            self._idle.remove(woken)
        return woken.done() and bool(woken.result())

    async def _carry(self, connection: Connection, used: bool) -> None:
        """Sends mail for as long as there is some."""
        recorder, outcomes = self._recorder, self._outcomes
        accepted_during = -1
        mail = self._begin(connection)
        self._on_change()  # There may be work for a further connection.
        while mail:
            following = None
            refusal = await connection.answer()
            if refusal is None:
                message = [await mail.signing] if mail.signing else mail.message
                if seconds := mail.route.wait_before_dot():
                    await asyncio.sleep(seconds)
                following = self._take(connection)
                await recorder.committed(accepted_during, self._supply.render_ahead)
                if connection.broken:
                    refusal = Refusal(Stage.MAIL, None, connection.broken)
                elif not self._supply.is_still_wanted(mail):
                    # After a 354 there is no other way out: RSET would be text, a dot would send.
                    connection.abort()
                    self._supply.put_back(mail.job)
                    self._put_back(following)
                    return
                else:
                    connection.send(message, following.envelope if following else None)
                    refusal = await connection.answer()
            if refusal is None:
                outcomes.accepted(mail)
            elif not outcomes.refused(mail, refusal, used_connection=used):
                connection.abort()
            accepted_during = recorder.commits
            used = True
            if connection.broken and (refusal or not following):
                self._put_back(following)
                break
            mail = following or self._begin(connection)

    def _begin(self, connection: Connection) -> Mail | None:
        mail = self._take(connection)
        if mail:
            connection.begin(mail.envelope)
        return mail

    def _take(self, connection: Connection) -> Mail | None:
        if self.relay.is_down or self._is_spent(connection):
            return None
        mail = self._supply.take(self.relay)
        if mail is None:
            return None
        if len(mail.job.lane.choice) > 1:
            self._on_change()  # It may be another relay's turn now.
        if fault := _unfit(mail, connection):
            self._outcomes.unfit(mail, fault)
            return None
        return mail

    def _is_spent(self, connection: Connection) -> bool:
        return connection.transactions == self.relay.settings.max_messages_per_connection

    def _put_back(self, mail: Mail | None) -> None:
        if mail:
            self._supply.put_back(mail.job)


def _unfit(mail: Mail, connection: Connection) -> Fault | None:
    if not connection.offers_smtputf8 and mail.envelope.needs_smtputf8:
        return _NO_SMTPUTF8
    if not connection.max_message_bytes:
        return None
    size = sum(map(len, mail.message)) + (MAX_SIGNATURE_BYTES if mail.signing else 0)
    if size > connection.max_message_bytes:
        error = (
            f"The mail has {size:,} bytes, and the relay takes {connection.max_message_bytes:,}."
        )
        return Fault.ours(Reason.MESSAGE_TOO_BIG, error)
    return None

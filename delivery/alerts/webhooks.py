"""Makes the calls that wait in the outbox, from a thread with its own connection.

A call is made at least once. One that fails is repeated later, and nothing here can hold up mail.
"""

import base64
import hmac
import html
import json
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.types.json import Jsonb

from delivery.monitoring.health import Health
from delivery.settings import DeliverySettings
from delivery.settings.alerts import AlertSettings, EventSettings
from recipients.database import Database, Lock, execute, fetch_all, try_lock, unlock
from recipients.errors import UnavailableError

if TYPE_CHECKING:
    import httpx

log = logging.getLogger(__name__)

GIVE_UP_DAYS = 7
_POLL_SECONDS = 1
_CALL_SECONDS = 5
_FAREWELL_SECONDS = 10
_AFTER_FAILURE_SECONDS = 15
_REFUSALS_OF_ONE_CALL = (400, 409, 413, 422)


@dataclass(frozen=True)
class _Call:
    id: int
    call_id: str
    body: dict[str, Any]


def alert_on_change(db: Database, settings: AlertSettings, health: Health) -> None:
    """Of senders that see the same change, the row lock lets only one tell of it."""
    if not settings.webhook_url:
        return
    is_red = bool(health.problems)
    with db.transaction():
        turning = "UPDATE health_alert SET is_red = %(red)s WHERE is_red <> %(red)s"
        if not execute(db, turning, red=is_red) or not (is_red or settings.notify_on_recovery):
            return
        since = health.oldest_undeliverable_since if is_red else None
        text = " ".join(health.problems) or "The mail queue has recovered."
        body = {
            "text": html.escape(f"Postroom: {text}", quote=False),  # Slack reads <…> as markup.
            "state": "red" if is_red else "recovered",
            "oldestUndeliverableSince": since and int(since.timestamp()),
        }
        execute(db, "INSERT INTO outbox (channel, body) VALUES ('health', %(b)s)", b=Jsonb(body))


def drop_unwanted_calls(db: Database, settings: DeliverySettings) -> None:
    query = """
        DELETE FROM outbox
        WHERE channel <> ALL (%(wanted)s::text[]) OR created_at < now() - %(days)s * interval '1 day'
    """
    execute(db, query, wanted=list(_urls(settings)), days=GIVE_UP_DAYS)


@contextmanager
def posting_webhooks(connect: Callable[[], Database], settings: DeliverySettings) -> Iterator[None]:
    """Posts for as long as it is open, and for a few seconds more if calls are left."""
    ending = threading.Event()
    threads = [
        threading.Thread(
            target=_Poster(connect, channel, url, settings).run, args=[ending], daemon=True
        )
        for channel, url in _urls(settings).items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        ending.set()
        deadline = time.monotonic() + _FAREWELL_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))


def _urls(settings: DeliverySettings) -> dict[str, str]:
    urls = {"health": settings.alerts.webhook_url, "event": settings.events and settings.events.url}
    return {channel: url.get_secret_value() for channel, url in urls.items() if url}


class _Poster:
    def __init__(
        self, connect: Callable[[], Database], channel: str, url: str, settings: DeliverySettings
    ) -> None:
        self._connect = connect
        self._channel = channel
        self._url = url
        self._signing = settings.events if channel == "event" else None
        self._client: httpx.Client | None = None
        self._resume_at = 0.0

    def run(self, ending: threading.Event) -> None:
        while not ending.is_set():
            try:
                with self._connect() as db:
                    while not ending.wait(_POLL_SECONDS):
                        self._post_due(db)
                    self._post_due(db)
                    return
            except (psycopg.OperationalError, UnavailableError):
                ending.wait(_POLL_SECONDS)  # The sender reports it.

    def _post_due(self, db: Database) -> None:
        # One poster per channel at a time, so that no call is made twice and alerts keep their order.
        lock = Lock.EVENT_CALLS if self._signing else Lock.HEALTH_CALLS
        if not try_lock(db, lock):
            return
        due = _DUE_EVENTS if self._signing else _DUE_ALERT
        while time.monotonic() > self._resume_at and (calls := fetch_all(db, _Call, due)):
            for call in calls:
                status, trouble = self._post(call)
                if 200 <= status < 300:
                    execute(db, "DELETE FROM outbox WHERE id = %(id)s", id=call.id)
                    continue
                log.warning(
                    "The %s webhook failed, and will be repeated: %s", self._channel, trouble
                )
                execute(db, _POSTPONE, id=call.id)
                # A receiver that refuses one event may well take the next.
                if not (self._signing and status in _REFUSALS_OF_ONE_CALL):
                    self._resume_at = time.monotonic() + _AFTER_FAILURE_SECONDS
                    break
        unlock(db, lock)

    def _post(self, call: _Call) -> tuple[int, str]:
        """Returns the HTTP status or 0, and words for it without the URL: Slack's is a secret."""
        import httpx  # 80 ms that a run with nothing to tell does not spend

        self._client = self._client or httpx.Client(timeout=_CALL_SECONDS, follow_redirects=False)
        body = json.dumps(call.body).encode()
        headers = {"Content-Type": "application/json", "User-Agent": "Postroom"}
        if self._signing:
            headers |= _signature_headers(self._signing, call.call_id, body)
        try:
            with self._client.stream("POST", self._url, content=body, headers=headers) as response:
                if response.headers.get("content-length", "").isdigit() and (
                    int(response.headers["content-length"]) < 2**16
                ):
                    list(response.iter_raw())  # So that the connection serves the next call.
                return response.status_code, f"HTTP status {response.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            return 0, f"{type(error).__name__} {error}".replace(self._url, "its URL")


def _signature_headers(settings: EventSettings, call_id: str, body: bytes) -> dict[str, str]:
    """By the Standard Webhooks specification, for which receivers find a library in any language."""
    timestamp = str(int(time.time()))
    signature = hmac.digest(settings.key, f"{call_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": call_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


_DUE_EVENTS = """
    SELECT id, call_id::text, body FROM outbox WHERE channel = 'event' AND next_attempt_at <= now()
    ORDER BY next_attempt_at, id LIMIT 100
"""
_DUE_ALERT = """
    SELECT id, call_id::text, body
    FROM (SELECT * FROM outbox WHERE channel = 'health' ORDER BY id LIMIT 1) AS oldest
    WHERE next_attempt_at <= now()
"""
# An alert is tried at each run. An event that keeps failing waits up to an hour.
_POSTPONE = """
    UPDATE outbox SET attempts = attempts + 1, next_attempt_at = now() + CASE channel
        WHEN 'event' THEN least((attempts + 1) ^ 2, 60) * interval '1 minute' ELSE interval '0' END
    WHERE id = %(id)s
"""

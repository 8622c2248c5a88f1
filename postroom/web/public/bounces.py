"""`/hooks/…`: providers tell of bounces and complaints. A route exists only if it is configured."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from delivery.bounces.findings import Bounce
from delivery.bounces.providers import read_plain
from delivery.bounces.recording import Recorder
from delivery.bounces.sns import ForgedError, Subscriber
from postroom.web.public.bearer import bears
from postroom.web.site import Site
from recipients.errors import InputError, UnavailableError

log = logging.getLogger(__name__)


def routes(site: Site) -> APIRouter:
    router = APIRouter(prefix="/hooks")
    settings = site.settings.bounces

    def record(source: str, bounces: list[Bounce]) -> Response:
        with site.public_pool.connection() as db:
            recorder = Recorder(db, site.signer, site.settings, vouched_for=True)
            readings = recorder.record([(source, each) for each in bounces])
        tally = recorder.tally
        return JSONResponse(
            {"received": len(readings), "known": tally.known, "suppressed": tally.suppressed}
        )

    async def answer(request: Request, read: Callable[[bytes], list[Bounce]]) -> Response:
        source = request.url.path
        try:
            body = await request.body()
            return await run_in_threadpool(lambda: record(source, read(body)))
        except HTTPException as error:  # The body is too large.
            return _refusal(error.status_code, error.detail)
        except (InputError, ClientDisconnect) as error:
            return _refusal(400, str(error))
        except (ForgedError, UnavailableError) as error:
            log.warning("Refused a call to %s. %s", source, error)  # SNS shows its answers nowhere.
            return _refusal(403 if isinstance(error, ForgedError) else 503, str(error))

    if settings.sns_topics:
        subscriber = Subscriber(settings.sns_topics)

        @router.post("/ses")
        async def ses(request: Request) -> Response:
            return await answer(request, subscriber.take)

    if token := settings.webhook_token:

        @router.post("/bounces")
        async def plain(request: Request) -> Response:
            if not bears(request.headers.get("authorization", ""), token):
                return _refusal(401, "Give the webhook token.", {"WWW-Authenticate": "Bearer"})
            return await answer(request, lambda body: read_plain(body, datetime.now(UTC).date()))

    return router


def _refusal(status: int, error: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": error}, status, headers)

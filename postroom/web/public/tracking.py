"""Tracked links and the open pixel. Neither reads a cookie or the client's address."""

import base64
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from campaigns.links import TrackedMail
from campaigns.tracking.following import REMEMBERED_TARGETS, Click, Follower
from campaigns.tracking.targets import Target, find_target, newest_targets
from delivery.engagement.recording import EventWriter
from postroom.web.site import PRIVATE_HEADERS, Site

_PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==")


def routes(site: Site) -> APIRouter:
    follower = Follower(site.signer)
    writer = EventWriter(site.public_pool.connection)

    @asynccontextmanager
    async def running(_: object) -> AsyncIterator[None]:
        with site.public_pool.connection() as db:
            for target in reversed(newest_targets(db, REMEMBERED_TARGETS // 2)):
                follower.remember(target)
        yield
        await writer.close()

    router = APIRouter(lifespan=running)

    def stored_target(click: Click) -> Target | None:
        with site.public_pool.connection() as db:
            return find_target(db, click.mail.campaign_id, click.key)

    async def record(request: Request, mail: TrackedMail, link_id: int | None) -> None:
        await writer.add(mail, link_id, request.method, request.headers.get("user-agent", ""))

    # Parameters that FastAPI validates would cost more than all the rest.
    @router.api_route("/c/{token}/{key}", methods=["GET", "HEAD"])
    async def follow(request: Request) -> Response:
        click = follower.read(request.path_params["token"], request.path_params["key"])
        if not click:
            raise HTTPException(404)
        target = follower.remembered(click)
        if not target and (target := await run_in_threadpool(stored_target, click)):
            follower.remember(target)
        if not (target and (location := follower.location(click, target))):
            raise HTTPException(404)
        await record(request, click.mail, target.link_id)
        return Response(status_code=302, headers={**PRIVATE_HEADERS, "Location": location})

    @router.api_route("/o/{token}", methods=["GET", "HEAD"])
    async def pixel(request: Request) -> Response:
        mail = site.signer.read_tracking_token(request.path_params["token"])
        if not mail:
            raise HTTPException(404)
        await record(request, mail, None)
        return Response(_PIXEL, media_type="image/gif", headers=PRIVATE_HEADERS)

    return router

"""Puts the web application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import psycopg
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from postroom.home import Home
from postroom.web import bounces, images, metrics, readers
from postroom.web.site import Site, page
from recipients.errors import UnavailableError


def create_app(home: Home) -> FastAPI:
    site = Site(home)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with site.pool:
            yield

    app = FastAPI(lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    app.include_router(readers.routes(site))
    app.include_router(images.routes(site))
    app.include_router(metrics.routes(site))
    app.include_router(bounces.routes(site))
    app.add_exception_handler(HTTPException, _not_found)
    app.add_exception_handler(psycopg.OperationalError, _unavailable)
    app.add_exception_handler(UnavailableError, _unavailable)
    return app


def _not_found(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return page(
        "notice.html",
        error.status_code,
        title="This link does not work",
        text="Part of it may have been lost in copying. Please try the link in the mail again.",
    )


def _unavailable(_: Request, error: Exception) -> Response:
    response = page(
        "notice.html",
        503,
        title="Please try again in a minute",
        text="We cannot reach our records just now, so nothing has been changed.",
    )
    response.headers["Retry-After"] = "60"
    return response

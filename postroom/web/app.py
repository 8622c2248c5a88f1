"""Puts the web application together."""

from fastapi import FastAPI, Request, Response

from postroom.home import Home
from postroom.web import admin, api, public
from postroom.web.refusals import EXPECTED, refusal_for
from postroom.web.site import Site

MAX_BODY_BYTES = 2**20
"""Unless a route says otherwise."""


def create_app(home: Home, *, public_only: bool = False) -> FastAPI:
    site = Site(home)
    app = FastAPI(
        lifespan=lambda _: site.running(),
        openapi_url=None,
        redirect_slashes=False,
        max_body_size=MAX_BODY_BYTES,
    )
    app.state.site = site
    guarded = [] if public_only else [api, admin]
    for router in [*public.routers(site), *(part.router for part in guarded)]:
        app.include_router(router)

    def refuse(request: Request, error: Exception) -> Response:
        section = "/" + request.url.path.split("/")[1]
        part = next((each for each in guarded if section == each.PREFIX), public)
        refusal = refusal_for(error)
        response: Response = part.refuse(request, refusal)
        response.headers.update(refusal.headers)
        return response

    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, refuse)
    return app

"""`/metrics`: the file that senders write. It needs no database, so it still tells of a dead one."""

import hmac
from typing import Annotated

from fastapi import APIRouter, Header, Response
from fastapi.responses import PlainTextResponse

from postroom.web.site import PRIVATE_HEADERS, Site


def routes(site: Site) -> APIRouter:
    router = APIRouter()
    if (token := site.settings.metrics.token) is None:
        return router
    expected = token.get_secret_value().encode()

    @router.get("/metrics")
    def metrics(authorization: Annotated[str, Header()] = "") -> Response:
        scheme, _, given = authorization.partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), expected):
            return PlainTextResponse(
                "Give the metrics token.\n", 401, {"WWW-Authenticate": "Bearer"}
            )
        try:
            text = site.settings.metrics_path.read_text()
        except FileNotFoundError:
            return PlainTextResponse("No sender has written metrics yet.\n", 503)
        return Response(text, headers=PRIVATE_HEADERS, media_type="text/plain; version=0.0.4")

    return router

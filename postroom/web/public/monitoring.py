"""`/health`, and `/metrics` with the file that senders write. Neither needs the database."""

from typing import Annotated

from fastapi import APIRouter, Header, Response
from fastapi.responses import PlainTextResponse

from postroom.web.public.bearer import bears
from postroom.web.site import PRIVATE_HEADERS, Site


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/health")
    async def health() -> Response:
        return PlainTextResponse("Serving.\n", headers=PRIVATE_HEADERS)

    if (token := site.settings.metrics.token) is None:
        return router

    @router.get("/metrics")
    def metrics(authorization: Annotated[str, Header()] = "") -> Response:
        if not bears(authorization, token):
            return PlainTextResponse(
                "Give the metrics token.\n", 401, {"WWW-Authenticate": "Bearer"}
            )
        try:
            text = site.settings.metrics_path.read_text()
        except FileNotFoundError:
            return PlainTextResponse("No sender has written metrics yet.\n", 503)
        return Response(text, headers=PRIVATE_HEADERS, media_type="text/plain; version=0.0.4")

    return router

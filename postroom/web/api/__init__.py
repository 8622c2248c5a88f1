"""The HTTP API, for programs."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from postroom.web.refusals import Refusal

PREFIX = "/api"
router = APIRouter(prefix=PREFIX)


def refuse(_: Request, refusal: Refusal) -> Response:
    return JSONResponse({"error": refusal.message}, refusal.status)

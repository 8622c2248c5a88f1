"""The pages for those who sign in."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from postroom.web.refusals import Refusal

PREFIX = "/app"
router = APIRouter(prefix=PREFIX)


def refuse(_: Request, refusal: Refusal) -> Response:
    return PlainTextResponse(refusal.message, refusal.status)

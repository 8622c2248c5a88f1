"""The pages for those who sign in."""

from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from postroom.web.admin import (
    administration,
    audience,
    campaigns,
    overview,
    queue,
    reports,
    signing_in,
    tasks,
    templates,
)
from postroom.web.admin.view import PREFIX as PREFIX
from postroom.web.admin.view import RefusedFormError, View
from postroom.web.refusals import Refusal

_TITLES = {403: "That is not allowed", 404: "That is not here", 503: "Please try again in a minute"}

router = APIRouter()
for module in (
    overview,
    templates,
    signing_in,
    tasks,
    audience,
    campaigns,
    queue,
    reports,
    administration,
):
    router.include_router(module.router, prefix=PREFIX)


def refuse(request: Request, refusal: Refusal) -> Response:
    if isinstance(refusal.cause, RefusedFormError):
        return refusal.cause.page
    view: View = getattr(request.state, "view", None) or View(request)
    if refusal.status == 401 and request.method == "GET":
        wanted = request.scope["raw_path"].decode() + f"?{request.url.query}".rstrip("?")
        return view.redirect(f"{PREFIX}/sign-in?{urlencode({'then': wanted})}")
    view.error = refusal.message
    response = view.page("refusal.html", title=_TITLES.get(refusal.status, "That did not work"))
    response.status_code = refusal.status
    return response

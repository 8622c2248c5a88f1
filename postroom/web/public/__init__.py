"""What has to face the internet: readers' pages, images, tracking and providers' webhooks."""

from fastapi import APIRouter, Request, Response

from campaigns.viewing import Viewer
from postroom.web.public import archive, bounces, images, monitoring, readers, sign_up, tracking
from postroom.web.public.clerk import Clerk
from postroom.web.public.rendering import notice
from postroom.web.refusals import Refusal
from postroom.web.site import Site

_NOTICES = {413: "too_large", 429: "too_often", 500: "broken", 503: "unavailable"}


def routers(site: Site) -> list[APIRouter]:
    viewer, clerk = Viewer(site.settings.public_url or ""), Clerk(site.home)
    return [
        tracking.routes(site),  # First, as it is asked most.
        readers.routes(site, viewer, clerk),
        *(module.routes(site) for module in (images, monitoring, bounces)),
        sign_up.routes(site, clerk),
        archive.routes(site, viewer),
    ]


def refuse(request: Request, refusal: Refusal) -> Response:
    return notice(request, _NOTICES.get(refusal.status, "not_found"), status=refusal.status)

"""What has to face the internet: readers' pages, images, tracking and providers' webhooks."""

from fastapi import APIRouter, Request, Response

from postroom.web.public import bounces, images, metrics, readers
from postroom.web.public.rendering import page
from postroom.web.refusals import Refusal
from postroom.web.site import Site


def routers(site: Site) -> list[APIRouter]:
    return [module.routes(site) for module in (readers, images, metrics, bounces)]


def refuse(_: Request, refusal: Refusal) -> Response:
    if refusal.status == 503:
        title = "Please try again in a minute"
        text = "We cannot reach our records just now, so nothing has been changed."
    else:
        title = "This link does not work"
        text = "Part of it may have been lost in copying. Please try the link in the mail again."
    return page("notice.html", refusal.status, title=title, text=text)

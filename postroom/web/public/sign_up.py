"""`/subscribe`, the form that other sites may post to or frame, and `/s/…`, which confirms."""

import logging
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from campaigns.revisions import usual_sender
from postroom.web.public.clerk import Clerk, confirming_sender
from postroom.web.public.rendering import SIGN_UP_PATH, Sender, language_of, notice, page
from postroom.web.site import Site
from recipients.database import Database
from recipients.errors import UnavailableError
from recipients.lists import open_lists
from recipients.sign_ups import (
    Application,
    BadEntryError,
    SignUp,
    confirm_sign_up,
    find_sign_up,
    request_sign_up,
)
from recipients.text import MAX_NAME_LENGTH

log = logging.getLogger(__name__)

_Offered = Annotated[list[str], Query(alias="list", default_factory=list)]
_Chosen = Annotated[list[str], Form(alias="list", default_factory=list)]
_Typed = Annotated[str, Form()]


def routes(site: Site, clerk: Clerk) -> APIRouter:
    router = APIRouter(lifespan=clerk.running)
    settings = site.settings.sign_up

    def form(request: Request, offered: list[str], asked: Application | None = None) -> Response:
        with site.public_pool.connection() as db:
            lists = [each for each in open_lists(db) if {*each.names} & {*offered} or not offered]
            if not lists:
                return notice(request, "closed", status=404)
            try:
                sender = Sender.of(confirming_sender(db, site.settings, [e.id for e in lists]))
            except UnavailableError as error:
                log.warning("%s", error)
                return notice(request, "closed", status=503)
            wrong = None
            if asked:
                client = request.client.host if request.client else ""
                try:
                    request_sign_up(db, asked, client, settings.per_client_per_hour)
                except BadEntryError as error:
                    wrong = error.entry
                else:
                    clerk.wake()
                    return notice(request, "requested", sender)
        return page(
            request,
            "sign-up.html",
            sender,
            422 if wrong else 200,
            lists=lists,
            asked=asked or Application("", "", offered, ""),
            wrong=wrong,
            ask_name=settings.ask_name,
            max_name_length=MAX_NAME_LENGTH,
        )

    @router.api_route(SIGN_UP_PATH, methods=["GET", "HEAD"])
    def show(request: Request, offered: _Offered) -> Response:
        return form(request, offered)

    @router.post(SIGN_UP_PATH)
    def submit(
        request: Request,
        offered: _Offered,
        chosen: _Chosen,
        email: _Typed = "",
        first_name: _Typed = "",
    ) -> Response:
        name = first_name if settings.ask_name else ""
        return form(request, offered, Application(email, name, chosen, language_of(request)))

    def confirmation(request: Request, db: Database, found: SignUp | None, done: bool) -> Response:
        if found is None:
            return page(request, "expired.html", status=404)
        sender = Sender.of(settings.sender or usual_sender(db, found.list_ids), found.language)
        return page(request, "confirm.html", sender, sign_up=found, done=done or found.is_confirmed)

    @router.api_route("/s/{token}", methods=["GET", "HEAD"])
    def ask(request: Request, token: str) -> Response:
        with site.public_pool.connection() as db:
            return confirmation(request, db, find_sign_up(db, token), False)

    @router.post("/s/{token}")
    def confirm(request: Request, token: str) -> Response:
        with site.public_pool.connection() as db:
            if found := confirm_sign_up(db, token):
                clerk.wake()
            return confirmation(request, db, found, True)

    return router

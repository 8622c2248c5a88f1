"""Addresses that get no campaigns because they bounced or complained."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from delivery.bounces.history import lift
from postroom.access.scopes import Scope
from postroom.web.admin.guard import user_with
from postroom.web.admin.view import View
from postroom.web.site import Db
from recipients.consent import bars_on
from recipients.database import Database
from recipients.suppressions import SuppressedAs, list_suppressions, suppress

router = APIRouter()

Reader = Annotated[View, user_with(Scope.RECIPIENTS_READ)]
Writer = Annotated[View, user_with(Scope.RECIPIENTS_WRITE)]

_ADDRESSES_A_PAGE = 50


@router.get("/suppressions")
def suppressions_page(
    view: Reader, db: Db, q: str = "", status: Literal[SuppressedAs, ""] = "", after: str = ""
) -> Response:
    return _suppressions(view, db, q, status or None, after)


@router.post("/suppressions")
def suppress_address(view: Writer, db: Db) -> Response:
    email = view.text("email").strip()
    status: SuppressedAs = "complained" if view.text("as") == "complained" else "bounced"
    with view.refusing_on(lambda: _suppressions(view, db)):
        suppress(db, email, status, view.actor.name, view.text("evidence"))
    if not bars_on(db, email):
        return view.redirect("/app/suppressions", "That person was erased, and gets no campaigns.")
    view.actor.subject = f"{email}: {status}"
    address = f"/app/suppressions?{urlencode({'q': email})}"
    return view.redirect(address, f"{email} gets no more campaigns.")


@router.post("/suppressions/lift")
def lift_suppression(view: Writer, db: Db) -> Response:
    view.actor.subject = email = view.text("lifted")
    with view.refusing_on(lambda: _suppressions(view, db)):
        left = lift(db, email)
    if not left:
        notice = f"{email} gets campaigns again."
    elif all(each.list_name for each in left):
        notice = f"{email} gets campaigns again, except from the lists that they have left."
    else:
        notice = f"The bounce is lifted, but {email} has opted out and still gets no campaigns."
    return view.redirect(f"/app/suppressions?{view.request.url.query}".rstrip("?"), notice)


def _suppressions(
    view: View, db: Database, q: str = "", status: SuppressedAs | None = None, after: str = ""
) -> Response:
    found = list_suppressions(db, _ADDRESSES_A_PAGE + 1, after, status, q)
    return view.page(
        "administration/suppressions.html",
        suppressions=found[:_ADDRESSES_A_PAGE],
        has_more=len(found) > _ADDRESSES_A_PAGE,
        asked={"q": q, "status": status or ""},
        after=after,
    )

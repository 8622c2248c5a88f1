"""`/api/suppressions`"""

from operator import attrgetter
from typing import Annotated

from pydantic import Field

from delivery.bounces.history import lift
from postroom.web.api.paging import Page, Paging
from postroom.web.api.recipients import Reader, Writer
from postroom.web.api.routing import api_router
from postroom.web.api.schemas import Email, Given, Shown
from postroom.web.site import Db
from recipients import suppressions
from recipients.consent import Bar, bars_on
from recipients.suppressions import SuppressedAs, Suppression

router = api_router("Suppressions")


class NewSuppression(Given):
    email: Email
    status: SuppressedAs = "bounced"
    """A complaint can never be lifted."""
    evidence: Annotated[str, Field(min_length=1, max_length=2000)]


class Bars(Shown):
    bars: list[Bar]
    """The suppressions and opt-outs that now keep campaigns from the address."""


@router.get("/suppressions")
def list_suppressions(
    _: Reader, db: Db, paging: Paging, status: SuppressedAs | None = None
) -> Page[Suppression]:
    """Addresses that have bounced or complained, in alphabetical order."""
    found = suppressions.list_suppressions(db, paging.rows, paging.after, status)
    return paging.page(found, attrgetter("address"))


@router.post("/suppressions")
def suppress_address(actor: Writer, db: Db, new: NewSuppression) -> Bars:
    suppressions.suppress(db, new.email, new.status, actor.name, new.evidence)
    bars = bars_on(db, new.email)
    actor.subject = new.email if bars else ""  # Otherwise they were erased.
    return Bars(bars=bars)


@router.get("/suppressions/{email}")
def show_suppressions(_: Reader, db: Db, email: Email) -> Bars:
    """Why an address gets no campaigns."""
    return Bars(bars=bars_on(db, email))


@router.post("/suppressions/{email}/lift")
def lift_suppression(_: Writer, db: Db, email: Email) -> Bars:
    """Lets an address that bounced get campaigns again. A complaint or an opt-out stays."""
    return Bars(bars=lift(db, email))

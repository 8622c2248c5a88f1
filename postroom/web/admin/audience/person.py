"""One person: their fields, lists, consent and mails, and what they may ask for."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic_core import to_json

from campaigns.store import all_campaigns
from delivery.people.erasure import erase
from delivery.people.history import history_of
from delivery.reports.explanations import explain
from postroom.access.scopes import Scope
from postroom.web.admin.audience.fields import changed_fields, field_controls, tags_typed
from postroom.web.admin.audience.routing import Reader, Writer
from postroom.web.admin.guard import user_with
from postroom.web.admin.view import View
from postroom.web.downloads import attachment
from postroom.web.ids import Id
from postroom.web.site import Db
from recipients import consent, editing
from recipients.database import Database
from recipients.editing import Changes
from recipients.lists import all_lists, find_list
from recipients.people import email_of
from recipients.tags import join_tags

router = APIRouter(prefix="/people/{person_id}")

_MAX_FORM_BYTES = 16 * 2**20


@router.get("")
def person_page(view: Reader, db: Db, person_id: Id) -> Response:
    person = history_of(db, email_of(db, person_id))
    lists = {each.name: each for each in all_lists(db)}
    own = [each.name for each in person.lists if each.name in lists]
    usual = [field for name in own for field in lists[name].field_names]
    return view.page(
        "audience/person.html",
        here=f"/app/people/{person_id}",
        person=person,
        controls=field_controls(db, person.fields, usual),
        tags=join_tags(person.tags, ", "),
        lists=lists,
        other_lists=[name for name in lists if name not in own],
        campaigns={each.name: each.id for each in all_campaigns(db)},
        explain=explain,
    )


@router.post("", max_body_size=_MAX_FORM_BYTES)
def edit_recipient(view: Writer, db: Db, person_id: Id) -> Response:
    email = _subject(view, db, person_id)
    with view.refusing_on(lambda: person_page(view, db, person_id)):
        now, before = set(tags_typed(view)), set(tags_typed(view, "was.tags"))
        changes = Changes(changed_fields(view), [*now - before], [*before - now])
        editing.edit_recipient(db, email, changes, view.actor.name)
    return _back(view, person_id, "The details are saved.")


@router.post("/join")
def add_to_list(view: Writer, db: Db, person_id: Id) -> Response:
    name = view.text("list")
    email = _subject(view, db, person_id, name)
    with view.refusing_on(lambda: person_page(view, db, person_id)):
        changes = Changes(add_lists=[find_list(db, name).name])
        editing.edit_recipient(db, email, changes, view.actor.name)
    return _back(view, person_id, f"They are now on {name}.")


@router.post("/remove")
def remove_from_list(view: Writer, db: Db, person_id: Id) -> Response:
    name = view.text("list")
    email = _subject(view, db, person_id, name)
    with view.refusing_on(lambda: person_page(view, db, person_id)):
        editing.edit_recipient(db, email, Changes(remove_lists=[name]), view.actor.name)
    return _back(view, person_id, f"They are no longer on {name}.")


@router.post("/unsubscribe")
def unsubscribe_recipient(view: Writer, db: Db, person_id: Id) -> Response:
    name = view.text("list") or None
    email = _subject(view, db, person_id, name)
    with view.refusing_on(lambda: person_page(view, db, person_id)):
        consent.unsubscribe(db, email, view.actor.name, name)
    return _back(view, person_id, f"They are unsubscribed from {name or 'all lists'}.")


@router.post("/resubscribe")
def resubscribe_recipient(view: Writer, db: Db, person_id: Id) -> Response:
    name = view.text("back_on") or None
    email = _subject(view, db, person_id, name)
    with view.refusing_on(lambda: person_page(view, db, person_id)):
        consent.resubscribe(db, email, view.actor.name, view.text("reason")[:2000], name)
    return _back(view, person_id, "They are subscribed again, and the reason is on record.")


@router.get("/export")
def export_recipient(
    view: Annotated[View, user_with(Scope.RECIPIENTS_READ, audited=True)], db: Db, person_id: Id
) -> Response:
    history = history_of(db, _subject(view, db, person_id))
    headers = attachment(f"person-{person_id}.json")
    return Response(to_json(history, indent=2), headers=headers, media_type="application/json")


@router.post("/erase")
def erase_recipient(view: Writer, db: Db, person_id: Id) -> Response:
    view.actor.subject = ""  # The audit log must not be the one place that still names them.
    erase(db, view.site.settings, email_of(db, person_id))
    return view.redirect("/app/people", "The person is erased.")


def _subject(view: View, db: Database, person_id: int, list_name: str | None = None) -> str:
    """Returns their address, having noted it for the audit log."""
    email = email_of(db, person_id)
    view.actor.subject = f"{email}: {list_name}" if list_name else email
    return email


def _back(view: View, person_id: int, notice: str) -> Response:
    return view.redirect(f"/app/people/{person_id}", notice)

"""Segments, and the builder that shows who is in one while it is being made."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import APIRouter, Response
from starlette.datastructures import ImmutableMultiDict

from postroom.web.admin.audience.people import count_if_valid, fields_to_show
from postroom.web.admin.audience.routing import Reader, Writer, is_quick, part_if
from postroom.web.admin.view import View
from postroom.web.ids import Id
from postroom.web.site import Db
from recipients.database import Database
from recipients.errors import InputError
from recipients.lists import all_lists
from recipients.searching import Search, count_recipients, find_recipients
from recipients.segments import store
from recipients.segments.compiling import campaign_names
from recipients.segments.rows import COMPARISONS, Row, Rules, filter_of, rules_of, subjects
from recipients.segments.store import Segment

router = APIRouter()

_PEOPLE_SHOWN = 8
_FIRST_RULES = Rules(True, [Row("email", "contains")])


@dataclass(frozen=True)
class Draft:
    """What the builder's form holds: rules, or else a typed filter."""

    rules: Rules | None
    text: str = ""

    def filter(self, db: Database) -> str:
        if not (self.rules or self.text):
            raise InputError("Type a filter.")
        return filter_of(db, self.rules) if self.rules else self.text


@router.get("/segments")
def segments_page(view: Reader, db: Db) -> Response:
    segments, kinds = store.all_segments(db), subjects(db)
    is_small = is_quick(view, db, 2 * len(segments))
    rows = [
        (e, rules_of(kinds, e.filter), part_if(is_small, partial(segment_counted, view, db, e.id)))
        for e in segments
    ]
    return view.page("audience/segments.html", segments=rows)


@router.get("/segments/new")
def new_segment_page(view: Writer, db: Db) -> Response:
    return _builder(view, db, None)


@router.get("/segments/preview")
def segment_preview(view: Reader, db: Db) -> Response:
    return _preview(view, db, _sent(view.request.query_params) or Draft(None))


@router.post("/segments")
def create_segment(view: Writer, db: Db) -> Response:
    view.actor.subject = name = view.text("name").strip()
    with view.refusing_on(lambda: _builder(view, db, None)):
        store.create_segment(db, name, (_sent(view.form) or Draft(None)).filter(db))
    return view.redirect("/app/segments", f"The segment {name} is saved.")


@router.get("/segments/{segment_id}")
def segment_page(view: Reader, db: Db, segment_id: Id) -> Response:
    return _builder(view, db, store.segment_by_id(db, segment_id))


@router.get("/segments/{segment_id}/count")
def segment_counted(view: Reader, db: Db, segment_id: Id) -> Response:
    search = Search(segment=store.segment_by_id(db, segment_id).name)
    return view.part("audience/segment-count.html", count=count_if_valid(db, search))


@router.post("/segments/{segment_id}")
def save_segment(view: Writer, db: Db, segment_id: Id) -> Response:
    view.actor.subject = name = store.segment_by_id(db, segment_id).name
    with view.refusing_on(lambda: segment_page(view, db, segment_id)):
        store.save_segment(db, name, (_sent(view.form) or Draft(None)).filter(db))
    return view.redirect("/app/segments", f"The segment {name} is saved.")


@router.post("/segments/{segment_id}/delete")
def delete_segment(view: Writer, db: Db, segment_id: Id) -> Response:
    view.actor.subject = name = store.segment_by_id(db, segment_id).name
    with view.refusing_on(lambda: segment_page(view, db, segment_id)):
        store.delete_segment(db, name)
    return view.redirect("/app/segments", f"The segment {name} is deleted.")


def _builder(view: View, db: Database, segment: Segment | None) -> Response:
    query, kinds = view.request.query_params, subjects(db)
    draft, wanted = _sent(view.form) or _sent(query), query.get("as")
    if draft is None:
        draft, wanted = Draft(None, segment.filter if segment else ""), wanted or "rows"
    if wanted:
        draft = _converted(db, kinds, draft, as_rows=wanted == "rows")
    return view.page(
        "audience/segment.html",
        segment=segment,
        draft=draft,
        kinds=kinds,
        comparisons=COMPARISONS,
        names={
            "list": [each.name for each in all_lists(db)],
            "segment": [each.name for each in store.all_segments(db) if each != segment],
            "campaign": campaign_names(db),
        },
        is_beyond_rows=wanted == "rows" and not draft.rules,
        preview=part_if(is_quick(view, db, 2), lambda: _preview(view, db, draft)),
    )


def _converted(db: Database, kinds: dict[str, str], draft: Draft, *, as_rows: bool) -> Draft:
    """It stays as it is if the other form cannot hold it."""
    with suppress(InputError):
        if draft.rules and not as_rows:
            rows = [each for each in draft.rules.rows if each.is_filled]
            return Draft(None, filter_of(db, Rules(draft.rules.needs_all, rows)) if rows else "")
        if as_rows and not draft.rules:
            return Draft(rules_of(kinds, draft.text) if draft.text else _FIRST_RULES, draft.text)
    return draft


def _preview(view: View, db: Database, draft: Draft) -> Response:
    values: dict[str, object] = {"count": None, "problem": None}
    if draft.text or (draft.rules and any(each.is_filled for each in draft.rules.rows)):
        try:
            search = Search(filter=draft.filter(db))
            count = count_recipients(db, search)
            people = find_recipients(db, search, _PEOPLE_SHOWN) if count.recipients else []
            values |= {"count": count, "people": people, "fields": fields_to_show(people)}
            values["filter"] = search.filter
        except InputError as error:
            values["problem"] = str(error)
    return view.part("audience/segment-preview.html", **values)


def _sent(given: ImmutableMultiDict[str, Any]) -> Draft | None:
    if "filter" in given:
        return Draft(None, str(given["filter"]).strip())
    if "match" not in given:
        return None
    columns = (map(str, given.getlist(each)) for each in ("subject", "comparison", "value"))
    return Draft(Rules(given["match"] != "any", list(map(Row, *columns))))

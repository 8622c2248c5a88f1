"""`/api/lists`"""

from typing import Annotated

from pydantic import Field

from postroom.web.api.paging import Page, Paging
from postroom.web.api.recipients import Reader, Writer
from postroom.web.api.routing import api_router
from postroom.web.api.schemas import Given
from postroom.web.site import Db
from recipients import lists
from recipients.lists import MAX_DESCRIPTION_LENGTH, ListChanges, ListSummary
from recipients.text import MAX_NAME_LENGTH

router = api_router("Lists")


class ListSettings(Given):
    """What is left out stays as it is, and an empty text takes a thing away."""

    title: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None
    """What readers see. A list without one is never named to them."""
    description: Annotated[str, Field(max_length=MAX_DESCRIPTION_LENGTH)] | None = None
    is_open: bool | None = None
    """Whether anyone may sign up for it."""


class NewList(ListSettings):
    name: Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


@router.get("/lists")
def list_lists(_: Reader, db: Db, paging: Paging) -> Page[ListSummary]:
    """With how many are on each."""
    return paging.by_name(lists.list_summaries(db))


@router.post("/lists", status_code=201)
def create_list(actor: Writer, db: Db, new: NewList) -> ListSummary:
    actor.subject = new.name
    lists.create_list(db, new.name, ListChanges(**new.model_dump(exclude={"name"})))
    return show_list(actor, db, new.name)


@router.get("/lists/{name}")
def show_list(_: Reader, db: Db, name: str) -> ListSummary:
    return lists.list_summaries(db, lists.find_list(db, name).id)[0]


@router.patch("/lists/{name}")
def edit_list(actor: Writer, db: Db, name: str, changes: ListSettings) -> ListSummary:
    lists.edit_list(db, name, ListChanges(**dict(changes)))
    return show_list(actor, db, name)

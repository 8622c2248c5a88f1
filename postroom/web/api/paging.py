"""Cursor paging. A cursor holds the last item's key, so no change skips or repeats an item."""

import base64
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query

from postroom.web.api.schemas import Shown
from postroom.web.ids import MAX_BIG_ID
from recipients.errors import InputError

Item = TypeVar("Item")

_FOREIGN = "This cursor is not from this listing. Give the next_cursor of its last page."


class Page(Shown, Generic[Item]):
    items: list[Item]
    next_cursor: str | None
    """For the parameter `cursor`. It is null on the last page."""


@dataclass(frozen=True)
class _Paging:
    limit: int
    after: str
    """The key of the last item before this page. Empty on the first."""

    @property
    def rows(self) -> int:
        """How many to fetch: the one too many shows that there is a next page."""
        return self.limit + 1

    @property
    def after_id(self) -> int:
        digits = self.after or "0"
        if not (digits.isdecimal() and len(digits) < 20 and int(digits) <= MAX_BIG_ID):
            raise InputError(_FOREIGN)
        return int(digits)

    def page(
        self, found: Iterable[Item], key: Callable[[Item], object] = attrgetter("id")
    ) -> Page[Item]:
        """Of rows that were fetched in the key's order, from `after` on."""
        items = list(found)
        if len(items) <= self.limit:
            return Page(items=items, next_cursor=None)
        cursor = base64.urlsafe_b64encode(str(key(items[self.limit - 1])).encode())
        return Page(items=items[: self.limit], next_cursor=cursor.decode().rstrip("="))

    def by_name(
        self, everything: Iterable[Item], name: Callable[[Item], str] = attrgetter("name")
    ) -> Page[Item]:
        """For what there is so little of that all of it is at hand."""
        later = (each for each in sorted(everything, key=name) if name(each) > self.after)
        return self.page(islice(later, self.rows), name)


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000, description="Items on the page.")] = 100,
    cursor: Annotated[
        str, Query(pattern="^[A-Za-z0-9_-]*$", description="The last page's `next_cursor`.")
    ] = "",
) -> _Paging:
    try:
        after = base64.urlsafe_b64decode(cursor + "==").decode()
    except ValueError:
        raise InputError(_FOREIGN) from None
    return _Paging(limit, after)


Paging = Annotated[_Paging, Depends(_paging)]

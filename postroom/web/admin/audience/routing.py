"""What the routes that deal with recipients have in common."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Response
from markupsafe import Markup

from postroom.access.scopes import Scope
from postroom.web.admin.guard import user_with
from postroom.web.admin.view import View
from recipients.database import Database
from recipients.people import highest_recipient_id

Reader = Annotated[View, user_with(Scope.RECIPIENTS_READ)]
Writer = Annotated[View, user_with(Scope.RECIPIENTS_WRITE)]
Starter = Annotated[View, user_with(Scope.RECIPIENTS_WRITE, audited=False)]
"""For a route whose task writes the audit entry."""
Downloader = Annotated[View, user_with(Scope.RECIPIENTS_WRITE, audited=True)]

QUICK_ROWS = 20_000
"""So many recipients are searched in about 20 ms."""


def is_quick(view: View, db: Database, passes: int = 1) -> bool:
    """Whether a page may read every recipient so often. Without scripts, a user asks it to `wait`."""
    return "wait" in view.request.query_params or passes * highest_recipient_id(db) <= QUICK_ROWS


def part_if(is_wanted: bool, part: Callable[[], Response]) -> Markup | None:
    """With None, the macro `later` has the browser fetch it from the part's own route."""
    return Markup(bytes(part().body).decode()) if is_wanted else None

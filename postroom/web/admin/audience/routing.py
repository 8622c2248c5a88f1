"""What this section's routes have in common."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Path, Response
from markupsafe import Markup

from postroom.access.scopes import Scope
from postroom.tasks.files import find_file, read_part
from postroom.web.admin.guard import user_with
from postroom.web.admin.view import View
from postroom.web.tasks import file_response
from recipients.database import Database
from recipients.people import highest_recipient_id

Reader = Annotated[View, user_with(Scope.RECIPIENTS_READ)]
Writer = Annotated[View, user_with(Scope.RECIPIENTS_WRITE)]
Starter = Annotated[View, user_with(Scope.RECIPIENTS_WRITE, audited=False)]
"""For a route whose task writes the audit entry."""
Downloader = Annotated[View, user_with(Scope.RECIPIENTS_WRITE, audited=True)]
Id = Annotated[int, Path(ge=1, le=2**31 - 1)]

QUICK_ROWS = 20_000
"""So many recipients are searched in about 20 ms."""


def is_quick(view: View, db: Database, passes: int = 1) -> bool:
    """Whether a page may read every recipient so often. Without scripts, a user asks it to `wait`."""
    return "wait" in view.request.query_params or passes * highest_recipient_id(db) <= QUICK_ROWS


def part_if(is_wanted: bool, part: Callable[[], Response]) -> Markup | None:
    """With None, the macro `later` has the browser fetch it from the part's own route."""
    return Markup(bytes(part().body).decode()) if is_wanted else None


def kept_file(db: Database, file_id: str) -> Response:
    """It is read through the request's own connection, which is held until the end anyway."""
    file = find_file(db, file_id)
    return file_response(file, (read_part(db, file, number) for number in file.parts))

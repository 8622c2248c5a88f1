"""Bounces that no signed id ties to a mail of ours. Anyone can write one, so a person judges them."""

from dataclasses import dataclass
from datetime import datetime

from delivery.bounces.findings import Kind
from recipients.database import Database, execute, fetch_all, fetch_one
from recipients.errors import InputError, NotFoundError
from recipients.suppressions import SuppressedAs, suppress

_STATUS_OF: dict[str, SuppressedAs] = {
    Kind.HARD: "bounced",
    Kind.SOFT: "bounced",
    Kind.COMPLAINT: "complained",
}


@dataclass(frozen=True)
class Unmatched:
    id: int
    received_at: datetime
    email: str | None
    address: str | None
    """None if it names no valid one."""
    kind: str
    error: str
    source: str
    is_recipient: bool
    suppressed_as: list[str]

    @property
    def would_suppress_as(self) -> SuppressedAs | None:
        """None if believing it would change nothing."""
        status = _STATUS_OF.get(self.kind)
        is_news = not {status, "complained"} & set(self.suppressed_as)
        return status if self.address and is_news else None


@dataclass(frozen=True)
class BounceSearch:
    address_part: str = ""
    kind: str | None = None
    dismissed: bool = False


_SELECT = """
    SELECT id, received_at, email, address, kind, error, source,
           EXISTS (SELECT FROM recipient WHERE address = bounce.address OFFSET 0) AS is_recipient,
           ARRAY(SELECT status FROM suppression WHERE address = bounce.address) AS suppressed_as
    FROM bounce
"""
_FOUND = """
    NOT matched AND dismissed = %(dismissed)s AND kind = coalesce(%(kind)s, kind)
    AND strpos(lower(coalesce(email, '')), lower(%(address_part)s)) > 0
    AND id < coalesce(%(before)s::bigint, 9223372036854775807)
"""


def list_unmatched(
    db: Database, search: BounceSearch, limit: int, before_id: int | None = None
) -> list[Unmatched]:
    """The newest first."""
    query = f"{_SELECT} WHERE {_FOUND} ORDER BY id DESC LIMIT %(limit)s"
    return fetch_all(db, Unmatched, query, **vars(search), before=before_id, limit=limit)


def set_dismissed(db: Database, bounce_id: int, dismissed: bool) -> Unmatched:
    """The row stays, so that reading the same mail again does not bring it back."""
    query = "UPDATE bounce SET dismissed = %(dismissed)s WHERE id = %(id)s AND NOT matched"
    execute(db, query, id=bounce_id, dismissed=dismissed)
    bounce = fetch_one(db, Unmatched, f"{_SELECT} WHERE id = %(id)s AND NOT matched", id=bounce_id)
    if bounce is None:
        raise NotFoundError("There is no such unmatched bounce.")
    return bounce


def dismiss_all(db: Database, search: BounceSearch, before_id: int) -> int:
    query = f"UPDATE bounce SET dismissed = true WHERE {_FOUND}"
    return execute(db, query, **vars(search), before=before_id)


def believe(db: Database, bounce_id: int, source: str) -> Unmatched:
    """Suppresses the address that it names, and dismisses it."""
    with db.transaction():
        bounce = set_dismissed(db, bounce_id, True)
        if not (bounce.address and bounce.would_suppress_as):
            raise InputError("That bounce names no address that is still to be suppressed.")
        evidence = f"{bounce.error} (unmatched, from {bounce.source})".strip()
        suppress(db, bounce.address, bounce.would_suppress_as, source, evidence)
    return bounce

"""Looks recipients up by address or id."""

from dataclasses import dataclass
from typing import Any

from recipients.addresses import parse_address
from recipients.database import (
    Database,
    fetch_column,
    fetch_many,
    fetch_one,
    fetch_value,
    integer_array,
)
from recipients.errors import NotFoundError

ERASED_EMAIL = "erased@example.com"  # Nobody's address (RFC 2606), and yet valid in a filter.


@dataclass(slots=True)
class Recipient:
    """Not frozen, since a frozen dataclass takes three times as long to make, once per mail."""

    id: int
    email: str
    address: str
    fields: dict[str, Any]


NOBODY = Recipient(0, "reader@example.org", "reader@example.org", {})
"""Stands in where a mail is to be shown and there is no one to show it for."""

_SELECT = "SELECT id, email, address, fields FROM recipient"


def find_recipient(db: Database, email: str) -> Recipient:
    key = parse_address(email).key
    found = fetch_one(db, Recipient, f"{_SELECT} WHERE address = %(key)s", key=key)
    if found is None:
        raise NotFoundError(f"{email} is not among the recipients.")
    return found


def recipient_by_id(db: Database, recipient_id: int) -> Recipient | None:
    return fetch_one(db, Recipient, f"{_SELECT} WHERE id = %(id)s", id=recipient_id)


def email_of(db: Database, found_id: int) -> str:
    """By an id that a search has given, which may be an unconfirmed sign-up's."""
    query = """
        SELECT email FROM recipient WHERE id = %(id)s AND NOT is_erased
        UNION ALL
        SELECT email FROM sign_up WHERE id = %(id)s
    """
    if email := fetch_value(db, query, id=found_id):
        return str(email)
    raise NotFoundError("There is no such person. They may have been erased.")


def highest_recipient_id(db: Database) -> int:
    """Tells at once about how many there are."""
    return int(fetch_value(db, "SELECT coalesce(max(id), 0) FROM recipient"))


def addresses_beginning(db: Database, beginning: str, count: int) -> list[str]:
    query = """
        SELECT email FROM recipient
        WHERE address >= %(start)s AND address < %(start)s || chr(1114111) AND NOT is_erased
        ORDER BY address LIMIT %(count)s
    """
    return fetch_column(db, query, start=beginning.strip().lower(), count=count)


def load_recipients(db: Database, ids: list[int]) -> dict[int, Recipient]:
    query = """
        SELECT json_agg(json_build_array(id, email, address, fields))::text
        FROM recipient WHERE id = ANY (%(ids)s::integer[])
    """
    return {each.id: each for each in fetch_many(db, Recipient, query, ids=integer_array(ids))}

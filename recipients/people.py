"""One recipient at a time."""

import json
from dataclasses import dataclass
from typing import Any

from recipients.addresses import parse_address
from recipients.database import Database, fetch_one, fetch_value, integer_array
from recipients.errors import InputError


@dataclass(slots=True)
class Recipient:
    """Not frozen, since a frozen dataclass takes three times as long to make, once per mail."""

    id: int
    email: str
    address: str
    fields: dict[str, Any]


_SELECT = "SELECT id, email, address, fields FROM recipient"


def find_recipient(db: Database, email: str) -> Recipient:
    key = parse_address(email).key
    found = fetch_one(db, Recipient, f"{_SELECT} WHERE address = %(key)s", key=key)
    if found is None:
        raise InputError(f"{email} is not among the recipients.")
    return found


def recipient_by_id(db: Database, recipient_id: int) -> Recipient | None:
    return fetch_one(db, Recipient, f"{_SELECT} WHERE id = %(id)s", id=recipient_id)


def load_recipients(db: Database, ids: list[int]) -> dict[int, Recipient]:
    # As one JSON text, since decoding each row's fields on its own takes three times as long.
    rows = fetch_value(
        db,
        """
        SELECT json_agg(json_build_array(id, email, address, fields))::text
        FROM recipient WHERE id = ANY (%(ids)s::integer[])
        """,
        ids=integer_array(ids),
    )
    return {row[0]: Recipient(*row) for row in json.loads(rows or "[]")}

"""Exports a list, with each member's status and fields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

from recipients.database import Database, stream
from recipients.lists import MailingList, members_field_names
from recipients.spreadsheet import write_csv


@dataclass(frozen=True)
class Member:
    email: str
    status: str
    fields: dict[str, Any]


def members(db: Database, mailing_list: MailingList) -> Iterator[Member]:
    return stream(
        db,
        Member,
        """
        SELECT email, fields, coalesce(
            (SELECT status FROM barred WHERE address = recipient.address ORDER BY rank LIMIT 1),
            'subscribed'
        ) AS status
        FROM membership JOIN recipient ON recipient.id = recipient_id
        WHERE list_id = %(list)s
        ORDER BY recipient_id
        """,
        list=mailing_list.id,
    )


def export_csv(db: Database, mailing_list: MailingList, out: TextIO) -> None:
    """Writes a file that an import reads back as the same people, fields and statuses."""
    names = list(
        dict.fromkeys(mailing_list.field_names + members_field_names(db, [mailing_list.id]))
    )
    rows = (
        [member.email, member.status, *map(member.fields.get, names)]
        for member in members(db, mailing_list)
    )
    write_csv(out, ["email", "status", *names], rows)

"""Lists, and the fields that their members have."""

from collections.abc import Sequence
from dataclasses import dataclass

from recipients.database import Database, fetch_all, fetch_column, fetch_value
from recipients.errors import InputError, NotFoundError, did_you_mean

MAX_NAME_LENGTH = 100


@dataclass(frozen=True)
class MailingList:
    id: int
    name: str
    field_names: list[str]


def all_lists(db: Database) -> list[MailingList]:
    return fetch_all(db, MailingList, "SELECT id, name, field_names FROM list ORDER BY name")


def find_list(db: Database, name: str) -> MailingList:
    known = {each.name: each for each in all_lists(db)}
    if name not in known:
        hint = did_you_mean(name, known) or " `postroom recipients import` makes one."
        raise NotFoundError(f'There is no list "{name}".{hint}')
    return known[name]


def check_name(name: str, of_what: str) -> None:
    if not (name and name == name.strip() and name.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise InputError(
            f"{name!r} cannot be a {of_what}'s name: give up to {MAX_NAME_LENGTH} printable "
            "characters with no space at either end."
        )


def ensure_list(db: Database, name: str, field_names: Sequence[str]) -> int:
    """Makes the list if it is new, notes the fields that it now has, and returns its id."""
    check_name(name, "list")
    list_id: int = fetch_value(
        db,
        """
        INSERT INTO list (name, field_names) VALUES (%(name)s, %(fields)s::text[])
        ON CONFLICT (name) DO UPDATE SET field_names = list.field_names || ARRAY(
            SELECT field FROM unnest(excluded.field_names) AS field
            WHERE field <> ALL (list.field_names)
        )
        RETURNING id
        """,
        name=name,
        fields=list(field_names),
    )
    return list_id


def members_field_names(db: Database, list_ids: Sequence[int]) -> list[str]:
    """The fields that members have a value for, whichever list brought it. Reads every member."""
    return fetch_column(
        db,
        """
        SELECT DISTINCT jsonb_object_keys(fields) FROM recipient
        WHERE id IN (SELECT recipient_id FROM membership WHERE list_id = ANY (%(lists)s))
        ORDER BY 1
        """,
        lists=list(list_ids),
    )

"""Lists, and the fields that their members have."""

from collections.abc import Sequence
from dataclasses import dataclass

from recipients.database import Database, execute, fetch_all, fetch_column, fetch_value
from recipients.errors import ConflictError, InputError, NotFoundError, did_you_mean

MAX_NAME_LENGTH = 100
MAX_DESCRIPTION_LENGTH = 500


@dataclass(frozen=True)
class MailingList:
    id: int
    name: str
    field_names: list[str]
    title: str | None
    """What readers see. A list without one is never named to them."""
    description: str | None
    is_open: bool
    """Whether anyone may sign up for it."""


@dataclass(frozen=True)
class ListSummary:
    name: str
    title: str | None
    description: str | None
    is_open: bool
    recipients: int
    """With the unconfirmed, and those who have opted out or are suppressed."""
    mailable: int
    unconfirmed: int


@dataclass(frozen=True)
class ListChanges:
    """None leaves a thing as it is, and an empty text takes it away."""

    title: str | None = None
    description: str | None = None
    is_open: bool | None = None


def all_lists(db: Database) -> list[MailingList]:
    query = "SELECT id, name, field_names, title, description, is_open FROM list ORDER BY name"
    return fetch_all(db, MailingList, query)


def open_lists(db: Database) -> list[MailingList]:
    return [each for each in all_lists(db) if each.is_open]


def list_summaries(db: Database) -> list[ListSummary]:
    query = """
        WITH bar AS MATERIALIZED (
            SELECT recipient.id, list_id FROM recipient JOIN (
                SELECT address, list_id FROM opt_out UNION ALL SELECT address, NULL FROM suppression
            ) AS reason USING (address)
        )
        SELECT name, title, description, is_open, members + unconfirmed AS recipients,
               members - barred AS mailable, unconfirmed
        FROM list,
        LATERAL (SELECT count(*) AS members FROM membership WHERE list_id = list.id) AS m,
        LATERAL (SELECT count(*) AS unconfirmed FROM unconfirmed WHERE list_id = list.id) AS u,
        LATERAL (
            SELECT count(*) AS barred FROM membership WHERE list_id = list.id AND recipient_id IN (
                SELECT id FROM bar WHERE bar.list_id IS NULL OR bar.list_id = list.id
            )
        ) AS b
        ORDER BY name
    """
    return fetch_all(db, ListSummary, query)


def create_list(db: Database, name: str, changes: ListChanges) -> MailingList:
    check_name(name, "list")
    with db.transaction():
        query = "INSERT INTO list (name) VALUES (%(name)s) ON CONFLICT DO NOTHING"
        if not execute(db, query, name=name):
            raise ConflictError(f'There is a list "{name}" already.')
        return edit_list(db, name, changes)


def edit_list(db: Database, name: str, changes: ListChanges) -> MailingList:
    with db.transaction():
        execute(db, "SELECT FROM list WHERE name = %(name)s FOR NO KEY UPDATE", name=name)
        old = find_list(db, name)
        title = _line(changes.title, old.title, "title", MAX_NAME_LENGTH)
        description = _line(
            changes.description, old.description, "description", MAX_DESCRIPTION_LENGTH
        )
        is_open = old.is_open if changes.is_open is None else changes.is_open
        if is_open and not title:
            raise InputError("A list that is open for sign-up needs a title, which readers see.")
        query = """
            UPDATE list SET title = %(title)s, description = %(description)s, is_open = %(is_open)s
            WHERE id = %(id)s
        """
        execute(db, query, id=old.id, title=title, description=description, is_open=is_open)
        return find_list(db, name)


def _line(given: str | None, old: str | None, what: str, max_length: int) -> str | None:
    if given is None:
        return old
    line = " ".join(given.split())
    if len(line) > max_length or any(character < " " for character in line):
        raise InputError(f"A list's {what} is text of up to {max_length} characters.")
    return line or None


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

"""Finds and counts recipients by words, a filter or a list."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from recipients.addresses import parse_address
from recipients.audience import barred, reading_everyone
from recipients.consent import Status
from recipients.database import Database, fetch_all, fetch_one, fetch_value
from recipients.errors import InputError
from recipients.lists import MailingList, find_list, list_summaries
from recipients.segments.compiling import Conditions


@dataclass(frozen=True)
class Search:
    words: str = ""
    """Parts of the address or of text fields. A whole address finds just that one."""
    filter: str | None = None
    segment: str | None = None
    list_name: str | None = None
    status: Status | None = None
    """On the list, if one is named."""

    def whole_list(self, db: Database) -> MailingList | None:
        """The list, if nothing else is asked for."""
        is_whole = self == Search(list_name=self.list_name)
        return find_list(db, self.list_name) if self.list_name and is_whole else None


@dataclass(frozen=True)
class Found:
    id: int
    email: str
    status: str
    tags: list[str]
    fields: dict[str, Any]


@dataclass(frozen=True)
class Count:
    recipients: int
    mailable: int


def find_recipients(db: Database, search: Search, limit: int, after_id: int = 0) -> list[Found]:
    where, bars, conditions = _conditions(db, search)
    if whole := search.whole_list(db):
        # A join would walk past everyone who was added before its members: 0.9 s for 900,000.
        where = f"""id = ANY (ARRAY(
            SELECT recipient_id FROM membership
            WHERE list_id = {conditions.bind(whole.id)} AND recipient_id > %(after)s
            ORDER BY recipient_id LIMIT %(limit)s
        ))"""
    query = f"""
        SELECT id, email, tags, fields,
               coalesce((
                   SELECT status FROM {bars} WHERE address = recipient.address ORDER BY rank LIMIT 1
               ), 'subscribed') AS status
        FROM recipient WHERE {where} AND id > %(after)s ORDER BY id LIMIT %(limit)s
    """
    query = f"""
        ({query}) UNION ALL
        SELECT id, email, tags, fields, 'unconfirmed' FROM {_unconfirmed(db, conditions, search)}
        AND id > %(after)s ORDER BY id LIMIT %(limit)s
    """
    with reading_everyone(db):
        return fetch_all(db, Found, query, **conditions.parameters(), after=after_id, limit=limit)


def count_recipients(db: Database, search: Search) -> Count:
    if (whole := search.whole_list(db)) and (summaries := list_summaries(db, whole.id)):
        return Count(summaries[0].recipients, summaries[0].mailable)
    where, bars, conditions = _conditions(db, search)
    query = f"""
        SELECT count(*) AS recipients,
               count(*) FILTER (WHERE address NOT IN (SELECT address FROM {bars})) AS mailable
        FROM recipient WHERE {where}
    """
    with reading_everyone(db):
        count = fetch_one(db, Count, query, **conditions.parameters())
    assert count
    query = f"SELECT count(*) FROM {_unconfirmed(db, conditions, search)}"
    return Count(
        count.recipients + fetch_value(db, query, **conditions.parameters()), count.mailable
    )


def _conditions(db: Database, search: Search) -> tuple[str, str, Conditions]:
    conditions = Conditions(db)
    list_ids = [] if search.list_name is None else [find_list(db, search.list_name).id]
    parts = ["NOT is_erased", _by_words(conditions, search.words)]
    if search.filter is not None:
        parts.append(conditions.of_filter(search.filter))
    if search.segment is not None:
        parts.append(conditions.of_segment(search.segment))
    if list_ids:
        parts.append(conditions.on_lists(list_ids))
    bars = barred(conditions, list_ids)
    if search.status is Status.SUBSCRIBED:
        parts.append(f"address NOT IN (SELECT address FROM {bars})")
    elif search.status:
        statuses = (
            f"SELECT DISTINCT ON (address) address, status FROM {bars} ORDER BY address, rank"
        )
        wanted = conditions.bind(search.status.value)
        parts.append(
            f"address IN (SELECT address FROM ({statuses}) AS bar WHERE status = {wanted})"
        )
    return " AND ".join(parts), bars, conditions


def _unconfirmed(db: Database, conditions: Conditions, search: Search) -> str:
    """A FROM and a WHERE. Filters and segments choose audiences, so they find no such people."""
    is_audience = search.filter is not None or search.segment is not None
    if is_audience or search.status not in (None, Status.UNCONFIRMED):
        among = "false"
    elif search.list_name is not None:
        among = f"list_id = {conditions.bind(find_list(db, search.list_name).id)}"
    else:
        among = "NOT EXISTS (SELECT FROM recipient WHERE address = unconfirmed.address OFFSET 0)"
    return f"""(
        SELECT DISTINCT ON (address) * FROM unconfirmed WHERE {among} ORDER BY address, id DESC
    ) AS recipient WHERE {_by_words(conditions, search.words)}"""


def _by_words(conditions: Conditions, words: str) -> str:
    with suppress(InputError):
        return f"address = {conditions.bind(parse_address(words).key)}"
    return conditions.of_search(words)

"""Who a campaign is for: its lists and segment, less its excluded lists, less those who opted out.

The count that a person sees and the audience that is frozen come from the same conditions.
"""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from recipients.database import Database, fetch_column, fetch_tuples, fetch_value
from recipients.lists import find_list
from recipients.people import Recipient, load_recipients, recipient_by_id
from recipients.segments.compiling import Conditions

_READ_AT_ONCE = 1000
_FIRST_STRETCH = 1000


@dataclass(frozen=True)
class Audience:
    list_ids: list[int]
    segment: str | None
    excluded_list_ids: list[int]


class Steps(NamedTuple):
    """Conditions on `recipient`, each narrowing the last."""

    on_lists: str
    in_segment: str
    not_excluded: str
    consenting: str


@dataclass(frozen=True)
class AudienceCount:
    """How many are left after each step."""

    on_lists: int
    in_segment: int
    not_excluded: int
    consenting: int


def named_audience(
    db: Database, lists: Iterable[str], segment: str | None, excluded: Iterable[str]
) -> Audience:
    def ids(names: Iterable[str]) -> list[int]:
        return sorted({find_list(db, name).id for name in names})

    if segment:
        Conditions(db).of_segment(segment)
    return Audience(ids(lists), segment, ids(excluded))


def steps_to(conditions: Conditions, audience: Audience) -> Steps:
    excluded = audience.excluded_list_ids
    return Steps(
        conditions.on_lists(audience.list_ids),
        conditions.of_segment(audience.segment) if audience.segment else "true",
        f"NOT {conditions.among_members(excluded)}" if excluded else "true",
        f"recipient.address NOT IN (SELECT address FROM {barred(conditions, audience.list_ids)})",
    )


def whole_audience(db: Database, conditions: Conditions, audience: Audience) -> str:
    """All the steps as one condition, for a query that reads everyone who meets it."""
    steps = steps_to(conditions, audience)
    query = """
        SELECT sum(members) > (SELECT max(id) / 4 FROM recipient) FROM list WHERE id = ANY (%(ids)s)
    """
    # With so many members, a join takes three times as long as a pass over all recipients.
    if fetch_value(db, query, ids=audience.list_ids):
        steps = steps._replace(on_lists=conditions.among_members(audience.list_ids))
    return " AND ".join(steps)


def barred(conditions: Conditions, list_ids: list[int]) -> str:
    return f"barred_from({conditions.bind(list_ids)}::integer[])"


def count_audience(db: Database, audience: Audience) -> AudienceCount:
    conditions = Conditions(db)
    steps = steps_to(conditions, audience)
    query = f"""
        SELECT CASE WHEN NOT ({steps.in_segment}) THEN 0 WHEN NOT ({steps.not_excluded}) THEN 1
                    WHEN NOT ({steps.consenting}) THEN 2 ELSE 3 END AS last_step, count(*) AS people
        FROM recipient WHERE {steps.on_lists} GROUP BY 1
    """
    with reading_everyone(db):
        rows = fetch_tuples(db, query, **conditions.parameters())
    return AudienceCount(
        *(sum(people for last, people in rows if last >= step) for step in range(4))
    )


def audience_members(db: Database, audience: Audience) -> Iterator[Recipient]:
    """Who would get a campaign that started now, read a thousand at a time."""
    conditions = Conditions(db)
    query = f"""
        SELECT string_agg(int4send(id), '' ORDER BY id) FROM recipient
        WHERE {whole_audience(db, conditions, audience)}
    """
    with reading_everyone(db):
        packed = fetch_value(db, query, **conditions.parameters()) or b""
    ids = (each for (each,) in struct.iter_unpack(">i", packed))
    while some := list(islice(ids, _READ_AT_ONCE)):
        yield from load_recipients(db, some).values()


def first_member(db: Database, audience: Audience, after_id: int = 0) -> Recipient | None:
    """In the order of `audience_members`. It looks at ever longer stretches of the lists."""
    stretch = _FIRST_STRETCH
    while last_id := _end_of_stretch(db, audience.list_ids, after_id, stretch):
        conditions = Conditions(db)
        steps = steps_to(conditions, audience)
        query = f"""
            SELECT id FROM (
                SELECT id, address FROM recipient
                WHERE id > %(after)s AND id <= %(last)s AND {steps.in_segment} AND {steps.not_excluded}
                ORDER BY id OFFSET 0
            ) AS candidate
            WHERE EXISTS (
                SELECT FROM membership
                WHERE list_id = ANY (%(lists)s::integer[]) AND recipient_id = candidate.id OFFSET 0
            ) AND NOT EXISTS (
                SELECT FROM {barred(conditions, audience.list_ids)}
                WHERE address COLLATE "C" = candidate.address OFFSET 0
            )
            LIMIT 1
        """
        values = conditions.parameters(last_id) | {"after": after_id, "last": last_id}
        with reading_everyone(db):
            if found := fetch_value(db, query, **values, lists=audience.list_ids):
                return recipient_by_id(db, found)
        after_id, stretch = last_id, stretch * 30
    return None


def _end_of_stretch(db: Database, list_ids: list[int], after_id: int, length: int) -> int | None:
    """None if the lists have no more members."""
    query = """
        SELECT min(last) FROM unnest(%(lists)s::integer[]) AS list (id), LATERAL (
            SELECT max(recipient_id) AS last FROM (
                SELECT recipient_id FROM membership
                WHERE list_id = list.id AND recipient_id > %(after)s
                ORDER BY recipient_id LIMIT %(length)s
            ) AS members
        ) AS stretch
    """
    last_id: int | None = fetch_value(db, query, lists=list_ids, after=after_id, length=length)
    return last_id


def some_members(db: Database, list_ids: list[int], count: int) -> list[Recipient]:
    """Quickly, and whether or not they may be mailed."""
    query = """
        SELECT recipient_id FROM membership WHERE list_id = ANY (%(lists)s) LIMIT %(count)s
    """
    return [*load_recipients(db, fetch_column(db, query, lists=list_ids, count=count)).values()]


@contextmanager
def reading_everyone(db: Database) -> Iterator[None]:
    """A transaction for queries that pass over all recipients."""
    with db.transaction():
        db.execute(
            """
            SET LOCAL work_mem = '256MB';
            SET LOCAL enable_seqscan = on;
            SET LOCAL plan_cache_mode = force_custom_plan;
            SET LOCAL parallel_tuple_cost = 0.01;
            -- It needs more shared memory than a container has by default.
            SET LOCAL enable_parallel_hash = off;
            SET LOCAL jit = off
            """
        )
        yield

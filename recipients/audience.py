"""Who a campaign is for: its lists and segment, less its excluded lists, less those who opted out.

The count that a person sees and the audience that is frozen come from the same conditions.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from recipients.database import Database, fetch_one
from recipients.segments.compiling import Conditions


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


def steps_to(conditions: Conditions, audience: Audience) -> Steps:
    excluded, lists = audience.excluded_list_ids, conditions.bind(audience.list_ids)
    return Steps(
        conditions.on_lists(audience.list_ids),
        conditions.of_segment(audience.segment) if audience.segment else "true",
        f"NOT {conditions.on_lists(excluded)}" if excluded else "true",
        f"NOT EXISTS (SELECT FROM barred_from({lists}::integer[]) WHERE address = recipient.address)",
    )


def count_audience(db: Database, audience: Audience) -> AudienceCount:
    conditions = Conditions(db)
    steps = steps_to(conditions, audience)
    query = f"""
        SELECT count(*) AS on_lists, count(*) FILTER (WHERE reached > 0) AS in_segment,
               count(*) FILTER (WHERE reached > 1) AS not_excluded,
               count(*) FILTER (WHERE reached > 2) AS consenting
        FROM (
            SELECT CASE WHEN NOT ({steps.in_segment}) THEN 0 WHEN NOT ({steps.not_excluded}) THEN 1
                        WHEN NOT ({steps.consenting}) THEN 2 ELSE 3 END AS reached
            FROM recipient WHERE {steps.on_lists} OFFSET 0  -- Works out each step once.
        ) AS person
    """
    with reading_everyone(db):
        count = fetch_one(db, AudienceCount, query, **conditions.values)
    assert count
    return count


@contextmanager
def reading_everyone(db: Database) -> Iterator[None]:
    """A transaction for queries that pass over all recipients."""
    with db.transaction():
        db.execute(
            """
            SET LOCAL work_mem = '256MB';
            SET LOCAL enable_seqscan = on;
            SET LOCAL plan_cache_mode = force_custom_plan;
            SET LOCAL jit = off
            """
        )
        yield

"""The entries that have not been delivered, a page at a time, with what they can be filtered by."""

from dataclasses import dataclass, replace

from delivery.queue.entries import Entry, Selection, newest_entries
from recipients.database import (
    Database,
    fetch_column,
    fetch_one,
    fetch_tuples,
    fetch_value,
    one_moment,
)
from recipients.errors import NotFoundError


@dataclass(frozen=True)
class Matches:
    waiting: int = 0
    failed: int = 0
    newest_id: int = 0

    @property
    def total(self) -> int:
        return self.waiting + self.failed


@dataclass(frozen=True)
class Backlog:
    entries: list[Entry]
    """The newest first."""
    has_more: bool
    matches: Matches
    """On all pages."""
    campaign_ids: dict[str, int]
    """By name. Like the codes and reasons, they are of the whole queue."""
    smtp_codes: list[int]
    reasons: list[str]


def read_backlog(
    db: Database, selection: Selection, before_id: int | None, limit: int
) -> Backlog | None:
    """None if no entry at all is undelivered, whatever the selection."""
    everything, _ = Selection(undelivered=True).where(db)
    with one_moment(db):
        # The order leads to the index. A scan might have to pass a million that were sent.
        any_entry = (
            f"SELECT id FROM queue_entry AS entry WHERE {everything} ORDER BY status LIMIT 1"
        )
        if not fetch_value(db, any_entry):
            return None
        matches = count_matches(db, selection)
        rest = replace(selection, up_to_id=before_id - 1 if before_id else None)
        entries = newest_entries(db, rest, limit + 1) if matches.total else []
        return Backlog(
            entries[:limit],
            len(entries) > limit,
            matches,
            dict(fetch_tuples(db, _CAMPAIGNS)),
            fetch_column(db, _DISTINCT.format(column="smtp_code")),
            fetch_column(db, _DISTINCT.format(column="reason")),
        )


def count_matches(db: Database, selection: Selection) -> Matches:
    try:
        where, values = selection.where(db)
    except NotFoundError:  # The campaign may have been deleted under an open page.
        return Matches()
    query = f"""
        SELECT count(*) FILTER (WHERE status IN ('queued', 'sending')) AS waiting,
               count(*) FILTER (WHERE status = 'failed') AS failed, coalesce(max(id), 0) AS newest_id
        FROM queue_entry AS entry WHERE {where}
    """
    return fetch_one(db, Matches, query, **values) or Matches()


# One index probe for each value, however many entries have it.
_DISTINCT = """
    WITH RECURSIVE found (value) AS (
        SELECT min({column}) FROM queue_entry
        UNION ALL
        SELECT (SELECT min({column}) FROM queue_entry WHERE {column} > value)
        FROM found WHERE value IS NOT NULL
    )
    SELECT value FROM found WHERE value IS NOT NULL
"""
_CAMPAIGNS = f"""
    SELECT name, id FROM campaign WHERE id IN ({_DISTINCT.format(column="campaign_id")})
    ORDER BY id DESC
"""

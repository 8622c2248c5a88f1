"""The audit log: who changed what, or took recipients' data away."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from recipients.database import Database, execute, fetch_all, fetch_column

COMMAND = "command"
"""The actor of what is done in a shell."""
_MAX_SUBJECT_CHARACTERS = 500


@dataclass(frozen=True)
class AuditEntry:
    id: int
    actor: str
    action: str
    subject: str
    made_at: datetime


@dataclass(frozen=True)
class AuditSearch:
    """None lets everything through."""

    actor: str | None = None
    action: str | None = None
    subject_part: str | None = None
    earlier_than: datetime | None = None


EVERYTHING = AuditSearch()

_CONDITIONS = {
    "actor": "actor = %(actor)s",
    "action": "action = %(action)s",
    "subject_part": "strpos(lower(subject), lower(%(subject_part)s)) > 0",
    "earlier_than": "made_at < %(earlier_than)s",
    "before_id": "id < %(before_id)s",
}


def record(db: Database, actor: str, action: str, subject: str = "") -> None:
    query = """
        INSERT INTO audit_entry (actor, action, subject) VALUES (%(actor)s, %(action)s, %(subject)s)
    """
    execute(db, query, actor=actor, action=action, subject=subject[:_MAX_SUBJECT_CHARACTERS])


def audit_entries(
    db: Database, limit: int, before_id: int | None = None, search: AuditSearch = EVERYTHING
) -> list[AuditEntry]:
    """The newest first."""
    values = vars(search) | {"before_id": before_id}
    given = [_CONDITIONS[name] for name, value in values.items() if value is not None]
    query = f"""
        SELECT id, actor, action, subject, made_at FROM audit_entry
        WHERE {" AND ".join(given) or "true"} ORDER BY id DESC LIMIT %(limit)s
    """
    return fetch_all(db, AuditEntry, query, **values, limit=limit)


def values_in_use(db: Database, column: Literal["actor", "action"]) -> list[str]:
    """In order. It hops along the column's index, and so reads one entry for each value."""
    query = f"""
        WITH RECURSIVE found (value) AS (
            SELECT min({column}) FROM audit_entry
            UNION ALL
            SELECT (SELECT min({column}) FROM audit_entry WHERE {column} > value) FROM found
            WHERE value IS NOT NULL
        )
        SELECT value FROM found WHERE value IS NOT NULL
    """
    return fetch_column(db, query)

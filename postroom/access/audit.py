"""The audit log: who changed what, or took recipients' data away."""

from dataclasses import dataclass
from datetime import datetime

from recipients.database import Database, execute, fetch_all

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


def record(db: Database, actor: str, action: str, subject: str = "") -> None:
    query = """
        INSERT INTO audit_entry (actor, action, subject) VALUES (%(actor)s, %(action)s, %(subject)s)
    """
    execute(db, query, actor=actor, action=action, subject=subject[:_MAX_SUBJECT_CHARACTERS])


def audit_entries(db: Database, limit: int, before_id: int | None = None) -> list[AuditEntry]:
    """The newest first."""
    query = """
        SELECT id, actor, action, subject, made_at FROM audit_entry
        WHERE id < coalesce(%(before)s::bigint, 9223372036854775807) ORDER BY id DESC LIMIT %(limit)s
    """
    return fetch_all(db, AuditEntry, query, before=before_id, limit=limit)

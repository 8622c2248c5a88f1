"""Applies the retentions. Reports do not change, except that a dropped waiting entry is skipped."""

from dataclasses import dataclass

from psycopg import sql

from delivery.queue.actions import delete_entries
from delivery.queue.entries import EntryStatus, Selection
from delivery.settings import DeliverySettings
from delivery.singles.idempotency import forget_old_keys
from delivery.singles.payloads import sweep
from recipients.database import Database
from recipients.sign_ups import admit_confirmed, forget_expired

_WITH_ATTACHMENTS = "(SELECT has_attachments FROM single_mail WHERE id = mail_id) IS TRUE"


@dataclass(frozen=True)
class Cleaned:
    sent: int
    failed: int
    queued: int
    orphaned_files: int


def clean_up(db: Database, settings: DeliverySettings) -> Cleaned:
    def drop(status: EntryStatus, days: float | None, since: str, kind: str = "true") -> int:
        if days is None:
            return 0
        old = f"{since} < now() - {sql.quote(days)} * interval '1 day' AND {kind}"
        return delete_entries(db, settings, Selection(status=status), old).entries

    keep = settings.queue
    sent = drop(EntryStatus.SENT, keep.keep_sent_days, "finished_at")
    failed = drop(
        EntryStatus.FAILED, keep.keep_failed_days, "finished_at", f"NOT {_WITH_ATTACHMENTS}"
    )
    failed += drop(
        EntryStatus.FAILED, keep.keep_failed_with_attachments_days, "finished_at", _WITH_ATTACHMENTS
    )
    queued = drop(EntryStatus.QUEUED, keep.keep_queued_days, "queued_at")
    forget_old_keys(db)
    admit_confirmed(db)
    forget_expired(db)
    return Cleaned(sent, failed, queued, sweep(db, settings))

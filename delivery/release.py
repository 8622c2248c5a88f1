"""A restored database sends nothing until a person releases it.

It may be a rehearsal beside the real one, and it knows of no mail or opt-out since its backup.
"""

from datetime import datetime

from recipients.database import Database, execute, fetch_value, wake_workers
from recipients.errors import UnavailableError

WITHHELD = (
    "This home was restored from a backup, and sends nothing until its operator runs "
    "`postroom release`."
)


def withhold_sending(db: Database, backup_made_at: datetime) -> None:
    execute(db, "UPDATE installation SET restored_to = %(at)s", at=backup_made_at)


def restored_to(db: Database) -> datetime | None:
    """When the backup was made, for as long as sending is withheld."""
    moment: datetime | None = fetch_value(db, "SELECT restored_to FROM installation")
    return moment


def require_released(db: Database) -> None:
    if restored_to(db):
        raise UnavailableError(WITHHELD)


def release_sending(db: Database) -> None:
    db.execute("UPDATE installation SET restored_to = NULL")
    wake_workers(db)

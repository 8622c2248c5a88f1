"""Applies the numbered files of sql/ that a database does not have yet."""

from pathlib import Path

from recipients.database import Database, Lock, execute, fetch_value, lock_transaction
from recipients.errors import UnavailableError

_OLDEST_SERVER = 14


def migration_files() -> list[Path]:
    package = Path(__file__).parent.parent
    # A wheel carries them inside the package. A checkout has them beside it.
    return sorted(package.glob("sql/*.sql")) or sorted(package.parent.glob("sql/*.sql"))


def migrate(db: Database) -> None:
    """Racing callers take turns. One that dies halfway leaves the schema as it was."""
    if db.info.server_version < _OLDEST_SERVER * 10_000:
        raise UnavailableError(f"Postroom needs PostgreSQL {_OLDEST_SERVER} or later.")
    if not _missing(db):
        return
    if db.info.parameter_status("server_encoding") != "UTF8":
        raise UnavailableError("Postroom needs a database that was created with ENCODING 'UTF8'.")
    with db.transaction():
        lock_transaction(db, Lock.MIGRATION)
        db.execute(
            """
            CREATE TABLE IF NOT EXISTS schema_migration (
                number integer PRIMARY KEY,
                applied_at timestamptz NOT NULL DEFAULT now()
            )
            """
        )
        for file in _missing(db):
            db.execute(file.read_text("utf-8"))
            execute(db, "INSERT INTO schema_migration VALUES (%(number)s)", number=_number(file))


def _missing(db: Database) -> list[Path]:
    files = migration_files()
    applied = 0
    if fetch_value(db, "SELECT to_regclass('schema_migration')"):
        applied = fetch_value(db, "SELECT coalesce(max(number), 0) FROM schema_migration")
    if applied > _number(files[-1]):
        raise UnavailableError(
            f"The database's schema is newer (version {applied}) than this Postroom knows "
            f"(version {_number(files[-1])}). Upgrade Postroom."
        )
    return [file for file in files if _number(file) > applied]


def _number(file: Path) -> int:
    return int(file.name.partition("_")[0])

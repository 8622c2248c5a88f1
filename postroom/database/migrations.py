"""Applies the numbered files of sql/ that a database does not have yet."""

import re
from pathlib import Path

from recipients.database import Database, Lock, execute, fetch_value, lock_transaction
from recipients.errors import UnavailableError

_OLDEST_SERVER = 14
_CREATE = re.compile(r"^CREATE (?:UNLOGGED )?(TABLE|VIEW|SEQUENCE|FUNCTION) (\w+)", re.MULTILINE)


def migration_files() -> list[Path]:
    package = Path(__file__).parent.parent
    # A wheel carries them inside the package. A checkout has them beside it.
    return sorted(package.glob("sql/*.sql")) or sorted(package.parent.glob("sql/*.sql"))


def newest_version() -> int:
    return _number(migration_files()[-1])


def schema_version(db: Database) -> int:
    if not fetch_value(db, "SELECT to_regclass('schema_migration')"):
        return 0
    return int(fetch_value(db, "SELECT coalesce(max(number), 0) FROM schema_migration"))


def schema_objects() -> list[tuple[str, str]]:
    """The kind and name of all that any migration has made, apart from what belongs to a table."""
    return [each for file in migration_files() for each in _CREATE.findall(file.read_text("utf-8"))]


def drop_schema(db: Database) -> None:
    for kind, name in [*schema_objects(), ("TABLE", "schema_migration")]:
        db.execute(f"DROP {kind} IF EXISTS {name} CASCADE")


def migrate(db: Database, *, up_to: int | None = None) -> None:
    """Racing callers take turns. One that dies halfway leaves the schema as it was."""
    if db.info.server_version < _OLDEST_SERVER * 10_000:
        raise UnavailableError(f"Postroom needs PostgreSQL {_OLDEST_SERVER} or later.")
    if not _missing(db, up_to):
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
        for file in _missing(db, up_to):
            db.execute(file.read_text("utf-8"))
            execute(db, "INSERT INTO schema_migration VALUES (%(number)s)", number=_number(file))


def _missing(db: Database, up_to: int | None) -> list[Path]:
    applied, newest = schema_version(db), newest_version()
    if applied > newest:
        raise UnavailableError(
            f"The database's schema is newer (version {applied}) than this Postroom knows "
            f"(version {newest}). Upgrade Postroom."
        )
    return [file for file in migration_files() if applied < _number(file) <= (up_to or newest)]


def _number(file: Path) -> int:
    return int(file.name.partition("_")[0])

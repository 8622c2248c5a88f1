"""Imports a table of recipients into a list.

An import is all or nothing, accounts for every row, and never lifts an opt-out or a suppression.
An empty cell erases nothing.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from psycopg import Rollback

from recipients.addresses import parse_address
from recipients.consent import Status
from recipients.database import Database, Lock, execute, fetch_value, lock_transaction
from recipients.errors import InputError
from recipients.lists import ensure_list
from recipients.spreadsheet import unguard
from recipients.tables import Table

_IMPORTABLE = (Status.SUBSCRIBED, Status.UNSUBSCRIBED, Status.BOUNCED, Status.COMPLAINED)


@dataclass(frozen=True)
class Rejection:
    line: int
    reason: str


@dataclass(frozen=True)
class ImportResult:
    new: int
    updated: int
    unchanged: int
    duplicate: int
    rejected: list[Rejection]
    not_mailable: int
    """How many of the imported have opted out or are suppressed."""


def import_table(
    db: Database,
    table: Table,
    list_name: str,
    status: Status = Status.SUBSCRIBED,
    *,
    dry_run: bool = False,
) -> ImportResult:
    rejected: list[Rejection] = []
    field_names = [name for name in table.columns if name not in ("", "email", "status")]
    with db.transaction():
        lock_transaction(db, Lock.IMPORT)
        list_id = ensure_list(db, list_name, field_names)
        rows = _stage(db, _parse_rows(table, field_names, status, rejected))
        _store_opt_outs(db)
        duplicate = _merge_duplicates(db)
        updated, new = _store_recipients(db, list_id)
        not_mailable = fetch_value(
            db, "SELECT count(*) FROM incoming WHERE address IN (SELECT address FROM barred)"
        )
        if dry_run:
            raise Rollback
    if not dry_run:
        # A send may follow at once, and must not be planned for the tables as they were.
        db.execute("ANALYZE recipient, membership, opt_out, suppression")
    unchanged = rows - duplicate - new - updated
    return ImportResult(new, updated, unchanged, duplicate, rejected, not_mailable)


def _parse_rows(
    table: Table, field_names: list[str], status: Status, rejected: list[Rejection]
) -> Iterator[tuple[int, str, str, str, str]]:
    width = len(table.columns)
    email_at = table.columns.index("email")
    status_at = table.columns.index("status") if "status" in table.columns else None
    fields_at = [(name, table.columns.index(name)) for name in field_names]
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for line, cells in table.rows:
        try:
            if any(cells[width:]):
                raise InputError(f"It has {len(cells)} cells, and the header has {width}.")
            cells += [""] * (width - len(cells))
            address = parse_address(unguard(cells[email_at]))
            stated = status
            if status_at is not None and status is Status.SUBSCRIBED:
                stated = _parse_status(cells[status_at])
        except InputError as error:
            rejected.append(Rejection(line, str(error)))
            continue
        fields = {name: unguard(cells[at]) for name, at in fields_at if cells[at]}
        yield line, address.email, address.key, stated.value, encode(fields)


def _parse_status(cell: str) -> Status:
    if cell.lower() not in _IMPORTABLE:
        raise InputError(f"Its status {cell!r} is none of {', '.join(_IMPORTABLE)}.")
    return Status(cell.lower())


def _stage(db: Database, rows: Iterator[tuple[int, str, str, str, str]]) -> int:
    db.execute("SET LOCAL work_mem = '128MB'")
    db.execute(
        """
        CREATE TEMPORARY TABLE incoming (
            line integer, email text, address text COLLATE "C", status text, fields jsonb
        ) ON COMMIT DROP
        """
    )
    with db.cursor() as cursor:
        with cursor.copy("COPY incoming FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
        staged = cursor.rowcount
    db.execute("ANALYZE incoming (address, status)")
    return staged


def _store_opt_outs(db: Database) -> None:
    db.execute(
        """
        INSERT INTO opt_out (address, source)
        SELECT DISTINCT address, 'import' FROM incoming
        WHERE status = 'unsubscribed'
          AND NOT EXISTS (SELECT FROM opt_out WHERE address = incoming.address);

        INSERT INTO suppression (address, status, cause, evidence)
        SELECT DISTINCT address, status, 'import', 'Imported with this status' FROM incoming
        WHERE status IN ('bounced', 'complained') AND NOT EXISTS (
            SELECT FROM suppression
            WHERE address = incoming.address AND status = incoming.status AND cause = 'import'
        )
        """
    )


def _merge_duplicates(db: Database) -> int:
    """Leaves one row per address, with the last value given for each field."""
    removed: int = fetch_value(
        db,
        """
        WITH repeated AS (
            DELETE FROM incoming
            WHERE address IN (SELECT address FROM incoming GROUP BY address HAVING count(*) > 1)
            RETURNING *
        ), merged AS (
            INSERT INTO incoming (line, email, address, fields)
            SELECT min(line), (array_agg(email ORDER BY line))[1], address, coalesce(
                jsonb_object_agg(key, value ORDER BY line) FILTER (WHERE key IS NOT NULL), '{}'
            )
            FROM repeated LEFT JOIN jsonb_each(fields) ON true
            GROUP BY address
            RETURNING line
        )
        SELECT (SELECT count(*) FROM repeated) - (SELECT count(*) FROM merged)
        """,
    )
    return removed


def _store_recipients(db: Database, list_id: int) -> tuple[int, int]:
    """Returns how many members were updated, and how many are new to the list."""
    updated = fetch_value(
        db,
        """
        WITH changed AS (
            UPDATE recipient SET fields = recipient.fields || incoming.fields
            FROM incoming
            WHERE recipient.address = incoming.address AND NOT recipient.fields @> incoming.fields
            RETURNING id
        )
        SELECT count(*) FROM changed
        WHERE id IN (SELECT recipient_id FROM membership WHERE list_id = %(list)s)
        """,
        list=list_id,
    )
    new = execute(
        db,
        """
        WITH logged AS (
            INSERT INTO consent_log (list_id, action, source) VALUES (%(list)s, 'subscribed', 'import')
            RETURNING id
        ), created AS (
            -- Not ON CONFLICT, which would use up an id for every address that is known.
            INSERT INTO recipient (email, address, fields)
            SELECT email, address, fields FROM incoming
            WHERE NOT EXISTS (SELECT FROM recipient WHERE address = incoming.address)
            ORDER BY line
            RETURNING id
        )
        INSERT INTO membership (list_id, recipient_id, consent_id)
        SELECT %(list)s, id, (TABLE logged) FROM created
        UNION ALL
        SELECT %(list)s, id, (TABLE logged) FROM recipient JOIN incoming USING (address)
        WHERE NOT EXISTS (SELECT FROM membership WHERE list_id = %(list)s AND recipient_id = id)
        """,
        list=list_id,
    )
    return updated, new

"""Deletes a list. Its people stay, and so do their opt-outs and the record of their consent."""

from psycopg import Rollback

from recipients.database import Database, Lock, execute, fetch_value, lock_transaction
from recipients.editing import removal
from recipients.errors import ConflictError
from recipients.lists import MailingList, list_by_id
from recipients.segments.store import working_segments


def check_unneeded(db: Database, doomed: MailingList) -> None:
    """A campaign that is not finished may need it, or a segment."""
    query = "SELECT campaign FROM list_use WHERE list_id = %(id)s ORDER BY 1 LIMIT 1"
    if campaign := fetch_value(db, query, id=doomed.id):
        raise ConflictError(f'The list "{doomed.name}" is needed by the campaign "{campaign}".')
    working = working_segments(db)
    with db.transaction():
        _hide(db, doomed)
        broken = sorted(working - working_segments(db))
        raise Rollback
    if broken:
        raise ConflictError(f'The list "{doomed.name}" is needed by the segment "{broken[0]}".')


def delete_list(db: Database, list_id: int, source: str) -> None:
    with db.transaction():
        lock_transaction(db, Lock.IMPORT)
        doomed = list_by_id(db, list_id)
        check_unneeded(db, doomed)
        _hide(db, doomed)
        execute(db, removal("true"), list=list_id, source=source)
        execute(db, "DELETE FROM sign_up WHERE list_ids = ARRAY[%(id)s::integer]", id=list_id)
        query = """
            UPDATE sign_up SET list_ids = array_remove(list_ids, %(id)s::integer)
            WHERE %(id)s = ANY (list_ids)
        """
        execute(db, query, id=list_id)


def _hide(db: Database, doomed: MailingList) -> None:
    query = """
        UPDATE list SET is_deleted = true, is_open = false, title = NULL, description = NULL,
                        field_names = '{}'
        WHERE id = %(id)s
    """
    execute(db, query, id=doomed.id)

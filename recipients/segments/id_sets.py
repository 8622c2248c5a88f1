"""Sets of recipients, as maps with one byte for each id.

PostgreSQL tests a row against such a map in a few nanoseconds, on all cores, under any "and", "or"
and "not". As subqueries, three sets among a million people took 3.4 s.
"""

import sys
from array import array

from recipients.database import Database

_IDS_PER_ROW = 2**18


def id_map(db: Database, source: str, values: dict[str, object]) -> bytearray:
    """`source` is SQL of our own, to follow FROM, with a column `recipient_id`. The last byte is 0."""
    query = f"""
        -- Cut afterwards, so that the reader holds little at a time. Grouping takes twice as long.
        SELECT highest, substring(packed FROM first FOR {4 * _IDS_PER_ROW}) FROM (
            SELECT max(recipient_id), string_agg(int4send(recipient_id), '') FROM {source}
        ) AS whole (highest, packed), generate_series(1, length(packed), {4 * _IDS_PER_ROW}) AS first
    """
    found = bytearray(1)
    for highest, packed in db.cursor().stream(query, values, binary=True):
        ids = array("i", packed)
        if sys.byteorder == "little":
            ids.byteswap()
        found += bytes(max(0, highest + 2 - len(found)))
        for each in ids:
            found[each] = 1
    return found


def is_in(parameter: str) -> str:
    return f"get_byte({parameter}, least(recipient.id, length({parameter}) - 1)) = 1"

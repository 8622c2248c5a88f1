"""Where tracked links lead. A target is stored before the first mail with it leaves, and for good."""

import hashlib
from dataclasses import dataclass

from psycopg.types.json import Jsonb

from campaigns.tracking.urls import as_location, cleaned, filled, with_utm
from recipients.database import Database, Lock, execute, fetch_all, fetch_one, lock_transaction


@dataclass(frozen=True)
class Target:
    campaign_id: int
    key: str
    link_id: int
    pieces: list[str]
    """The author's text, around each of the recipient's values."""
    binding: str
    """Sealed values fit only the targets that share this."""
    utm: str

    def location(self, values: list[str]) -> str:
        return as_location(with_utm(cleaned(filled(self.pieces, values)), self.utm))


def link_id(address: str) -> int:
    return int.from_bytes(hashlib.blake2b(address.encode(), digest_size=8).digest(), signed=True)


def save_targets(db: Database, targets: list[tuple[str, Target]], *, reported: bool) -> None:
    """Each comes with its address in the template, which gets a row in the report if `reported`."""
    rows = Jsonb([vars(target) | {"address": address} for address, target in targets])
    with db.transaction():
        lock_transaction(db, Lock.ENGAGEMENT)
        execute(db, _SAVE_TARGETS, rows=rows)
        if reported:
            execute(db, _SAVE_LINKS, rows=rows)


def find_target(db: Database, campaign_id: int, key: str) -> Target | None:
    query = "SELECT * FROM link_target WHERE campaign_id = %(id)s AND key = %(key)s"
    return fetch_one(db, Target, query, id=campaign_id, key=key)


def newest_targets(db: Database, limit: int) -> list[Target]:
    query = "SELECT * FROM link_target ORDER BY campaign_id DESC LIMIT %(limit)s"
    return fetch_all(db, Target, query, limit=limit)


_SAVE_TARGETS = """
    INSERT INTO link_target SELECT * FROM jsonb_populate_recordset(NULL::link_target, %(rows)s)
    ON CONFLICT DO NOTHING
"""
_SAVE_LINKS = """
    INSERT INTO link (campaign_id, id, address)
    SELECT * FROM jsonb_to_recordset(%(rows)s)
        AS given (campaign_id integer, link_id bigint, address text)
    WHERE EXISTS (SELECT FROM campaign WHERE id = campaign_id FOR KEY SHARE)
    ON CONFLICT DO NOTHING
"""

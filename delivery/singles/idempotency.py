"""Idempotency keys, which make a repeated or racing call harmless.

A key is claimed before SMTP. Racing calls take turns, and each recipient's outcome is kept, so a
later call tries only those whom an earlier one did not reach, under the same Message-ID.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from zlib import crc32

from psycopg.types.json import Jsonb

from recipients.database import Database, execute, fetch_one, holding_lock
from recipients.errors import ConflictError, InputError

KEEP_DAYS = 30
MAX_KEY_CHARACTERS = 255
_FIRST_LOCK = 0x706F736B_00000000


@dataclass(frozen=True)
class Claim:
    fingerprint: bytes
    message_id: str
    outcomes: dict[str, Any]


@contextmanager
def claim_key(db: Database, key: str, fingerprint: bytes, message_id: str) -> Iterator[Claim]:
    if not (0 < len(key) <= MAX_KEY_CHARACTERS and key.isprintable()):
        raise InputError(f"An idempotency key has 1 to {MAX_KEY_CHARACTERS} printable characters.")
    with holding_lock(db, _FIRST_LOCK + crc32(key.encode())):
        claim = fetch_one(
            db,
            Claim,
            """
            INSERT INTO idempotency_key VALUES (%(key)s, %(fingerprint)s, %(message_id)s)
            ON CONFLICT (key) DO UPDATE SET key = excluded.key
            RETURNING fingerprint, message_id, outcomes
            """,
            key=key,
            fingerprint=fingerprint,
            message_id=message_id,
        )
        assert claim
        if claim.fingerprint != fingerprint:
            raise ConflictError(f'The idempotency key "{key}" was used for a different mail.')
        yield claim


def remember(db: Database, key: str, outcomes: dict[str, Any]) -> None:
    query = "UPDATE idempotency_key SET outcomes = outcomes || %(outcomes)s WHERE key = %(key)s"
    execute(db, query, key=key, outcomes=Jsonb(outcomes))


def forget_old_keys(db: Database) -> None:
    query = "DELETE FROM idempotency_key WHERE created_at < now() - %(days)s * interval '1 day'"
    execute(db, query, days=KEEP_DAYS)

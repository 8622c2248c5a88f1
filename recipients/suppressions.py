"""Addresses that have bounced or complained, as a person looks through them and adds to them."""

import contextlib
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from recipients.addresses import parse_address
from recipients.database import Database, execute, fetch_all
from recipients.errors import InputError

SuppressedAs = Literal["bounced", "complained"]


@dataclass(frozen=True)
class Suppression:
    address: str
    status: SuppressedAs
    cause: str
    evidence: str
    created_at: datetime


def list_suppressions(
    db: Database, limit: int, after: str = "", status: SuppressedAs | None = None, part: str = ""
) -> list[Suppression]:
    """By address, each once: with its complaint if it has one, and else its first bounce."""
    # An international domain is stored in ASCII, so a whole address is looked for as stored.
    with contextlib.suppress(InputError):
        part = parse_address(part).key
    query = """
        SELECT DISTINCT ON (address) address, status, cause, evidence, created_at FROM suppression
        WHERE address > %(after)s AND status = coalesce(%(status)s, status)
          AND strpos(address, %(part)s) > 0
        ORDER BY address, status DESC, created_at LIMIT %(limit)s
    """
    values = {"after": after, "status": status, "part": part.strip().lower(), "limit": limit}
    return fetch_all(db, Suppression, query, **values)


def suppress(db: Database, email: str, status: SuppressedAs, source: str, evidence: str) -> None:
    """Changes nothing for an address that has this status already, or was erased."""
    if not evidence.strip():
        raise InputError("Say how it is known that this address must not be mailed.")
    query = """
        INSERT INTO suppression (address, status, cause, evidence)
        SELECT %(address)s, %(status)s, %(source)s, %(evidence)s
        WHERE NOT was_erased(%(address)s)
          AND NOT EXISTS (SELECT FROM suppression WHERE address = %(address)s AND status = %(status)s)
    """
    key = parse_address(email).key
    execute(db, query, address=key, status=status, source=source, evidence=evidence)

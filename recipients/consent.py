"""Opt-outs and suppressions: the reasons not to send a campaign to an address.

Both are kept by address, apart from the recipient's row. They hold for an address that is imported
only later, and writing one never waits for an import.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from recipients.addresses import parse_address
from recipients.database import Database, execute, fetch_all, fetch_value
from recipients.errors import InputError
from recipients.events import emit


class Status(StrEnum):
    SUBSCRIBED = "subscribed"
    UNCONFIRMED = "unconfirmed"
    UNSUBSCRIBED = "unsubscribed"
    BOUNCED = "bounced"
    COMPLAINED = "complained"


@dataclass(frozen=True)
class Bar:
    """An opt-out or a suppression."""

    status: str
    cause: str
    evidence: str | None
    created_at: datetime


def unsubscribe(db: Database, email: str, source: str) -> bool:
    """Opts the address out of all campaigns. False if it already was."""
    address = parse_address(email)
    query = """
        INSERT INTO opt_out (address, source) SELECT %(address)s, %(source)s
        WHERE NOT EXISTS (SELECT FROM opt_out WHERE address = %(address)s)
    """
    with db.transaction():
        if added := execute(db, query, address=address.key, source=source) > 0:
            emit(db, "recipient.unsubscribed", email=address.email, source=source)
    return added


def has_unsubscribed(db: Database, address: str) -> bool:
    query = "SELECT EXISTS (SELECT FROM opt_out WHERE address = %(address)s)"
    return bool(fetch_value(db, query, address=address))


def has_opted_out(db: Database, address: str) -> bool:
    """By unsubscribing or by complaining: the person's own will, which no other address escapes."""
    query = "SELECT EXISTS (SELECT FROM barred WHERE address = %(address)s AND status <> 'bounced')"
    return bool(fetch_value(db, query, address=address))


def bars_on(db: Database, email: str) -> list[Bar]:
    query = """
        SELECT status, cause, evidence, created_at FROM suppression WHERE address = %(address)s
        UNION ALL
        SELECT 'unsubscribed', source, NULL, created_at FROM opt_out WHERE address = %(address)s
        ORDER BY created_at, cause
    """
    return fetch_all(db, Bar, query, address=parse_address(email).key)


def lift_bounced(db: Database, email: str) -> None:
    """A complaint or an opt-out is the person's own will, and nothing lifts it."""
    address = parse_address(email)
    query = "DELETE FROM suppression WHERE address = %(address)s AND status = 'bounced'"
    if not execute(db, query, address=address.key):
        will = " A complaint or an opt-out cannot be lifted." * has_opted_out(db, address.key)
        raise InputError(f"{address.email} is not suppressed for a bounce.{will}")


def barred_among(db: Database, addresses: Sequence[str], campaign_id: int) -> set[str]:
    """Those of the addresses that the campaign may not be sent to.

    A suppression that this very campaign caused does not count: only "send again" comes after it.
    """
    rows = db.execute(
        # No address holds a space, and one string is much cheaper to pass than an array.
        """
        SELECT address FROM barred
        WHERE address = ANY (string_to_array(%s, ' ')) AND cause <> cause_of(%s, NULL)
        """,
        [" ".join(addresses), campaign_id],
    )
    return {address for (address,) in rows}

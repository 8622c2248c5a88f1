"""Opt-outs and suppressions: the reasons not to send a campaign to an address.

Both are kept by address, apart from the recipient's row. They hold for an address that is imported
only later, and writing one never waits for an import.
"""

from collections.abc import Sequence
from enum import StrEnum

from recipients.addresses import parse_address
from recipients.database import Database, execute, fetch_value


class Status(StrEnum):
    SUBSCRIBED = "subscribed"
    UNCONFIRMED = "unconfirmed"
    UNSUBSCRIBED = "unsubscribed"
    BOUNCED = "bounced"
    COMPLAINED = "complained"


def unsubscribe(db: Database, email: str, source: str) -> bool:
    """Opts the address out of all campaigns. False if it already was."""
    added = execute(
        db,
        """
        INSERT INTO opt_out (address, source) SELECT %(address)s, %(source)s
        WHERE NOT EXISTS (SELECT FROM opt_out WHERE address = %(address)s)
        """,
        address=parse_address(email).key,
        source=source,
    )
    return added > 0


def has_unsubscribed(db: Database, address: str) -> bool:
    query = "SELECT EXISTS (SELECT FROM opt_out WHERE address = %(address)s)"
    return bool(fetch_value(db, query, address=address))


def suppress(db: Database, address: str, status: Status, cause: str, evidence: str) -> None:
    execute(
        db,
        """
        INSERT INTO suppression (address, status, cause, evidence)
        SELECT %(address)s, %(status)s, %(cause)s, %(evidence)s
        WHERE NOT EXISTS (
            SELECT FROM suppression
            WHERE address = %(address)s AND status = %(status)s AND cause = %(cause)s
        )
        """,
        address=address,
        status=status,
        cause=cause,
        evidence=evidence,
    )


def barred_among(db: Database, addresses: Sequence[str]) -> set[str]:
    """Those of the addresses that no campaign may be sent to."""
    rows = db.execute(
        # No address holds a space, and one string is much cheaper to pass than an array.
        "SELECT address FROM barred WHERE address = ANY (string_to_array(%s, ' '))",
        [" ".join(addresses)],
    )
    return {address for (address,) in rows}

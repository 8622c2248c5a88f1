"""Opt-outs and suppressions: the reasons not to send a campaign to an address.

Both are kept by address, apart from the recipient's row. They hold for an address that is imported
only later, and writing one never waits for an import.
"""

from collections.abc import Sequence
from enum import StrEnum

from recipients.addresses import parse_address
from recipients.database import Database, execute, fetch_value
from recipients.events import emit


class Status(StrEnum):
    SUBSCRIBED = "subscribed"
    UNCONFIRMED = "unconfirmed"
    UNSUBSCRIBED = "unsubscribed"
    BOUNCED = "bounced"
    COMPLAINED = "complained"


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

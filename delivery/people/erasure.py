"""Erases a person from every table and payload.

What stays is a recipient's row with nothing but its id, so that totals still add up, and a keyed hash
of the address, so that no import brings them back.
"""

import re

from delivery import ledger
from delivery.dkim.signing import Keyring
from delivery.lock import free_dead_claims
from delivery.people.history import entry_ids
from delivery.queue.attempts import drop_entries
from delivery.settings import DeliverySettings
from delivery.singles.payloads import Payload, rewrite_payloads, sweep
from recipients.addresses import Address, parse_address
from recipients.database import Database, Lock, execute, fetch_all, fetch_column, lock_transaction
from recipients.errors import UnavailableError

_STAND_IN = "erased@invalid"
# Where a server's words, or ours, may quote an address that the row is not about.
_TEXTS = {
    "queue_entry": ["error"],
    "attempt": ["email", "error"],
    "failure": ["email", "error"],
    "bounce": ["email", "error", "source"],
    "suppression": ["evidence"],
    "consent_log": ["evidence"],
    "single_mail": ["subject"],
    "hold": ["reason"],
    "relay_hold": ["reason"],
    "campaign": ["pause_reason"],
    "idempotency_key": ["key"],
}
_SIGNATURES = re.compile(rb"\A(?:DKIM-Signature:[^\r]*+(?:\r\n [^\r]*+)*+\r\n)++")


def erase(db: Database, settings: DeliverySettings, email: str) -> None:
    """Also erases an address that a correction ties to this one, unless that is on a list."""
    address = parse_address(email)
    free_dead_claims(db)
    with db.transaction():
        lock_transaction(db, Lock.IMPORT)
        db.execute("SET LOCAL postroom.erasing = on")
        others = fetch_all(db, Address, _NAMESAKES, address=address.key)
        for each in (address, *others):
            _erase(db, settings, each)
    sweep(db, settings)


def _erase(db: Database, settings: DeliverySettings, address: Address) -> None:
    ids = fetch_column(
        db, "SELECT id FROM recipient WHERE address = %(a)s FOR UPDATE", a=address.key
    )
    who = {"id": next(iter(ids), None), "address": address.key}
    entries = entry_ids(db, **who)
    locking = "SELECT status FROM queue_entry WHERE id = ANY (%(ids)s::bigint[]) FOR UPDATE"
    if "sending" in fetch_column(db, locking, ids=entries):
        raise UnavailableError(
            f"A mail to {address.email} is being sent. Try again in a few seconds."
        )
    drop_entries(db, entries)
    for recipient_id in ids:
        ledger.skip_recipient(db, recipient_id)
    for statement in _STATEMENTS:
        execute(db, statement, **who, stand_in=_STAND_IN)

    spellings = sorted({address.email, address.key})
    pattern = rf"(?<![\w.+-])(?:{'|'.join(map(re.escape, spellings))})(?![\w-]|\.\w)"
    execute(db, "DELETE FROM outbox WHERE body::text ~* %(pattern)s", pattern=pattern)
    for table, columns in _TEXTS.items():
        for column in columns:
            # The stand-in holds a hash in a key, which must stay unique.
            new = f"md5({column})" if column == "key" else "%(stand_in)s"
            query = f"""
                UPDATE {table} SET {column} = regexp_replace({column}, %(pattern)s, {new}, 'gi')
                WHERE {column} ~* %(pattern)s
            """
            execute(db, query, pattern=pattern, stand_in=_STAND_IN)
    keyring = Keyring(settings)
    rewrite_payloads(db, settings, lambda payload: _without(spellings, payload, keyring))


def _without(spellings: list[str], payload: Payload, keyring: Keyring) -> bytes:
    """For a mail that others are still to get, or a notice. Attachments are not searched."""
    # In quoted-printable, a soft break may fall anywhere and any byte may be escaped.
    spelled = b"|".join(
        rb"(?:=\r\n)?".join(b"(?:%b|=%02X)" % (re.escape(bytes([b])), b) for b in each.encode())
        for each in spellings
    )
    address = rb"(?<![\w.+-])(?:%b)(?![\w-]|\.\w)" % spelled
    message = payload.message
    if not re.search(address, message, re.IGNORECASE):
        return message
    head, gap, body = _SIGNATURES.sub(b"", message).partition(b"\r\n\r\n")
    if payload.is_notice:  # Its errors are a server's words, which may say more about the person.
        lines = re.split(rb"(?<!=)\r\n", body)
        body = b"\r\n".join(each for each in lines if not re.search(address, each, re.IGNORECASE))
    named = rb'(?<=[:,])(?:"[^"]{0,300}"|[^,:<>"]){0,300}<%b>' % address
    head = re.sub(named, b" " + _STAND_IN.encode(), head, flags=re.IGNORECASE)
    return keyring.signed(
        re.sub(address, _STAND_IN.encode(), head + gap + body, flags=re.IGNORECASE)
    )


_NAMESAKES = """
    SELECT DISTINCT other.email, other.address AS key
    FROM recipient AS person
    JOIN correction ON person.id IN (recipient_id, mailed_as)
    JOIN recipient AS other ON other.id = recipient_id + mailed_as - person.id
    WHERE person.address = %(address)s AND NOT other.is_erased AND NOT EXISTS (
        SELECT FROM membership WHERE list_id IN (SELECT id FROM list) AND recipient_id = other.id
    )
"""

_STATEMENTS = [
    """
    INSERT INTO erased SELECT erasure_hash(link_secret, %(address)s) FROM installation
    ON CONFLICT DO NOTHING
    """,
    """
    UPDATE recipient
    SET email = %(stand_in)s, address = 'erased:' || id, fields = '{}', tags = '{}', is_erased = true
    WHERE id = %(id)s
    """,
    "DELETE FROM membership WHERE list_id IN (SELECT id FROM list) AND recipient_id = %(id)s",
    """
    UPDATE failure SET email = %(stand_in)s, error = ''
    WHERE recipient_id = %(id)s
       OR (campaign_id, recipient_id) IN (
           SELECT campaign_id, recipient_id FROM correction WHERE mailed_as = %(id)s
       )
    """,
    "UPDATE bounce SET email = NULL, address = NULL, error = '', source = '' WHERE address = %(address)s",
    "UPDATE idempotency_key SET outcomes = outcomes - %(address)s WHERE outcomes ? %(address)s",
    "DELETE FROM opt_out WHERE address = %(address)s",
    "DELETE FROM suppression WHERE address = %(address)s",
    "DELETE FROM consent_log WHERE address = %(address)s",
]

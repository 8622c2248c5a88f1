"""Keeps a single mail's bytes for as long as an entry needs them.

A mail with attachments is a private file under the home folder, which is on the disk before its row
is committed, and is removed only after its row is gone. A crash leaves at worst an orphan.
"""

import hashlib
import logging
import os
import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from campaigns.links import Signer
from campaigns.singles.building import Draft, SingleMail
from delivery.dkim.signing import Keyring
from delivery.settings import DeliverySettings
from recipients.addresses import Address
from recipients.database import (
    Database,
    Lock,
    execute,
    fetch_column,
    fetch_one,
    fetch_value,
    lock_transaction,
    wake_workers,
)
from recipients.errors import InputError, UnavailableError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Payload:
    return_path: str
    message: bytes
    is_notice: bool = False
    is_in_file: bool = False


@dataclass(frozen=True)
class _Stored:
    return_path: str
    is_notice: bool
    message: bytes | None
    payload_file: str | None
    sha256: bytes


def finish(
    db: Database, settings: DeliverySettings, draft: Draft, message_id: str | None = None
) -> SingleMail:
    """The bytes that every attempt sends, DKIM signature and all."""
    settings.require_relay(draft.relay)
    mail = draft.finish(Signer.load(db), message_id)
    return replace(mail, message=Keyring(settings).signed(mail.message))


def enqueue(
    db: Database,
    settings: DeliverySettings,
    mail: SingleMail,
    recipients: Sequence[Address],
    *,
    is_notice: bool = False,
) -> tuple[int, list[int]]:
    """Returns the id of the stored mail, and of each recipient's entry."""
    with db.transaction():
        lock_transaction(db, Lock.PAYLOADS, shared=True)
        file_name = _write(settings, mail.message) if mail.has_attachments else None
        mail_id = fetch_value(
            db,
            """
            INSERT INTO single_mail (
                return_path, subject, message_id, is_notice, has_attachments, message, payload_file,
                sha256
            ) VALUES (
                %(return_path)s, %(subject)s, %(message_id)s, %(is_notice)s, %(has_attachments)s,
                %(message)s, %(file)s, %(sha256)s
            ) RETURNING id
            """,
            return_path=settings.bounces.envelope_sender(mail.from_address, mail.signed_id),
            subject=mail.subject,
            message_id=mail.message_id,
            is_notice=is_notice,
            has_attachments=mail.has_attachments,
            message=None if file_name else mail.message,
            file=file_name,
            sha256=hashlib.sha256(mail.message).digest(),
        )
        adding = """
            INSERT INTO queue_entry (mail_id, email, address, provider, relay)
            VALUES (%(mail)s, %(email)s, %(key)s, %(provider)s, %(relay)s) RETURNING id
        """
        common = {"mail": mail_id, "relay": mail.relay or ""}
        entry_ids = [
            fetch_value(
                db, adding, **common, email=email, key=key, provider=settings.provider_of(key)
            )
            for email, key in recipients
        ]
        wake_workers(db)
    return mail_id, entry_ids


def load_payload(db: Database, settings: DeliverySettings, entry_id: int) -> Payload:
    query = """
        SELECT return_path, is_notice, message, payload_file, sha256 FROM single_mail
        WHERE id = (SELECT mail_id FROM queue_entry WHERE id = %(id)s::bigint)
    """
    stored = fetch_one(db, _Stored, query, id=entry_id)
    if stored is None:
        raise InputError(f"Entry {entry_id} is no single mail. Try `postroom campaign preview`.")
    message = stored.message
    if stored.payload_file:
        path = payload_folder(settings) / stored.payload_file
        try:
            message = path.read_bytes()
        except OSError as error:
            raise UnavailableError(f"Cannot read the payload {path}: {error.strerror}.") from None
        if hashlib.sha256(message).digest() != stored.sha256:
            raise UnavailableError(f"The payload {path} is damaged: it is not what was stored.")
    if message is None:
        raise InputError(
            f"Entry {entry_id} was sent, and archive mode is off, so its mail is gone."
        )
    return Payload(stored.return_path, message, stored.is_notice, bool(stored.payload_file))


def rewrite_payloads(
    db: Database, settings: DeliverySettings, rewrite: Callable[[Payload], bytes]
) -> None:
    """Call it in a transaction, and `sweep` afterwards, which removes the files that it replaces."""
    lock_transaction(db, Lock.PAYLOADS, shared=True)
    stored = """
        SELECT min(entry.id) FROM single_mail JOIN queue_entry AS entry ON mail_id = single_mail.id
        WHERE num_nonnulls(message, payload_file) > 0 GROUP BY mail_id
    """
    replacing = """
        UPDATE single_mail SET sha256 = %(sha256)s, payload_file = %(file)s, message = %(message)s
        WHERE id = (SELECT mail_id FROM queue_entry WHERE id = %(id)s)
          AND num_nonnulls(message, payload_file) > 0
    """
    for entry_id in fetch_column(db, stored):
        try:
            payload = load_payload(db, settings, entry_id)
        except InputError:
            continue  # Delivered meanwhile.
        except UnavailableError as error:
            log.warning("Entry %s was not searched. %s", entry_id, error)
            continue
        if (message := rewrite(payload)) != payload.message:
            file_name = _write(settings, message) if payload.is_in_file else None
            digest, inline = hashlib.sha256(message).digest(), None if file_name else message
            execute(db, replacing, id=entry_id, sha256=digest, file=file_name, message=inline)


def discard_spent(db: Database, settings: DeliverySettings, mail_ids: Collection[int]) -> None:
    """Call it after the commit that ended their entries, so that one of two racers sees both."""
    if not mail_ids:
        return
    names = fetch_column(
        db,
        """
        WITH mail AS (
            SELECT id, payload_file, (
                SELECT bool_and(status = 'sent') FROM queue_entry WHERE mail_id = single_mail.id
            ) AS all_sent
            FROM single_mail WHERE id = ANY (%(ids)s::bigint[])
        ), unneeded AS (
            DELETE FROM single_mail USING mail WHERE single_mail.id = mail.id AND all_sent IS NULL
            RETURNING mail.payload_file
        ), delivered AS (
            UPDATE single_mail SET message = NULL, payload_file = NULL FROM mail
            WHERE single_mail.id = mail.id AND all_sent AND NOT %(archive)s
            RETURNING mail.payload_file
        )
        TABLE unneeded UNION ALL TABLE delivered
        """,
        ids=list(mail_ids),
        archive=settings.single_mails.archive,
    )
    for name in filter(None, names):
        (payload_folder(settings) / name).unlink(missing_ok=True)


def sweep(db: Database, settings: DeliverySettings) -> int:
    """Removes what a crash left behind. Returns the number of orphaned files."""
    spent = """
        SELECT id FROM single_mail
        WHERE NOT EXISTS (SELECT FROM queue_entry WHERE mail_id = single_mail.id AND status <> 'sent')
          AND (num_nonnulls(message, payload_file) > 0
               OR NOT EXISTS (SELECT FROM queue_entry WHERE mail_id = single_mail.id))
    """
    discard_spent(db, settings, fetch_column(db, spent))
    files = {path.name: path for path in payload_folder(settings).glob("*.eml")}
    with db.transaction():
        lock_transaction(db, Lock.PAYLOADS)  # Whoever wrote one of those files has committed now.
    orphans = files.keys() - set(needed_files(db))
    for name in orphans:
        files[name].unlink(missing_ok=True)
    return len(orphans)


def needed_files(db: Database) -> list[str]:
    return fetch_column(db, "SELECT payload_file FROM single_mail WHERE payload_file IS NOT NULL")


def payload_folder(settings: DeliverySettings) -> Path:
    return settings.home / "payloads"


def write_payload_file(path: Path, message: bytes) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    path.touch(mode=0o600)
    path.write_bytes(message)
    for each in (path, path.parent, path.parent.parent):
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _write(settings: DeliverySettings, message: bytes) -> str:
    name = f"{secrets.token_hex(16)}.eml"
    write_payload_file(payload_folder(settings) / name, message)
    return name

"""Mails to `ops_email`. They are single mails, so they wait out a broken relay like any other."""

from collections import Counter

from campaigns.singles.building import Addressing, draft_mail
from delivery.queue.entries import Entry, find_entry
from delivery.settings import DeliverySettings
from delivery.singles.payloads import enqueue, finish
from recipients.database import Database, fetch_tuples

MAX_SEPARATE_NOTICES = 10
_IN_A_DIGEST = 100
_ADVICE = "`postroom queue retry` sends again, and `postroom queue ack` marks a failure as seen."


def notify(db: Database, settings: DeliverySettings, subject: str, text: str) -> None:
    if to := settings.alerts.ops_email:
        addressing = Addressing(settings.alerts.sender or to, to=[to])
        draft = draft_mail(addressing, f"Postroom: {subject}", text=text + "\n")
        enqueue(db, settings, finish(db, settings, draft), draft.recipients, is_notice=True)


def queue_failure_notices(db: Database, settings: DeliverySettings) -> bool:
    """Tells of each failure once, however many senders race. Returns whether there was any."""
    if not settings.alerts.ops_email:
        return False
    taking = """
        UPDATE queue_entry SET notice_due = false
        WHERE id = ANY (ARRAY(SELECT id FROM queue_entry WHERE notice_due FOR UPDATE SKIP LOCKED))
        RETURNING id, reason
    """
    with db.transaction():
        reasons = dict(sorted(fetch_tuples(db, taking)))
        entries = [find_entry(db, entry_id) for entry_id in list(reasons)[:_IN_A_DIGEST]]
        if len(reasons) > MAX_SEPARATE_NOTICES:
            subject = f"{len(reasons):,} recipients have failed"
            notify(db, settings, subject, _digest(Counter(reasons.values()), entries))
        else:
            for entry in entries:
                subject = f"mail to {entry.email} has failed"
                notify(db, settings, subject, f"{_describe(entry)}\n\n{_ADVICE}")
    return bool(reasons)


def _digest(reasons: Counter[str], entries: list[Entry]) -> str:
    parts = ["\n".join(f"{count:,} {reason}" for reason, count in reasons.most_common())]
    parts += map(_describe, entries)
    if more := reasons.total() - len(entries):
        parts.append(f"And {more:,} more. `postroom queue list --status failed` shows them all.")
    return "\n\n".join([*parts, _ADVICE])


def _describe(entry: Entry) -> str:
    return (
        f"Entry:     {entry.id}\n"
        f"Campaign:  {entry.origin}\n"
        f"Recipient: {entry.email}\n"
        f"SMTP code: {entry.smtp_code or 'none'} ({entry.reason})\n"
        f"Error:     {entry.error}"
    )

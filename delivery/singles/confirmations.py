"""Sends the mails that ask for a sign-up's confirmation.

A sign-up is marked only after its mail is accepted or queued, so a crash repeats one and loses none.
"""

from collections.abc import Callable

from campaigns.singles.building import Draft
from delivery.settings import DeliverySettings
from delivery.settings.queue import Mode
from delivery.singles.payloads import enqueue, finish
from delivery.singles.sending import send_single
from recipients.database import Database, Lock, holding_lock
from recipients.sign_ups import SignUp, mark_mailed, next_to_mail


def mail_next_confirmation(
    db: Database, settings: DeliverySettings, draft_for: Callable[[SignUp], Draft]
) -> bool:
    """False if there was none. Processes take turns."""
    with holding_lock(db, Lock.SIGN_UP_MAILS):
        if (sign_up := next_to_mail(db)) is None:
            return False
        draft = draft_for(sign_up)
        if settings.relays:
            # Never direct: nobody would retry.
            is_queued = settings.single_mails.mode is Mode.QUEUED
            send_single(db, settings, draft, Mode.QUEUED if is_queued else Mode.SEND_FIRST)
        else:  # Another host sends.
            enqueue(db, settings, finish(db, settings, draft), draft.recipients)
        mark_mailed(db, sign_up)
        return True

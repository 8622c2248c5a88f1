"""Stores bounces, and suppresses the addresses that they prove dead or unwilling.

Only a bounce that is tied to a mail of ours, or that a provider vouches for, changes anything.
A copy of one that is stored changes nothing, even after its suppression was lifted.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from campaigns.links import Signer
from delivery.bounces.findings import Bounce, Kind
from delivery.bounces.tying import Tied, tie
from delivery.faults.classifier import Reason, error_text
from delivery.providers import OTHER
from delivery.settings import DeliverySettings
from recipients.database import Database, fetch_column, fetch_value

# One such bounce proves little. Those of several campaigns do.
_PASSING = [Reason.MAILBOX_FULL.value, Reason.MAILBOX_DISABLED.value, Reason.SUSPECT_MAILBOX.value]


@dataclass(frozen=True)
class Reading:
    file: str
    email: str | None
    kind: Kind
    smtp_code: int | None
    enhanced_code: str | None
    matched: bool
    reason: str | None
    error: str


@dataclass
class Tally:
    kinds: Counter[Kind] = field(default_factory=Counter)
    unmatched: int = 0
    known: int = 0
    """Those that were stored already."""
    suppressed: int = 0
    skipped: int = 0


class Recorder:
    def __init__(
        self, db: Database, signer: Signer, settings: DeliverySettings, *, vouched_for: bool = False
    ) -> None:
        """With `vouched_for`, an address counts without a signed id."""
        self._db = db
        self._signer = signer
        self._settings = settings
        self._vouched_for = vouched_for
        self.tally = Tally()

    def record(self, bounces: Sequence[tuple[str, Bounce]]) -> list[Reading]:
        """All or nothing. Each bounce comes with the name of its source."""
        tied = tie(self._db, self._signer, bounces)
        readings = [_reading(each) for each in tied]
        rows = json.dumps(
            [_row(*pair, self._settings) for pair in zip(tied, readings, strict=True)]
        )
        with self._db.transaction():
            new = fetch_column(self._db, _STORE, rows=rows)
            self.tally.suppressed += fetch_value(
                self._db,
                _SUPPRESS,
                ids=new,
                vouched_for=self._vouched_for,
                passing=_PASSING,
                campaigns=self._settings.bounces.full_mailbox_campaigns,
                days=self._settings.bounces.full_mailbox_days,
            )
        self.tally.kinds.update(each.kind for each in readings)
        self.tally.unmatched += sum(not each.matched for each in readings)
        self.tally.known += len(readings) - len(new)
        return readings


def _reading(tied: Tied) -> Reading:
    said = tied.finding
    # An address that Postroom would not accept is still worth showing.
    email = tied.address.email if tied.address else next(iter(said.addresses), None)
    return Reading(
        error_text(tied.source),
        email,
        said.kind,
        said.smtp_code,
        said.enhanced_code,
        tied.matched,
        said.reason,
        error_text(said.error),
    )


def _row(tied: Tied, reading: Reading, settings: DeliverySettings) -> dict[str, object]:
    return {
        **vars(reading),
        **(tied.mail._asdict() if tied.mail else {}),
        "fingerprint": tied.fingerprint.hex(),
        "address": tied.address and tied.address.key,
        "provider": settings.provider_of(tied.address.key) if tied.address else OTHER,
    }


# Racing recorders store a bounce once, and in the same order, so that they cannot deadlock.
_STORE = """
    INSERT INTO bounce (
        fingerprint, source, matched, campaign_id, recipient_id, email, address, kind, smtp_code,
        enhanced_code, reason, error, provider
    )
    SELECT decode(fingerprint, 'hex'), file, matched,
           (SELECT id FROM campaign WHERE id = campaign_id), recipient_id, email, address, kind,
           smtp_code, enhanced_code, reason, error, provider
    FROM json_to_recordset(%(rows)s) AS given (
        fingerprint text, file text, matched boolean, campaign_id integer, recipient_id integer,
        email text, address text, kind text, smtp_code integer, enhanced_code text, reason text,
        error text, provider text
    )
    WHERE was_erased(address) IS NOT TRUE
    ORDER BY fingerprint
    ON CONFLICT (fingerprint) DO NOTHING
    RETURNING id
"""

# Counts the addresses that had no suppression before.
_SUPPRESS = """
    WITH added AS (
        INSERT INTO suppression (address, status, cause, evidence)
        SELECT address, CASE kind WHEN 'complaint' THEN 'complained' ELSE 'bounced' END,
               'bounce:' || id,
               concat(error, ' (', CASE WHEN kind = 'soft' THEN campaigns || ' campaigns in all, ' END,
                      'campaign ' || (SELECT name FROM campaign WHERE id = campaign_id) || ', ',
                      'from ', source, ')')
        FROM bounce AS new, LATERAL (
            SELECT count(DISTINCT campaign_id) AS campaigns FROM bounce
            WHERE new.reason = ANY (%(passing)s) AND address = new.address
              AND reason = ANY (%(passing)s) AND NOT forgiven
              AND received_at > now() - %(days)s * interval '1 day'
        ) AS repeated
        WHERE id = ANY (%(ids)s::bigint[]) AND address IS NOT NULL AND (matched OR %(vouched_for)s)
          AND (kind IN ('hard', 'complaint') OR campaigns >= %(campaigns)s)
        RETURNING address
    )
    SELECT count(DISTINCT address) FROM added
    WHERE NOT EXISTS (SELECT FROM suppression WHERE address = added.address)
"""

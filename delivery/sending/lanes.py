"""Lanes: the lines in which claimed jobs wait for a connection.

Each campaign has a lane per provider for first attempts and another for retries, so that a slow
provider holds up nobody else.
"""

from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from delivery import ledger
from delivery.faults.streaks import Streak
from delivery.pacing.throttle import Throttle
from delivery.queue import claims
from delivery.sending.jobs import Job
from delivery.sending.recorder import Recorder
from recipients.database import Database
from recipients.people import load_recipients

if TYPE_CHECKING:
    from campaigns.composing import Composer


@dataclass(eq=False)
class Share:
    """Lanes that take their turns as one: a campaign's first attempts, or all retries."""

    served: int = 0


@dataclass(eq=False)
class OpenCampaign:
    """A campaign that this run is working on."""

    id: int
    name: str
    started_at: datetime
    share: Share
    revision: int = 0
    composer: "Composer | None" = None
    """Made when the first mail needs it."""
    sender_refusals: Streak | None = None
    set_aside_until: float = 0


class Lane(ABC):
    is_first_attempts: bool

    def __init__(
        self, campaign: OpenCampaign, provider: str, share: Share, throttle: Throttle
    ) -> None:
        self.campaign = campaign
        self.provider = provider
        self.share = share
        self.throttle = throttle
        self.jobs: deque[Job] = deque()
        self.is_open = True
        """False while its campaign is paused, cancelled or held."""
        self.has_more = True
        """Whether the database may have more to claim."""
        self.used_at = 0.0
        self.blocks_in_a_row = 0

    @abstractmethod
    def claim(self, db: Database, sender: int, recorder: Recorder) -> None:
        """Adds the next jobs, or finds that there are none."""


class BatchLane(Lane):
    is_first_attempts = True

    def claim(self, db: Database, sender: int, recorder: Recorder) -> None:
        batch = ledger.claim_batch(db, sender, self.campaign.id, self.provider)
        self.has_more = batch is not None
        if batch:
            ids = [batch.recipient_ids[position - 1] for position in batch.pending_positions]
            people = load_recipients(db, ids)
            recorder.claimed(batch.id, len(ids))
            self.jobs += [
                Job(self, people[recipient_id], batch.id, position)
                for recipient_id, position in zip(ids, batch.pending_positions, strict=True)
            ]


class RetryLane(Lane):
    is_first_attempts = False

    def claim(self, db: Database, sender: int, recorder: Recorder) -> None:
        entries = claims.claim_due(db, sender, self.campaign.id, self.provider, ledger.BATCH_SIZE)
        self.has_more = len(entries) == ledger.BATCH_SIZE
        people = load_recipients(db, [entry.recipient_id for entry in entries])
        self.jobs += [
            Job(self, people[entry.recipient_id], entry.batch_id, entry.position, entry)
            for entry in entries
        ]

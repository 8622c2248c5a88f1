"""Keeps a run's lanes in step with the database.

Once a second it starts the campaigns that have come due, finds due retries, takes over dead senders'
claims, and notices pauses, cancellations, holds and new revisions.
"""

import time
from collections import defaultdict

from campaigns.store import State, campaigns_by_id
from delivery import control, ledger
from delivery.lock import dead_senders
from delivery.pacing.throttle import Throttle
from delivery.providers import PROVIDER_OF_DOMAIN
from delivery.queue import claims
from delivery.sending.jobs import Cycle
from delivery.sending.lanes import BatchLane, Lane, OpenCampaign, RetryLane, Share
from delivery.sending.recorder import Recorder
from recipients.database import Database

REVIEW_SECONDS = 1
# Claims that go unused for this long are given back, for other senders and for people to act on.
_IDLE_CLAIM_SECONDS = 5


class Agenda:
    def __init__(self, db: Database, recorder: Recorder, cycle: Cycle) -> None:
        self.lanes: list[Lane] = []
        """Those that are open."""
        self.campaigns: dict[int, OpenCampaign] = {}
        self.throttles: defaultdict[str, Throttle] = defaultdict(Throttle)
        self.review_at = 0.0
        self._db = db
        self._recorder = recorder
        self._cycle = cycle
        self._known: dict[tuple[type[Lane], int, str], Lane] = {}
        self._retries = Share()

    def review(self) -> None:
        db = self._db
        self._recorder.commit()
        if dead := dead_senders(db):
            ledger.free_claims_of(db, dead)
            claims.free_claims_of(db, dead)
        if self._cycle.first_attempts > 0 and time.monotonic() < self._cycle.ends_at:
            ledger.start_due_campaigns(db, PROVIDER_OF_DOMAIN)
        now = time.monotonic()
        self.review_at = now + REVIEW_SECONDS
        pending, waiting = ledger.pending_work(db), claims.waiting_work(db)
        with_work = {work.campaign_id for work in pending} | {work.campaign_id for work in waiting}
        self._follow_campaigns(with_work)
        available: list[tuple[type[Lane], int, str]] = [
            *((BatchLane, work.campaign_id, work.provider) for work in pending),
            *((RetryLane, work.campaign_id, work.provider) for work in waiting if work.due),
        ]
        self._follow_lanes(available, now)
        for throttle in self.throttles.values():
            throttle.tick(now)

    def close(self, lane: Lane) -> None:
        """Stops a lane at once, without waiting for the next review."""
        lane.is_open = False
        self.give_back(lane)
        self.lanes = [each for each in self.lanes if each.is_open]

    def give_back(self, lane: Lane) -> None:
        while lane.jobs:
            self._recorder.untried(lane.jobs.pop())

    def _follow_campaigns(self, with_work: set[int]) -> None:
        known, self.campaigns = self.campaigns, {}
        caught_up = min((each.share.served for each in known.values()), default=0)
        for campaign in campaigns_by_id(self._db, [*with_work, *known]):
            if campaign.state == State.CANCELLED and campaign.id in with_work:
                control.skip_remaining(self._db, campaign.id)
            elif campaign.state == State.SENDING:
                assert campaign.started_at
                opened = known.get(campaign.id) or OpenCampaign(
                    campaign.id, campaign.name, campaign.started_at, Share(caught_up)
                )
                if opened.revision != campaign.revision:
                    opened.revision, opened.composer = campaign.revision, None
                self.campaigns[campaign.id] = opened

    def _follow_lanes(self, available: list[tuple[type[Lane], int, str]], now: float) -> None:
        held = {(hold.campaign_id, hold.provider) for hold in control.holds(self._db)}
        for key in available:
            kind, campaign_id, provider = key
            if campaign := self.campaigns.get(campaign_id):
                if key not in self._known:
                    share = campaign.share if kind is BatchLane else self._retries
                    self._known[key] = kind(campaign, provider, share, self.throttles[provider])
                self._known[key].has_more = True
        for key, lane in list(self._known.items()):
            campaign = lane.campaign
            is_held = (campaign.id, lane.provider) in held
            lane.is_open = not is_held and now > campaign.set_aside_until
            if self.campaigns.get(campaign.id) is not campaign:
                lane.is_open = False
                del self._known[key]
            if lane.jobs and (not lane.is_open or now > lane.used_at + _IDLE_CLAIM_SECONDS):
                self.give_back(lane)
                lane.has_more = True
        self.lanes = [lane for lane in self._known.values() if lane.is_open]
        self._recorder.commit()

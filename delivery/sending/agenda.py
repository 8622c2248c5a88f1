"""Keeps a run's lanes in step with the database.

Once a second a sender starts the campaigns that have come due, finds due retries and single mails,
takes over dead senders' claims, and notices pauses, cancellations, expiries, holds and new revisions.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from campaigns.store import State, campaigns_by_id
from delivery import control, ledger, starting
from delivery.deadlines import enforce_deadlines
from delivery.lock import free_dead_claims
from delivery.pacing.reputation import judge_campaigns, stop_campaign
from delivery.providers import OTHER
from delivery.queue import claims
from delivery.sending.jobs import Cycle
from delivery.sending.lanes import BatchLane, Lane, OpenCampaign, RetryLane, Share, SingleLane
from delivery.sending.recorder import Recorder
from delivery.sending.routes import Routes
from delivery.settings import DeliverySettings
from recipients.database import Database

REVIEW_SECONDS = 1
# Claims that go unused for this long are given back, for other senders and for people to act on.
_IDLE_CLAIM_SECONDS = 5
_JUDGE_SECONDS = 15

SomeLane = TypeVar("SomeLane", bound=Lane)
_LaneKey = tuple[type[Lane], int, str, str]
"""The kind, the campaign, the provider, and the relay that single mails name."""


class Agenda:
    """Only the lanes that it is given."""

    def __init__(self, db: Database, settings: DeliverySettings, recorder: Recorder) -> None:
        self.lanes: list[Lane] = []
        """Those that are open."""
        self.campaigns: dict[int, OpenCampaign] = {}
        self.routes = Routes(db, settings)
        self.review_at = 0.0
        self.judge_at = 0.0
        self._db = db
        self._recorder = recorder
        self._settings = settings
        self._shares: defaultdict[type[Lane], Share] = defaultdict(Share)

    def open_lane(
        self, kind: type[SomeLane], campaign: OpenCampaign | None, provider: str, relay: str | None
    ) -> SomeLane:
        share = campaign.share if campaign and kind.is_first_attempts else self._shares[kind]
        lane = kind(campaign, provider, share, relay)
        self._route(lane)
        self.lanes.append(lane)
        return lane

    def review(self) -> None:
        now = time.monotonic()
        self.review_at = now + REVIEW_SECONDS
        self.routes.review(now)

    def refill(self, lane: Lane) -> None:
        lane.has_more = False

    def give_back(self, lane: Lane) -> None:
        while lane.jobs:
            self._recorder.untried(lane.jobs.pop())

    def _route(self, lane: Lane) -> None:
        relay = lane.campaign.relay if lane.campaign else lane.relay
        lane.choice = self.routes.choice(lane.provider, relay, single_mails=not lane.campaign)


class SendersAgenda(Agenda):
    """Whatever is due. Without the run lock, that is single mails only."""

    def __init__(
        self,
        db: Database,
        settings: DeliverySettings,
        recorder: Recorder,
        cycle: Cycle,
        sender: int,
        has_run_lock: Callable[[], bool],
    ) -> None:
        super().__init__(db, settings, recorder)
        self._cycle = cycle
        self._sender = sender
        self._has_run_lock = has_run_lock
        self._known: dict[_LaneKey, Lane] = {}

    def refill(self, lane: Lane) -> None:
        lane.claim(self._db, self._sender, self._recorder)

    def review(self) -> None:
        db = self._db
        self._recorder.commit()
        free_dead_claims(db)
        waiting = claims.waiting_work(db)
        available: list[_LaneKey] = [
            (
                RetryLane if work.campaign_id else SingleLane,
                work.campaign_id,
                work.provider,
                work.relay,
            )
            for work in waiting
            if work.is_due
        ]
        if self._has_run_lock():
            enforce_deadlines(db, self._settings)
            if self._cycle.first_attempts > 0 and time.monotonic() < self._cycle.ends_at:
                for each, why in starting.start_due_campaigns(
                    db, self._settings.provider_of_domain
                ):
                    stop_campaign(db, self._settings, each.id, each.name, OTHER, why)
            if time.monotonic() >= self.judge_at:
                judge_campaigns(db, self._settings)
                self.judge_at = time.monotonic() + _JUDGE_SECONDS
            pending = ledger.pending_work(db)
            available = [(BatchLane, w.campaign_id, w.provider, "") for w in pending] + available
            self._follow_campaigns(
                {work.campaign_id for work in pending} | {work.campaign_id for work in waiting}
            )
        self._follow_lanes(available)
        super().review()

    def _follow_campaigns(self, with_work: set[int]) -> None:
        known, self.campaigns = self.campaigns, {}
        caught_up = min((each.share.served for each in known.values()), default=0)
        for campaign in campaigns_by_id(self._db, [*with_work, *known]):
            is_over = campaign.finish_announced and campaign.id not in with_work
            if campaign.state in (State.CANCELLED, State.EXPIRED) and campaign.id in with_work:
                control.skip_remaining(self._db, campaign.id)
            elif campaign.state == State.SENDING and not is_over:
                assert campaign.started_at
                opened = known.get(campaign.id) or OpenCampaign(
                    campaign.id,
                    campaign.name,
                    campaign.started_at,
                    campaign.list_ids,
                    Share(caught_up),
                )
                if opened.revision != campaign.revision:
                    opened.revision, opened.composer = campaign.revision, None
                    opened.relay = campaign.relay
                    opened.sender_refusals, opened.refused_by = {}, {}  # Its From may be mended.
                self.campaigns[campaign.id] = opened

    def _follow_lanes(self, available: list[_LaneKey]) -> None:
        now = time.monotonic()
        held = {(hold.campaign_id, hold.provider) for hold in control.holds(self._db)}
        for key in available:
            kind, campaign_id, provider, relay = key
            campaign = self.campaigns.get(campaign_id)
            if (campaign or kind is SingleLane) and key not in self._known:
                self._known[key] = self.open_lane(kind, campaign, provider, relay or None)
        with_more = set(available)
        for key, lane in list(self._known.items()):
            lane.has_more = key in with_more
            if campaign := lane.campaign:
                self._route(lane)
                is_held = (campaign.id, lane.provider) in held
                refusing = {
                    relay for relay, (until, _) in campaign.refused_by.items() if now < until
                }
                lane.choice = {k: route for k, route in lane.choice.items() if k not in refusing}
                lane.is_open = not is_held and bool(lane.choice or not refusing)
                if self.campaigns.get(campaign.id) is not campaign:
                    lane.is_open = False
                    del self._known[key]
            if lane.jobs and (not lane.is_open or now > lane.used_at + _IDLE_CLAIM_SECONDS):
                self.give_back(lane)
                lane.has_more = True
        self.lanes = [lane for lane in self._known.values() if lane.is_open]
        self._recorder.commit()

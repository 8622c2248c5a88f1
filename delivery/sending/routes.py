"""Routes: the ways by which a lane's mail can leave, one through each relay that may carry it.

A route knows when its limits and throttles next allow a mail. Among a lane's routes, relays take
turns by weight, and one that is down, held back or stalled is passed over.
"""

import time
from math import inf

from delivery.pacing.limits import GRACE_SECONDS, Gate, take_turns
from delivery.pacing.pauses import WHOLE_RELAY, share_pauses
from delivery.pacing.throttle import LONG_PAUSE_SECONDS, Throttle
from delivery.sending.relays import Relay
from delivery.settings import DeliverySettings
from delivery.settings.pacing import Limits
from recipients.database import Database

_STALLED_SECONDS = 1
_STAND_BACK_SECONDS = 0.5
# In mails: how far a relay may run ahead of its share, and how much of it one may catch up on.
_MOST_AHEAD = 50
_MOST_BEHIND = 200


class Route:
    def __init__(self, db: Database, relay: Relay, gates: list[Gate]) -> None:
        self.relay = relay
        self.throttle = Throttle()
        self.stands_back_until = 0.0
        self._db = db
        self._spaced = [gate for gate in gates if gate.spacing_seconds]
        self._with_quota = [gate for gate in gates if gate.has_quota]
        self._turns = 0
        self._turns_end_at = 0.0

    @property
    def is_paced(self) -> bool:
        return bool(self.throttle.rate or len(self._spaced) > bool(self.relay.gate.spacing_seconds))

    @property
    def mails_per_second(self) -> float:
        learned = (each.rate or inf for each in (self.throttle, self.relay.throttle))
        return min(*learned, *(1 / gate.spacing_seconds for gate in self._spaced))

    def stand_back(self) -> None:
        """Leaves the lane's next mail to another relay."""
        self.stands_back_until = time.monotonic() + _STAND_BACK_SECONDS

    def wait_before_dot(self) -> float:
        """Mails that took their turns during a relay's stall must not all end together after it."""
        if not self._spaced:
            return 0
        now = time.monotonic()
        at = max(now - GRACE_SECONDS, *(gate.next_dot_at for gate in self._spaced))
        for gate in self._spaced:
            gate.next_dot_at = at + gate.dot_spacing_seconds
        return max(0, at - now)

    def ready_at(self, now: float) -> float:
        own, relays = self.throttle, self.relay.throttle
        at = max(
            own.ready_at, own.held_until, relays.ready_at, relays.held_until, self.stands_back_until
        )
        if self._spaced and not (self._turns and now < self._turns_end_at):
            at = max(at, *(gate.next_turn_at for gate in self._spaced))
        for gate in self._with_quota:
            at = max(at, gate.room_at)
        return at

    def admit(self, waiting: int) -> bool:
        """Counts a mail that is about to leave. If it may not, `ready_at` then says when it may."""
        if self._with_quota and not all(gate.reserve() for gate in self._with_quota):
            return False
        now = time.monotonic()
        if self._spaced:
            if not self._turns or now >= self._turns_end_at:
                self._turns = take_turns(self._db, self._spaced, waiting)
                self._turns_end_at = time.monotonic() + GRACE_SECONDS
                if not self._turns:
                    return False
            self._turns -= 1
        for gate in self._with_quota:
            gate.reserved -= 1
        self.throttle.take(now)
        self.relay.throttle.take(now)
        return True


Choice = dict[Relay, Route]


class Routes:
    def __init__(self, db: Database, settings: DeliverySettings) -> None:
        self.relays = [
            Relay(name, relay, Gate(db, f"relay:{name}", relay))
            for name, relay in settings.relays.items()
        ]
        self._db = db
        self._limits = settings.providers
        self._gates = {relay.gate.key: relay.gate for relay in self.relays}
        self._routes: dict[tuple[Relay, str, bool], Route] = {}

    def choice(self, provider: str, relay_name: str | None, *, single_mails: bool) -> Choice:
        """Single mails count against the same limits, but a campaign's throttles do not hold them."""
        key = f"provider:{provider}"
        if key not in self._gates:
            self._gates[key] = Gate(self._db, key, self._limits.get(provider) or Limits())
        relays = [relay for relay in self.relays if relay.name == (relay_name or relay.name)]
        for relay in relays:
            if (relay, provider, single_mails) not in self._routes:
                route = Route(self._db, relay, [relay.gate, self._gates[key]])
                self._routes[relay, provider, single_mails] = route
        return {relay: self._routes[relay, provider, single_mails] for relay in relays}

    def review(self, now: float) -> None:
        for gate in self._gates.values():
            gate.review()
        shared = {(relay.name, WHOLE_RELAY): relay.throttle for relay in self.relays}
        for (relay, provider, single_mails), route in self._routes.items():
            route.throttle.tick(now)
            if not single_mails:
                shared[relay.name, provider] = route.throttle
        share_pauses(self._db, shared)


def ready_at(choice: Choice, relay: Relay, now: float) -> float:
    """When this relay may next carry a mail of a lane that has this choice."""
    route = choice.get(relay)
    if route is None:
        return inf
    at = route.ready_at(now)
    if len(choice) == 1:
        return at
    weight = relay.settings.weight
    ahead = min(_MOST_AHEAD, relay.accepted / 50) / (weight or 1)
    for rival, its_route in choice.items():
        if rival is relay or rival.is_down or not rival.settings.weight:
            continue
        rival_at = its_route.ready_at(now)
        if not weight and its_route.stands_back_until < now and rival_at < now + LONG_PAUSE_SECONDS:
            return inf  # A stand-by is not needed.
        if rival_at <= now and rival.carried + ahead < relay.carried:
            rival.awaited_since = min(rival.awaited_since, now)
            at = max(at, rival.awaited_since + _STALLED_SECONDS)
    return at


def count_turn(choice: Choice, relay: Relay) -> None:
    if len(choice) > 1 and (weight := relay.settings.weight):
        most = max(each.carried for each in choice if each.settings.weight)
        relay.carried = max(relay.carried, most - _MOST_BEHIND / weight) + 1 / weight


def has_stand_in(choice: Choice, relay: Relay) -> bool:
    now = time.monotonic()
    return any(
        other is not relay and not other.is_down and route.ready_at(now) < now + LONG_PAUSE_SECONDS
        for other, route in choice.items()
    )

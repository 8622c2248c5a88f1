"""What a run knows about a relay."""

import random
from dataclasses import dataclass, field
from math import inf

from delivery.faults.streaks import Streak
from delivery.pacing.limits import Gate
from delivery.pacing.throttle import Throttle
from delivery.settings.relays import RelaySettings

_FIRST_REST_SECONDS = 5
LONGEST_REST_SECONDS = 60


@dataclass(eq=False)
class Relay:
    name: str
    settings: RelaySettings
    gate: Gate
    throttle: Throttle = field(default_factory=Throttle)
    streak: Streak | None = None
    """Its faults since it last accepted a mail."""
    accepted: int = 0
    is_down: bool = False
    strands_mail: bool = False
    """It has failed a mail that no other relay could carry."""
    carried: float = 0
    """The mails that others could have carried too, divided by its weight."""
    awaited_since: float = inf
    """Since when other relays have been waiting for it to take its turn."""
    may_be_held: bool = True
    """Whether the database may have a hold on it, which its next acceptance lifts."""
    _rest_seconds: float = 0
    _accepted_before_rest: int = 0
    _rests_until: float = inf

    def __post_init__(self) -> None:
        # So that runs of one mail each are shared by weight too.
        self.carried = random.expovariate(self.settings.weight or 1)

    def rest(self, now: float) -> None:
        """For a worker: it is tried again after a while, which grows as long as it accepts nothing."""
        before = self._rest_seconds if self.accepted == self._accepted_before_rest else 0
        self._rest_seconds = min(2 * before or _FIRST_REST_SECONDS, LONGEST_REST_SECONDS)
        self._accepted_before_rest = self.accepted
        self._rests_until = now + self._rest_seconds

    def tick(self, now: float) -> None:
        self.throttle.tick(now)
        if now >= self._rests_until:
            self.is_down, self.streak, self._rests_until = False, None, inf

"""What a run knows about a relay."""

from dataclasses import dataclass, field
from math import inf

from delivery.faults.streaks import Streak
from delivery.pacing.throttle import Throttle
from delivery.settings.relays import RelaySettings

_FIRST_REST_SECONDS = 5
LONGEST_REST_SECONDS = 60


@dataclass(eq=False)
class Relay:
    name: str
    settings: RelaySettings
    throttle: Throttle = field(default_factory=Throttle)
    streak: Streak | None = None
    """Its faults since it last accepted a mail."""
    accepted: int = 0
    is_down: bool = False
    may_be_held: bool = True
    """Whether the database may have a hold on it, which its next acceptance lifts."""
    _rest_seconds: float = 0
    _accepted_before_rest: int = 0
    _rests_until: float = inf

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

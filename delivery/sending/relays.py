"""What a run knows about a relay."""

from dataclasses import dataclass, field

from delivery.faults.streaks import Streak
from delivery.pacing.throttle import Throttle
from delivery.settings import RelaySettings


@dataclass(eq=False)
class Relay:
    name: str
    settings: RelaySettings
    throttle: Throttle = field(default_factory=Throttle)
    streak: Streak | None = None
    """Its faults since it last accepted a mail."""
    accepted: int = 0
    is_down: bool = False

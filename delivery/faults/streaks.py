"""The fault table, as it bears on the run: when faults in a row mean that it should stop trying."""

from dataclasses import dataclass, field

from delivery.faults.classifier import Fault

# Faults before any recipient was named can only be the relay's.
_EARLY_FAULTS = 3
# Later ones may be one domain's trouble, passed on by the relay, unless several domains have it.
_LATE_FAULTS = 5
_LATE_DOMAINS = 3
_LATE_FAULTS_OF_ANY_DOMAIN = 100
BLOCKS_TO_HOLD = 20


@dataclass
class Streak:
    """Faults since the last accepted mail."""

    early: int = 0
    late: int = 0
    domains: set[str] = field(default_factory=set)
    last: Fault | None = None

    def add(self, fault: Fault, domain: str | None) -> None:
        """`domain` is None for a fault that came before the recipient was named."""
        self.last = fault
        if domain is None:
            self.early += 1
        else:
            self.late += 1
            self.domains.add(domain)

    @property
    def is_conclusive(self) -> bool:
        widespread = self.late >= _LATE_FAULTS and len(self.domains) >= _LATE_DOMAINS
        return self.early >= _EARLY_FAULTS or widespread or self.late >= _LATE_FAULTS_OF_ANY_DOMAIN

    @property
    def is_suspicious(self) -> bool:
        """Enough to blame the relay if it has accepted nothing at all when the run ends."""
        return self.early > 0 or self.late >= _LATE_FAULTS

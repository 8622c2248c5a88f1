"""Works out when a campaign can be finished at the earliest, under the configured limits.

It plays the sending through in steps, treating mail as a fluid. What cannot be known beforehand is
left out: other campaigns, retries, throttles, and how fast the relays answer. Times are seconds
from the start.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from itertools import chain, repeat
from math import inf

from campaigns.store import Campaign
from delivery.pacing.limits import spacing_seconds
from delivery.settings import DeliverySettings
from delivery.settings.pacing import DAY, HOUR, MINUTE, Limits, Rate
from recipients.database import Database, fetch_tuples

_HORIZON_SECONDS = 365 * DAY
# Steps last a minute, which is how finely quotas are kept, and after so many an hour.
_FINE_STEPS = 10_000
_NO_MAIL = 1e-6


class _Meter:
    """A relay's or a provider's limits, and the mail that has passed them."""

    def __init__(self, db: Database, key: str, limits: Limits, start: datetime) -> None:
        self._limits = limits
        self._start = start
        self._spacing_seconds = spacing_seconds(limits)
        self._times: list[float] = []
        self._totals = [0.0]
        """How many mails had passed before each of the times, and lastly in all."""
        query = "SELECT until, mails FROM quota_use WHERE key = %(key)s ORDER BY until"
        for until, mails in fetch_tuples(db, query, key=key):
            self.count(min(0, (until - start).total_seconds()), mails)

    @property
    def lasting_rate(self) -> float:
        """Mails a second, in the long run."""
        quotas = (each.mails / each.period_seconds for each in self._quotas(0))
        return min([1 / self._spacing_seconds if self._spacing_seconds else inf, *quotas])

    def count(self, at: float, mails: float) -> None:
        if mails:
            self._times.append(at)
            self._totals.append(self._totals[-1] + mails)

    def allows(self, at: float, seconds: float) -> float:
        """How many mails may pass in so many seconds from then."""
        spaced = seconds / self._spacing_seconds if self._spacing_seconds else inf
        return min([spaced, *(self._room(quota, at) for quota in self._quotas(at))])

    def is_spent(self, at: float) -> bool:
        return self.allows(at, inf) < _NO_MAIL

    def eases_at(self, at: float) -> float:
        """When mail next drops out of a quota that is used up, or a warm-up moves on."""
        times = [
            self._times[self._first_counted(quota, at)] + quota.period_seconds
            for quota in self._quotas(at)
            if self._room(quota, at) < _NO_MAIL
        ]
        if times and self._limits.warm_up:
            times.append(at + DAY - (self._start.timestamp() + at) % DAY)
        return min(times, default=inf)

    def _quotas(self, at: float) -> list[Rate]:
        quotas = self._limits.quotas
        if warm_up := self._limits.warm_up:
            cap = warm_up.cap_on((self._start + timedelta(seconds=at)).date())
            return [*quotas, Rate(cap, DAY)] if cap else quotas
        return quotas

    def _room(self, quota: Rate, at: float) -> float:
        used = self._totals[-1] - self._totals[self._first_counted(quota, at)]
        return max(0, quota.mails - used)

    def _first_counted(self, quota: Rate, at: float) -> int:
        return bisect_right(self._times, at - quota.period_seconds)


def finish_time(
    db: Database,
    settings: DeliverySettings,
    campaign: Campaign,
    recipients_by_provider: Mapping[str, int],
    start: datetime,
    fine_steps: int = _FINE_STEPS,
) -> datetime | None:
    """None if no limit holds any of the mail back. A year from `start` means a year or more.

    With fewer fine steps it is quicker, and beyond them may be up to an hour off.
    """
    start = start.astimezone(UTC)
    left = {
        _Meter(db, f"provider:{name}", settings.providers.get(name) or Limits(), start): float(
            count
        )
        for name, count in recipients_by_provider.items()
        if count
    }
    weights = {
        _Meter(db, f"relay:{name}", relay, start): relay.weight
        for name, relay in settings.relays.items()
        if campaign.relay in (None, name)
    }
    seconds = _play(left, weights or {_Meter(db, "", Limits(), start): 1}, fine_steps)
    return start + timedelta(seconds=seconds) if seconds else None


def _play(left: dict[_Meter, float], weights: dict[_Meter, float], fine_steps: int) -> float:
    # Scarce room goes first to the provider that needs longest, and quotas are spared where possible.
    providers = sorted(left, key=lambda each: -left[each] / each.lasting_rate)
    by_rate = sorted(weights, key=lambda each: -each.lasting_rate)
    at = 0.0
    steps = chain(repeat(MINUTE, fine_steps), repeat(HOUR))
    while at < _HORIZON_SECONDS:
        step = next(steps)
        relays = [each for each in by_rate if weights[each]]
        if all(each.is_spent(at) for each in relays):
            relays = by_rate  # The stand-bys step in.
        if (seconds := _seconds_to_finish(left, relays, at, step)) is not None:
            return at + seconds
        wanted = {each: min(left[each], each.allows(at, step)) for each in providers}
        offered = {each: each.allows(at, step) for each in relays}
        mails = min(sum(wanted.values()), sum(offered.values()))
        if mails < _NO_MAIL:
            at = max(at + 1, min(each.eases_at(at) for each in [*providers, *weights]))
            continue
        _share_out(mails, offered, at)
        for provider, taken in _share_out(mails, wanted, at).items():
            left[provider] -= taken
        at += step
    return _HORIZON_SECONDS


def _seconds_to_finish(
    left: dict[_Meter, float], relays: list[_Meter], at: float, most: int
) -> int | None:
    def suffice(seconds: int) -> bool:
        carried = sum(each.allows(at, seconds) for each in relays)
        return carried + _NO_MAIL >= sum(left.values()) and all(
            each.allows(at, seconds) + _NO_MAIL >= mails for each, mails in left.items()
        )

    return bisect_left(range(most), True, key=suffice) if suffice(most) else None


def _share_out(mails: float, most: dict[_Meter, float], at: float) -> dict[_Meter, float]:
    """Counts the mails against the meters, filling each in turn."""
    shares = {}
    for meter, its_most in most.items():
        shares[meter] = min(mails, its_most)
        meter.count(at, shares[meter])
        mails -= shares[meter]
    return shares

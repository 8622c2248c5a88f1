"""Learns the rate that a relay or provider allows from its throttle replies.

The rate falls to just under what was being accepted, and climbs again, slowly at first, while no
more come. Nothing but throttles in a row means a pause. Times are seconds on a monotonic clock.
"""

from collections.abc import Hashable

LONG_PAUSE_SECONDS = 100

_IN_A_ROW_TO_PAUSE = 5
_IN_A_ROW_FOR_QUOTA = 3
_PAUSES_SECONDS = (1, 2, 4, 8, 120, 300, 900)
_SHARE_TO_SLOW_DOWN = 0.02
_SLOW_DOWN_TO = 0.8
_BLIND_RATE = 5.0  # When nothing was accepted to go by.
_LOWEST_RATE = 0.2
_UNLIMITED_RATE = 50_000
_CATCH_UP_SECONDS = 0.02  # Timers are late, and a turn that was missed by a little is not lost.


class Throttle:
    def __init__(self) -> None:
        self.ready_at = 0.0
        """When the next mail may leave."""
        self.rate: float | None = None
        """Mails a second, or None while nothing has asked us to slow down."""
        self.held_until = 0.0
        """The end of a long pause that all senders share."""
        self.slowed_at = 0.0
        self._long_pause_seconds = 0
        self._paused_until = 0.0
        self._pauses = 0
        self._in_a_row: set[Hashable] = set()
        self._last_accepted_domain: str | None = None
        self._quiet_seconds = 0
        self._recent_rate = 0.0
        # In the current second:
        self._second_began = 0.0
        self._accepted = 0
        self._throttled = 0
        self._throttled_domains: set[str] = set()

    def take(self, now: float) -> None:
        if self.rate:
            self.ready_at = max(self.ready_at, now - _CATCH_UP_SECONDS) + 1 / self.rate

    def accepted(self, domain: str) -> None:
        self._accepted += 1
        self._last_accepted_domain = domain
        if self._in_a_row:
            self._in_a_row.clear()
        self._pauses = 0

    def throttled(self, mail: Hashable, domain: str, now: float, *, again: bool) -> bool:
        """Notes a throttle reply. False if it seems to concern only this recipient or domain."""
        self._throttled_domains.add(domain)
        others_get_through = self._last_accepted_domain not in (None, domain)
        if others_get_through and len(self._throttled_domains) == 1:
            return False
        self._in_a_row.add(mail)
        nothing_accepted = self._last_accepted_domain is None and len(self._in_a_row) > 1
        if len(self._in_a_row) >= _IN_A_ROW_TO_PAUSE or (again and nothing_accepted):
            self.pause(now)
            return True
        if not again:
            self._throttled += 1
            if self._throttled > _SHARE_TO_SLOW_DOWN * max(self._accepted, self._recent_rate):
                self._slow_down(now)
        return self.slowed_at > now - 0.5

    def over_quota(self, mail: Hashable, now: float) -> bool:
        """Notes a reply that speaks of a quota. False while it may be only this recipient's."""
        self._in_a_row.add(mail)
        if is_ours := len(self._in_a_row) >= _IN_A_ROW_FOR_QUOTA:
            self.pause(now, for_long=True)
        return is_ours

    def pause(self, now: float, *, for_long: bool = False) -> None:
        """Each pause with no acceptance since the last is longer."""
        if now < self._paused_until and not for_long:
            return  # A reply to a mail that was under way when this pause began.
        self._slow_down(now)
        step = -1 if for_long else min(self._pauses, len(_PAUSES_SECONDS) - 1)
        self._pauses += 1
        self.ready_at = self._paused_until = now + _PAUSES_SECONDS[step]
        if _PAUSES_SECONDS[step] >= LONG_PAUSE_SECONDS:
            self._long_pause_seconds = _PAUSES_SECONDS[step]

    def hand_over_long_pause(self) -> int:
        """Its seconds, or 0 if there is none. The caller then keeps it, and sets `held_until`."""
        seconds, self._long_pause_seconds = self._long_pause_seconds, 0
        if seconds:
            self.ready_at = self._paused_until = 0
        return seconds

    def tick(self, now: float) -> None:
        """To be called at least once a second."""
        elapsed = now - self._second_began
        if elapsed < 1:
            return
        if self._accepted:
            self._recent_rate = self._accepted / elapsed if self._second_began else 0
            if self.rate and self.slowed_at < self._second_began:
                self._quiet_seconds += 1
                self.rate *= min(2, 1 + 0.01 * self._quiet_seconds**2)
                self.rate = self.rate if self.rate < _UNLIMITED_RATE else None
        self._second_began = now
        self._accepted = self._throttled = 0
        self._throttled_domains.clear()

    def _slow_down(self, now: float) -> None:
        if self.rate and now < self.slowed_at + 1:
            return
        allowed = max(self._recent_rate, self._accepted) or _BLIND_RATE / _SLOW_DOWN_TO
        self.rate = max(_LOWEST_RATE, _SLOW_DOWN_TO * min(allowed, self.rate or allowed))
        self.slowed_at = now
        self._quiet_seconds = 0

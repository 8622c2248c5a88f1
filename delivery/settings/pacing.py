"""Rates, [providers.NAME] and [auto_pause]"""

import re
from datetime import date
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from delivery.settings.base import Section, as_list
from recipients.addresses import domain_key
from recipients.validation import with_input_errors

MINUTE, HOUR, DAY = 60, 3600, 86_400
_PERIODS = {"second": 1, "sec": 1, "s": 1, "minute": MINUTE, "min": MINUTE}
_PERIODS |= {"hour": HOUR, "h": HOUR, "day": DAY, "d": DAY}
_RATE = re.compile(r"([1-9]\d{0,2}(?:[,_ ]\d{3}){1,2}|[1-9]\d{0,8}) *(?:/|per) *([a-z]+)")


class Rate(NamedTuple):
    mails: int
    period_seconds: int


def _parse_rate(text: object) -> Rate:
    found = _RATE.fullmatch(str(text).strip().lower())
    if not found or found[2] not in _PERIODS:
        raise ValueError('give a whole number per second, minute, hour or day, as in "14/second"')
    return Rate(int(re.sub(r"\D", "", found[1])), _PERIODS[found[2]])


Rates = Annotated[
    tuple[Annotated[Rate, PlainValidator(_parse_rate)], ...], BeforeValidator(as_list)
]
Percent = Annotated[float, Field(gt=0, le=100)]


class WarmUp(Section):
    start: date
    daily: Annotated[tuple[Annotated[int, Field(ge=1)], ...], Field(min_length=1)]

    def cap_on(self, day: date) -> int | None:
        """None once the schedule is over."""
        number = max(0, (day - self.start).days)
        return self.daily[number] if number < len(self.daily) else None


class Limits(Section):
    rate: Rates = ()
    warm_up: WarmUp | None = None

    @property
    def quotas(self) -> list[Rate]:
        """The rates per hour and day, which count mails and do not space them."""
        return [rate for rate in self.rate if rate.period_seconds >= HOUR]


class ProviderSettings(Limits):
    domains: tuple[Annotated[str, AfterValidator(with_input_errors(domain_key))], ...] = ()


class AutoPauseSettings(Section):
    min_sample: Annotated[int, Field(ge=1)] = 500
    policy_blocks_percent: Percent = 10
    hard_bounces_percent: Percent = 10
    complaints_percent: Percent = 0.5

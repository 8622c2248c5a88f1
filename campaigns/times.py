"""Reads a time as a person writes it. Whatever could mean two moments is refused, with the cause."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Annotated

from pydantic import BeforeValidator

from campaigns.zones import OFFSET, find_zone, read_offset, show_offset
from recipients.errors import InputError
from recipients.validation import validating

_EXAMPLE = '"2027-03-02 09:00"'
# Not from `calendar`, whose names follow the machine's locale.
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}
_LAST_YEAR = 2999


def _words(names: str) -> str:
    """A pattern for each name, and for its first three letters or more."""
    starts = (name[:length] for name in names.split() for length in range(len(name), 2, -1))
    return rf"(?:{'|'.join(starts)})\b\.?"


_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_MONTH = rf"(?P<month>{_words(_MONTHS)})"
_YEAR = r"(?:[ -](?P<year>\d{4}))?(?![\d:])"
_DATES = [
    r"(?P<year>\d{4})[-/.](?P<month>\d{1,2})[-/.](?P<day>\d{1,2})(?!\d)",
    r"(?P<day>\d{1,2})\. ?(?P<month>\d{1,2})\. ?(?P<year>\d{4}|\d\d)(?![\d:])",
    r"(?P<first>\d{1,2})[-/](?P<second>\d{1,2})(?:[-/](?P<year>\d{4}|\d\d))?(?![\d:])",
    rf"{_DAY}(?: of)?[ -]{_MONTH}{_YEAR}",
    rf"{_MONTH} {_DAY}{_YEAR}",
    rf"(?P<word>{'|'.join(_DAYS_AHEAD)})\b",
]
_CLOCK = (
    r"(?<![\d:.+-])(?:(?P<noon>noon|midday)|(?P<hour>\d{1,2})(?=[:.]\d\d|h| ?[ap]\.?m\b)"
    r"(?:[:.h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?|h)?(?!\d)"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?)"
)


@dataclass(frozen=True)
class WrittenTime:
    text: str
    day: date | int
    """A number counts days from today."""
    since_midnight: timedelta
    offset: timedelta | None
    zone: tzinfo | None

    def moment(self, zone: tzinfo, now: datetime) -> datetime:
        """In UTC. `zone` is for a time that gives no zone or offset of its own."""
        own = None if self.offset is None else timezone(self.offset)
        zone = self.zone or own or zone
        day = self.day
        if isinstance(day, int):
            day = now.astimezone(zone).date() + timedelta(days=day)
        # The two differ only around a clock change (PEP 495).
        first = datetime.combine(day, time(), zone) + self.since_midnight
        second = first.replace(fold=1)
        gap = first.astimezone(UTC) - second.astimezone(UTC)
        clock = f"{first:%Y-%m-%d %H:%M}"
        if gap > timedelta():
            raise InputError(
                f"{clock} does not exist in {zone}: the clocks go forward and skip it. "
                f"Choose a time before or after, such as {second + gap:%Y-%m-%d %H:%M}."
            )
        fitting = [each for each in (first, second) if self.offset in (None, each.utcoffset())]
        if not fitting:
            raise InputError(
                f'"{self.text}" contradicts itself: {zone} is at {show_offset(first)} then.'
            )
        if gap and len(fitting) == 2:
            raise InputError(
                f"{clock} comes twice in {zone}: the clocks go back and repeat it. "
                f'Write "{clock} {show_offset(first)} {zone}" for the first, '
                f'or "{clock} {show_offset(second)} {zone}" for the second.'
            )
        return fitting[0].astimezone(UTC)


def read_time(written: str) -> WrittenTime:
    """A date and a time of day, then perhaps an offset, a zone's name, or both."""
    written = " ".join(written.split())
    text = re.sub(r"[\u2010-\u2015\u2212]", "-", written.lower())
    text = re.sub(r"(?<=\d)t(?=\d)|[,@()\[\]]|\b(?:at|on|uhr|time)\b", " ", text)
    weekday, text = _cut(rf"(?<![\w/]){_words(_WEEKDAYS)}", text)
    day, text = _cut_date(text, written)
    clock, text = _cut(_CLOCK, text)
    if day is None:
        missing = "has no date" if clock or weekday else "is not a time"
        raise InputError(f'"{written}" {missing}. Write it like {_EXAMPLE} or "tomorrow 09:00".')
    if "midnight" in text:
        raise InputError(f'"{written}" could be at either end of that day. Write 00:00 or 24:00.')
    if not clock:
        raise InputError(
            f'"{written}" has a date but no time of day. Add one, such as 09:00 or 23:59.'
        )
    if weekday and isinstance(day, date):
        actual = _WEEKDAYS.split()[day.weekday()]
        if not actual.startswith(weekday[0][:3]):
            raise InputError(f'"{written}" contradicts itself: {day} is a {actual.capitalize()}.')
    given, text = _cut(rf"(?<![\w/])(?:{OFFSET}|z)(?![\w:])", text)
    offset = given and (timedelta() if given[0] == "z" else read_offset(given[0]))
    zone = find_zone(_as_written(text, written)) if text else None
    return WrittenTime(written, day, _read_clock(clock, written), offset, zone)


def _fixed_time(value: object) -> str:
    text = value.isoformat() if isinstance(value, date | time) else str(value)
    with validating():
        if isinstance(read_time(text).day, int):
            raise ValueError(f'"{text}" depends on the day on which it is read. Give the date')
    return text


FixedTime = Annotated[str, BeforeValidator(_fixed_time)]
"""For a key in a TOML file: a string, or a date-time, which is kept as a string."""


def _cut(pattern: str, text: str) -> tuple[re.Match[str] | None, str]:
    """The first match, and the text without it."""
    text = " ".join(text.split())
    found = re.search(pattern, text)
    return found, f"{text[: found.start()]} {text[found.end() :]}".strip() if found else text


def _cut_date(text: str, written: str) -> tuple[date | int | None, str]:
    for pattern in _DATES:
        found, rest = _cut(rf"(?<![\w:./-]){pattern}", text)
        if found:
            return _read_date(found.groupdict(), written), rest
    return None, text


def _read_date(parts: dict[str, str], written: str) -> date | int:
    if "word" in parts:
        return _DAYS_AHEAD[parts["word"]]
    if len(parts["year"] or "") != 4:
        raise InputError(f'"{written}" needs a year of four digits, as in {_EXAMPLE}.')
    year = int(parts["year"])
    if "first" in parts:
        day, month = int(parts["first"]), int(parts["second"])
        if day != month and max(day, month) <= 12 and min(day, month) > 0:
            raise InputError(
                f'"{written}" is ambiguous: the day or the month may come first. Write '
                f"{year}-{month:02}-{day:02} for {day} {_month_name(month)}, "
                f"or {year}-{day:02}-{month:02} for {month} {_month_name(day)}."
            )
        day, month = max(day, month), min(day, month)
    else:
        day, name = int(parts["day"]), parts["month"]
        starts = [each[:3] for each in _MONTHS.split()]
        month = int(name) if name.isdigit() else starts.index(name[:3]) + 1
    if not 1970 <= year <= _LAST_YEAR:
        raise InputError(f'"{written}" is in the year {year}, which must be a slip.')
    if not 1 <= month <= 12:
        raise InputError(f'"{written}" is not a date: there is no month {month}.')
    try:
        return date(year, month, day)
    except ValueError:
        cause = f"{_month_name(month)} {year} has no day {day}"
        raise InputError(f'"{written}" is not a date: {cause}.') from None


def _read_clock(clock: re.Match[str], written: str) -> timedelta:
    if clock["noon"]:
        return timedelta(hours=12)
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    is_real = minute < 60 and second < 60 and (hour, minute, second) <= (24, 0, 0)
    if half := clock["half"]:
        is_real = is_real and 1 <= hour <= 12
        hour = hour % 12 + 12 * (half == "p")
    if not is_real:
        raise InputError(f'In "{written}", {clock[0]} is not a time of day.')
    return timedelta(hours=hour, minutes=minute, seconds=second)


def _month_name(month: int) -> str:
    return _MONTHS.split()[month - 1].capitalize()


def _as_written(part: str, written: str) -> str:
    found = re.search(re.escape(part), written, re.IGNORECASE)
    return found[0] if found else part

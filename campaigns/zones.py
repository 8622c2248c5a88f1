"""Time zones by name, and moments as they are shown back. `str(zone)` is a zone's name."""

import difflib
import re
import time
import zoneinfo
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Annotated

from pydantic import AfterValidator

from recipients.errors import InputError
from recipients.validation import validating

OFFSET = r"(?:utc|gmt)? ?[+-]\d{1,2}(?::?[0-5]\d)?"
_LARGEST_OFFSET = timedelta(hours=14)

# None of these is taken, not even those that the tz database knows: its "EST" has no summer time,
# so that a mail for "09:00 EST" in July would reach New York at ten.
_ABBREVIATIONS = {
    "cst": ["America/Chicago", "Asia/Shanghai", "America/Havana"],
    "ist": ["Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"],
    "bst": ["Europe/London", "Asia/Dhaka"],
    "pst": ["America/Los_Angeles", "Asia/Manila"],
    "mst": ["America/Denver", "America/Phoenix"],
    "ast": ["America/Halifax", "Asia/Riyadh"],
    "cdt": ["America/Chicago", "America/Havana"],
    "est edt et eastern": ["America/New_York"],
    "ct central": ["America/Chicago"],
    "mdt mt mountain": ["America/Denver"],
    "pdt pt pacific": ["America/Los_Angeles"],
    "hst": ["Pacific/Honolulu"],
    "wet west": ["Europe/Lisbon"],
    "cet cest met mez mesz": ["Europe/Berlin"],
    "eet eest": ["Europe/Athens"],
    "msk": ["Europe/Moscow"],
    "sast": ["Africa/Johannesburg"],
    "sgt": ["Asia/Singapore"],
    "hkt": ["Asia/Hong_Kong"],
    "jst": ["Asia/Tokyo"],
    "kst": ["Asia/Seoul"],
    "aest aedt": ["Australia/Sydney", "Australia/Brisbane"],
    "nzst nzdt": ["Pacific/Auckland"],
    "brt": ["America/Sao_Paulo"],
}


def find_zone(written: str) -> tzinfo:
    """A zone's name or its city in any letter case, or an offset from UTC."""
    text = " ".join(written.lower().split())
    if text in ("utc", "gmt", "z"):
        return UTC
    if re.fullmatch(OFFSET, text):
        return timezone(read_offset(text))
    _refuse_abbreviation(text)
    key = text.replace(" ", "_")
    # Listing all zones takes 20 ms, which a run that only reads its settings should not spend.
    if re.fullmatch(r"[A-Z][a-z]+(?:[/_][A-Z][a-z]+)+", written):
        with suppress(zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            return zoneinfo.ZoneInfo(written)
    names = _zone_names()
    if key in names:
        return zoneinfo.ZoneInfo(names[key])
    in_city = [name for each, name in names.items() if each.endswith(f"/{key}")]
    if len(in_city) == 1:
        return zoneinfo.ZoneInfo(in_city[0])
    if in_city:
        raise InputError(f'"{written}" could be {" or ".join(in_city)}. Give the whole name.')
    hint = _suggestion(key) or ' Give a name such as "Europe/Berlin", or an offset such as +01:00.'
    raise InputError(f'"{written}" is not a time zone.{hint}')


def _proper_name(written: str) -> str:
    with validating():
        return str(find_zone(written))


ZoneName = Annotated[str, AfterValidator(_proper_name)]
"""For a key in a settings file."""


def stored_zone(name: str) -> tzinfo:
    """The zone that has exactly this name."""
    if re.fullmatch(OFFSET, name.lower()):
        return timezone(read_offset(name))
    return UTC if name == str(UTC) else zoneinfo.ZoneInfo(name)


def read_offset(text: str) -> timedelta:
    """Of text that fits `OFFSET`."""
    digits = re.sub(r"\D", "", text)
    hours, minutes = (digits, "0") if len(digits) <= 2 else (digits[:-2], digits[-2:])
    offset = timedelta(hours=int(hours), minutes=int(minutes))
    if offset > _LARGEST_OFFSET:
        raise InputError(
            f"{text.strip().upper()} is no offset: none is more than 14 hours from UTC."
        )
    return -offset if "-" in text else offset


def machine_zone() -> tzinfo | None:
    """None if the machine's clock changes by rules that have no name."""
    import tzlocal  # Only scheduling needs it.

    now = datetime.now().astimezone()
    with suppress(zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        name = tzlocal.get_localzone_name()
        zone = UTC if name == "Etc/UTC" else stored_zone(name or "")
        if now.astimezone(zone).utcoffset() == now.utcoffset():  # $TZ may say otherwise.
            return zone
    return None if time.daylight else timezone(now.utcoffset() or timedelta())


def zone_choices() -> list[str]:
    """For a menu: UTC, and the zones that are named after a place."""
    regions = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")
    return [str(UTC), *(name for name in _zone_names().values() if name.startswith(regions))]


def show_time(moment: datetime, zone: tzinfo) -> str:
    """Such as "2027-03-02 09:00 Europe/Berlin (UTC+01:00)", which can be typed back in."""
    local = moment.astimezone(zone)
    offset = f" (UTC{show_offset(local)})" if isinstance(zone, zoneinfo.ZoneInfo) else ""
    return f"{local:%Y-%m-%d %H:%M} {zone}{offset}"


def show_offset(moment: datetime) -> str:
    digits = f"{moment:%z}"
    return f"{digits[:3]}:{digits[3:5]}"


def _refuse_abbreviation(text: str) -> None:
    for abbreviations, meanings in _ABBREVIATIONS.items():
        if text in abbreviations.split():
            cause = (
                "is ambiguous: several zones go by it"
                if len(meanings) > 1
                else "is a short form, which leaves open where and when the clocks change"
            )
            raise InputError(
                f'"{text.upper()}" {cause}. Name the zone, such as {" or ".join(meanings)}.'
            )


def _suggestion(key: str) -> str:
    names = _zone_names()
    by_city = {each.rpartition("/")[2]: name for each, name in names.items()}
    # The city says more than the continent: "Europe/New_York" means America/New_York.
    city = key.rpartition("/")[2]
    for word, known in [(city, by_city), (key, names)]:
        if close := difflib.get_close_matches(word, list(known), n=1, cutoff=0.78):
            return f' Did you mean "{known[close[0]]}"?'
    return ""


@cache
def _zone_names() -> dict[str, str]:
    """By their lower case."""
    names = sorted(zoneinfo.available_timezones() - {"localtime", "Factory"})
    return {name.lower(): name for name in names}

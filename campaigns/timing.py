"""Decides when a campaign leaves and expires, and in which zone, from all that was said of it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from campaigns.definition import Definition
from campaigns.store import Campaign
from campaigns.times import WrittenTime, read_time
from campaigns.zones import find_zone, machine_zone, show_time, stored_zone
from recipients.errors import InputError

# "09:00" is still now at 09:00:40.
_STILL_NOW = timedelta(minutes=1)


@dataclass(frozen=True)
class Wish:
    """What a person asks for, in their own words."""

    at: str | None = None
    """Left out, or "now": at once."""
    timezone: str | None = None
    expires: str | None = None
    """Left out, the campaign keeps the expiry that it has. "never" takes that away."""


@dataclass(frozen=True)
class Timing:
    send_at: datetime
    zone: tzinfo
    expires_at: datetime | None
    expiry_is_chosen: bool


def plan_timing(campaign: Campaign, wish: Wish, usual_zone: str | None, now: datetime) -> Timing:
    """Changes nothing. `usual_zone` is the setting's."""
    at = None if wish.at is None or _says(wish.at, "now") else read_time(wish.at)
    ends = None if wish.expires is None or _says(wish.expires, "never") else read_time(wish.expires)
    usual_zone = campaign.defined_timezone or campaign.timezone or usual_zone
    zone = _choose_zone(at, wish.timezone, usual_zone, now)
    if zone is None:
        if at or ends or campaign.defined_expires:
            raise InputError(
                "This machine's time zone has no name. Give one with the time, or set timezone in "
                "postroom.toml."
            )
        zone = UTC
    send_at = at.moment(zone, now) if at else now
    if send_at <= now - _STILL_NOW:
        raise InputError(
            f"{show_time(send_at, zone)} is in the past: it is {now.astimezone(zone):%Y-%m-%d %H:%M} "
            "there now. Give a later time, or none to send at once."
        )
    if wish.expires is not None:
        expires_at = ends.moment(zone, now) if ends else None
    elif campaign.expiry_is_chosen:
        expires_at = campaign.expires_at
    else:
        expires_at = defined_expiry(campaign, zone, now)
    check_expiry(expires_at, send_at, zone, now)
    return Timing(send_at, zone, expires_at, wish.expires is not None or campaign.expiry_is_chosen)


def defined_expiry(campaign: Campaign, zone: tzinfo, now: datetime) -> datetime | None:
    """What campaign.toml's `expires` means. It is read in that file's zone, if the file has one."""
    if campaign.defined_expires is None:
        return None
    if campaign.defined_timezone:
        zone = stored_zone(campaign.defined_timezone)
    try:
        return read_time(campaign.defined_expires).moment(zone, now)
    except InputError as error:
        raise InputError(f'{Definition.FILE}: "expires": {error}') from None


def check_expiry(
    expires_at: datetime | None, send_at: datetime, zone: tzinfo, now: datetime
) -> None:
    if expires_at is None or expires_at > max(send_at, now):
        return
    fault = (
        "is already past"
        if expires_at <= now
        else f"is not after the time of sending, {show_time(send_at, zone)}"
    )
    raise InputError(
        f"The expiry, {show_time(expires_at, zone)}, {fault}, so nobody would be mailed. "
        "Give a later one."
    )


def _choose_zone(
    at: WrittenTime | None, asked: str | None, usual: str | None, now: datetime
) -> tzinfo | None:
    in_time = at.zone if at else None
    if asked is not None:
        zone = find_zone(asked)
        if in_time and str(in_time) != str(zone):
            raise InputError(f"Two time zones are given, {in_time} and {zone}. Leave one out.")
        return zone
    if in_time:
        return in_time
    default = stored_zone(usual) if usual else machine_zone()
    if at is None or at.offset is None:
        return default
    # A time is shown back with the hour that was written.
    agrees = default and at.moment(UTC, now).astimezone(default).utcoffset() == at.offset
    return default if agrees else timezone(at.offset)


def _says(text: str, word: str) -> bool:
    return text.strip().lower() == word

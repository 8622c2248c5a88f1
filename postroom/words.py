"""Numbers in words, for terminals and pages alike."""

from datetime import timedelta


def duration(length: timedelta) -> str:
    seconds = max(0, round(length.total_seconds()))
    units = {"day": 86_400, "hour": 3600, "minute": 60}
    unit = next((name for name, size in units.items() if seconds >= 2 * size), "second")
    return counted(seconds // units.get(unit, 1), unit)


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"

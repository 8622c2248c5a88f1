"""What became of campaigns: where each stands, its report, and the recipients behind its figures."""

from delivery.reports.standings import (
    FINISHED,
    Standing,
    all_standings,
    announce_finished,
    count_due,
    standing_of,
    standings_of,
)

__all__ = [
    "FINISHED",
    "Standing",
    "all_standings",
    "announce_finished",
    "count_due",
    "standing_of",
    "standings_of",
]

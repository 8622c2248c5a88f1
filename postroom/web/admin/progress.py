"""What pages/progress.html needs in order to show the campaigns that are on their way."""

from datetime import UTC, datetime, timedelta

from delivery.monitoring.activity import FURTHEST_ESTIMATE, Activity, times_left
from postroom.web.admin.view import Values, View
from recipients.database import Database


def progress_values(view: View, db: Database, activity: Activity) -> Values:
    left = times_left(db, view.site.settings, activity)
    return {
        "activity": activity,
        "finishes": {campaign_id: _finish(view, each) for campaign_id, each in left.items()},
    }


def _finish(view: View, left: timedelta) -> str:
    if left < timedelta(minutes=1):
        return "Finishes within a minute"
    if left >= FURTHEST_ESTIMATE:
        return "Needs a year or more at this pace"
    return f"Finishes about {view.time(datetime.now(UTC) + left)}"

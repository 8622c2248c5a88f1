"""What a command prints with --json and the API answers, where no lower package has that shape."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from campaigns.checking.findings import Finding
from campaigns.store import Campaign
from delivery.monitoring.health import Health
from delivery.monitoring.heartbeat import fresh_workers, last_seen
from delivery.reports.standings import Standing
from recipients.database import Database

if TYPE_CHECKING:
    from delivery.preflight import Check


@dataclass(frozen=True)
class CampaignSummary:
    name: str
    state: str
    revision: int
    send_at: str | None
    expires_at: str | None
    timezone: str | None
    pause_reason: str | None
    audience: int
    pending: int
    sent: int
    waiting: int
    failed: int
    skipped: int
    possibly_duplicated: int


def campaign_summary(standing: Standing) -> CampaignSummary:
    return CampaignSummary(
        standing.campaign.name,
        standing.state,
        standing.campaign.revision,
        **_timing(standing.campaign),
        pause_reason=standing.pause_reason,
        **vars(standing.totals),
    )


def _timing(campaign: Campaign) -> dict[str, Any]:
    """Times have the offset of the campaign's zone."""
    moments = {"send_at": campaign.send_at, "expires_at": campaign.expires_at}
    return {
        key: moment and moment.astimezone(campaign.zone).isoformat(timespec="seconds")
        for key, moment in moments.items()
    } | {"timezone": campaign.timezone}


@dataclass(frozen=True)
class CheckSummary:
    passed: bool
    finishes_at: datetime | None
    audience: int
    shapes: int
    largest_html_bytes: int
    empty_fields: dict[str, int]
    findings: list[Finding]


def check_summary(check: "Check") -> CheckSummary:
    figures = {key: value for key, value in vars(check.result).items() if key != "images"}
    return CheckSummary(check.passed, check.finishes_at, **figures)


@dataclass(frozen=True)
class QueueSummary:
    size: int
    failed: int
    unacknowledged: int
    oldest_due_seconds: int


@dataclass(frozen=True)
class StatusSummary:
    healthy: bool
    problems: list[str]
    queues: dict[str, QueueSummary]
    oldest_undeliverable_since: datetime | None
    sender_last_ran_at: datetime | None
    workers: int


def status_summary(db: Database, health: Health) -> StatusSummary:
    queues = {
        each.queue: QueueSummary(
            each.size,
            each.failed,
            each.unacknowledged,
            round(health.oldest_due[each.queue].total_seconds()),
        )
        for each in health.queues
    }
    return StatusSummary(
        not health.problems,
        health.problems,
        queues,
        health.oldest_undeliverable_since,
        last_seen(db),
        fresh_workers(db),
    )

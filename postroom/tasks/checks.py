"""Jobs that render a campaign for all its recipients. One that finds errors keeps its findings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from campaigns.folders import GivenFolder
from campaigns.store import find_campaign
from campaigns.timing import Wish
from delivery import reviewing
from delivery.preflight import (
    CheckFailedError,
    Confirmed,
    check_and_add,
    check_and_schedule,
    check_campaign,
)
from postroom.access.scopes import Scope
from postroom.summaries import CampaignSummary, CheckSummary, check_summary, summary_of
from postroom.tasks.running import Job, Work


@dataclass(frozen=True)
class _OnCampaign(Job):
    scope = Scope.CAMPAIGNS_WRITE

    name: str

    @property
    def subject(self) -> str:
        return self.name


@dataclass(frozen=True)
class CheckCampaign(_OnCampaign):
    kind = "check campaign"
    is_audited = False

    def run(self, work: Work) -> CheckSummary:
        campaign = find_campaign(work.db, self.name)
        return check_summary(check_campaign(work.db, work.home.settings, campaign, work.progress))


@dataclass(frozen=True)
class Scheduled:
    campaign: CampaignSummary
    check: CheckSummary


@dataclass(frozen=True)
class ScheduleCampaign(_OnCampaign):
    kind = "schedule campaign"

    wish: Wish
    despite_errors: bool = False
    confirmed: Confirmed | None = None

    def run(self, work: Work) -> Scheduled:
        settings = work.home.settings
        with _keeping_findings(work):
            check = check_and_schedule(
                work.db,
                settings,
                self.name,
                self.wish,
                settings.timezone,
                despite_errors=self.despite_errors,
                confirmed=self.confirmed,
                progress=work.progress,
            )
        summary = summary_of(work.db, check.campaign)
        return Scheduled(summary, check_summary(check))


@dataclass(frozen=True)
class SaveCampaign(Job):
    """For a campaign that is on its way. A draft is not checked, and needs no task."""

    kind = "save campaign"
    scope = Scope.CAMPAIGNS_WRITE

    folder: GivenFolder
    despite_errors: bool = False
    based_on: int | None = None

    @property
    def subject(self) -> str:
        return self.folder.name

    def run(self, work: Work) -> CampaignSummary:
        with _keeping_findings(work):
            saved = check_and_add(
                work.db,
                work.home.settings,
                self.folder,
                despite_errors=self.despite_errors,
                based_on=self.based_on,
                progress=work.progress,
            )
        return summary_of(work.db, saved)


@dataclass(frozen=True)
class Reviewed:
    stamp: str
    revision: int
    check: CheckSummary


@dataclass(frozen=True)
class _OnManuscript(_OnCampaign):
    stamp: str


@dataclass(frozen=True)
class ReviewCampaign(_OnManuscript):
    kind = "review campaign"

    def run(self, work: Work) -> Reviewed:
        check = reviewing.review(work.db, work.home.settings, self.name, self.stamp, work.progress)
        return Reviewed(self.stamp, check.campaign.revision, check_summary(check))


@dataclass(frozen=True)
class ApplyChanges(_OnManuscript):
    kind = "apply campaign changes"

    despite_errors: bool = False

    def run(self, work: Work) -> CampaignSummary:
        with _keeping_findings(work):
            saved = reviewing.apply_changes(
                work.db,
                work.home.settings,
                self.name,
                self.stamp,
                despite_errors=self.despite_errors,
                progress=work.progress,
            )
        return summary_of(work.db, saved)


@contextmanager
def _keeping_findings(work: Work) -> Iterator[None]:
    try:
        yield
    except CheckFailedError as error:
        work.so_far({"check": check_summary(error.check)})
        raise

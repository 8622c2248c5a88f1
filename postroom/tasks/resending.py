"""The job that sends a campaign again to a group of a report's recipients."""

from dataclasses import dataclass

from campaigns.store import campaign_with_id
from delivery.queue.actions import Done
from delivery.reports.groups import group_of
from delivery.reports.listing import Filters
from delivery.reports.outcomes import Outcome
from delivery.reports.resending import send_listed_again
from postroom.access.scopes import Scope
from postroom.reporting.words import group_in_words
from postroom.tasks.running import Job, Work


@dataclass(frozen=True)
class SendGroupAgain(Job):
    kind = "send group again"
    scope = Scope.QUEUE_WRITE

    campaign_id: int
    name: str
    outcome: Outcome
    filters: Filters

    @property
    def subject(self) -> str:
        return f"{self.name}: {group_in_words(self.outcome, self.filters)}"

    @staticmethod
    def campaign_in(subject: str) -> str:
        return subject.rpartition(": ")[0]

    def run(self, work: Work) -> Done:
        campaign = campaign_with_id(work.db, self.campaign_id)
        size = group_of(work.db, campaign, self.outcome, self.filters).size

        def progress(done: int) -> None:
            work.progress("Putting them back in the queue", done, max(done, size))

        settings = work.home.settings
        return send_listed_again(work.db, settings, campaign, self.outcome, self.filters, progress)

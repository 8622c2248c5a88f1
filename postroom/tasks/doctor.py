"""The job that runs the doctor, whose look-ups and connections can each take many seconds."""

from dataclasses import dataclass

from delivery.doctor.examination import examine
from delivery.doctor.store import keep_findings
from postroom.access.scopes import Scope
from postroom.tasks.running import Job, Work


@dataclass(frozen=True)
class RunDoctor(Job):
    kind = "run doctor"
    scope = Scope.ADMIN
    takes_turn = False

    domains: tuple[str, ...]
    nameserver: tuple[str, int] | None

    @property
    def subject(self) -> str:
        return " ".join(self.domains)

    def run(self, work: Work) -> None:
        findings = []
        for finding in examine(lambda: work.db, work.home.settings, self.domains, self.nameserver):
            findings.append(finding)
            work.progress(f"{finding.subject} is checked. Going on", len(findings))
        keep_findings(work.db, findings)

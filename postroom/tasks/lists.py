"""Deleting a list writes into each member's consent log, which takes long for a large one."""

from dataclasses import dataclass

from postroom.access.scopes import Scope
from postroom.tasks.running import Job, Work
from recipients.list_deletion import delete_list
from recipients.lists import MailingList


@dataclass(frozen=True)
class DeleteList(Job):
    kind = "delete list"
    scope = Scope.RECIPIENTS_WRITE

    doomed: MailingList
    source: str

    @property
    def subject(self) -> str:
        return self.doomed.name

    def run(self, work: Work) -> None:
        work.progress("Taking everyone off the list")
        delete_list(work.db, self.doomed.id, self.source)

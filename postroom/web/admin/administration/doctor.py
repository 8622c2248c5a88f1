"""The doctor's last findings, and running it anew."""

from typing import Annotated

from fastapi import APIRouter, Response

from delivery.doctor.examination import parse_nameserver
from delivery.doctor.store import last_examination
from postroom.access.scopes import Scope
from postroom.tasks.doctor import RunDoctor
from postroom.tasks.store import Task, TaskState, latest_tasks
from postroom.web.admin import tasks
from postroom.web.admin.guard import Admin, user_with
from postroom.web.admin.view import View
from postroom.web.site import Db
from recipients.addresses import domain_key
from recipients.database import Database

router = APIRouter()


@router.get("/doctor")
def doctor_page(view: Admin, db: Db) -> Response:
    return _doctor(view, db)


@router.post("/doctor")
def run_doctor(view: Annotated[View, user_with(Scope.ADMIN, audited=False)], db: Db) -> Response:
    with view.refusing_on(lambda: _doctor(view, db)):
        domains = tuple(map(domain_key, view.text("domains").replace(",", " ").split()))
        nameserver = view.text("nameserver").strip()
        job = RunDoctor(domains, parse_nameserver(nameserver) if nameserver else None)
        last = _last_task(db)
        if not last or last.state is not TaskState.RUNNING:
            tasks.start(view, db, job)
    return view.redirect("/app/doctor")


def _last_task(db: Database) -> Task | None:
    return next(iter(latest_tasks(db, RunDoctor.kind, limit=1)), None)


def _doctor(view: View, db: Database) -> Response:
    task = _last_task(db)  # First, so that one that has ended is never shown without its findings.
    return view.page("administration/doctor.html", task=task, examination=last_examination(db))

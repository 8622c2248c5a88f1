"""Long work on a page. The page shows its progress, and is loaded again when it has ended."""

from fastapi import APIRouter, Response

from postroom.access.scopes import Scope
from postroom.tasks.running import Job, start_task
from postroom.tasks.store import Task, TaskState, find_task
from postroom.web.admin.guard import AnyUser
from postroom.web.admin.view import View
from postroom.web.ids import Id
from postroom.web.site import Db
from recipients.database import Database
from recipients.errors import NotFoundError

router = APIRouter()


def start(view: View, db: Database, job: Job) -> int:
    """The task writes its own audit entry, so its route's guard need not."""
    return start_task(db, view.site.home, job, view.actor.name)


def task_for(view: View, db: Database, task_id: int, *kinds: type[Job]) -> Task:
    task = find_task(db, task_id)
    if kinds and task.kind not in [each.kind for each in kinds]:
        raise NotFoundError(f"Task {task_id} is of another kind.")
    view.actor.require(Scope(task.scope))
    return task


@router.get("/tasks/{task_id}")
def task_progress(view: AnyUser, db: Db, task_id: Id) -> Response:
    task = task_for(view, db, task_id)
    if task.state is not TaskState.RUNNING:
        return Response(status_code=205)
    return view.live("task.html", (task.step, task.done), lambda: {"task": task})

"""Starts a task's process, and what that process does around its job."""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import ClassVar

import psycopg

from postroom.access import audit
from postroom.access.scopes import Scope
from postroom.home import Home
from postroom.tasks import store
from recipients.database import Database, Lock, try_lock
from recipients.errors import InputError, UnavailableError

log = logging.getLogger(__name__)

_TURNS = (Lock.FIRST_TASK, Lock.SECOND_TASK)
_REPORT_SECONDS = 0.2


class Work:
    """What a job has at hand."""

    def __init__(self, home: Home, db: Database, reports: Database, task_id: int) -> None:
        self.home = home
        self.db = db
        self._reports = reports  # A session apart, since the job's is mostly in a transaction.
        self._task_id = task_id
        self._step = ""
        self._report_at = 0.0

    def progress(self, step: str, done: int = 0, total: int | None = None) -> None:
        if step != self._step or done == total or time.monotonic() >= self._report_at:
            self._step, self._report_at = step, time.monotonic() + _REPORT_SECONDS
            store.note_progress(self._reports, self._task_id, step, done, total)

    def so_far(self, result: object) -> None:
        """It is the task's result until the job returns one, and stays if the job fails."""
        store.note_result(self._reports, self._task_id, result)


class Job(ABC):
    """A value that can be pickled."""

    kind: ClassVar[str]
    """Also the action in the audit log."""
    scope: ClassVar[Scope]
    takes_turn: ClassVar[bool] = True
    """Two such run at a time, and give way to everything else on the machine."""

    @property
    def subject(self) -> str:
        return ""

    @property
    def is_audited(self) -> bool:
        return True

    @property
    def first_result(self) -> object:
        """What the task has to show from the moment that it exists."""
        return None

    @abstractmethod
    def run(self, work: Work) -> object:
        """Returns what can be written as JSON, such as a dataclass."""


def start_task(db: Database, home: Home, job: Job, actor: str) -> int:
    """Returns the task's id at once. What succeeds is entered in the audit log under `actor`."""
    with db.transaction():
        task_id = store.add_task(db, job.kind, job.subject, actor, job.scope, job.takes_turn)
        if job.first_result:
            store.note_result(db, task_id, job.first_result)
    threading.Thread(target=_see_through, args=[home, task_id, job, actor], daemon=True).start()
    return task_id


def _see_through(home: Home, task_id: int, job: Job, actor: str) -> None:
    try:
        subprocess.run(
            [sys.executable, "-P", "-m", "postroom.tasks"],
            input=pickle.dumps((home, task_id, job, actor)),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # A Ctrl-C or a restart of the server does not end it.
            check=True,
        )
    except (OSError, subprocess.CalledProcessError) as error:
        log.warning("Task %d broke off: %s", task_id, error)
        with suppress(psycopg.OperationalError, UnavailableError), home.connect() as db:
            store.give_up(db, task_id)


def carry_out(home: Home, task_id: int, job: Job, actor: str) -> None:
    """In the task's own process."""
    with home.connect() as reports:
        if not store.take_on(reports, task_id):
            return
        if job.takes_turn:
            os.nice(10)
            _wait_for_a_turn(reports)
        try:
            with home.connect() as db:
                work = Work(home, db, reports, task_id)
                work.so_far(job.run(work))
        except Exception as error:
            store.finish_task(reports, task_id, _for_a_person(error))
            return
        with reports.transaction():
            if job.is_audited:
                audit.record(reports, actor, job.kind, job.subject)
            store.finish_task(reports, task_id)


def _wait_for_a_turn(db: Database) -> None:
    while not any(try_lock(db, turn) for turn in _TURNS):
        time.sleep(0.1)


def _for_a_person(error: Exception) -> Exception:
    match error:
        case InputError() | UnavailableError():
            return error
        case UnicodeEncodeError() | psycopg.DataError():
            return InputError("A value is not valid text, or is out of range.")
    log.error("A task has failed.", exc_info=error)
    if isinstance(error, psycopg.OperationalError):
        return UnavailableError("The database is not available.")
    return store.BrokenTaskError("Something went wrong in Postroom. Its log says what.")

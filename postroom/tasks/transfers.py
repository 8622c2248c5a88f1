"""Jobs that take a file of recipients in or out."""

import io
import tempfile
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TextIO

from postroom.access.scopes import Scope
from postroom.tasks.files import KeptFile, drop_file, find_file, keep_file, read_file
from postroom.tasks.running import Job, Work
from recipients.database import Database, Lock, lock_transaction
from recipients.errors import NotFoundError
from recipients.exporting import ExportFormat, export_list
from recipients.importing.glancing import Glance, glance_at
from recipients.importing.options import ImportOptions, Upload
from recipients.importing.run import ImportResult, import_file
from recipients.lists import find_list


@dataclass(frozen=True)
class Sample:
    upload: str
    """The file's id."""
    tables: list[Glance]


@dataclass(frozen=True)
class SampleUpload(Job):
    kind = "sample upload"
    scope = Scope.RECIPIENTS_WRITE
    is_audited = False

    file: KeptFile
    sheets: tuple[str, ...] = ()

    @property
    def subject(self) -> str:
        return self.file.name

    def run(self, work: Work) -> Sample:
        work.progress("Reading")
        return Sample(self.file.id, glance_at(upload_of(work.db, self.file), self.sheets))


@dataclass(frozen=True)
class Imported(ImportResult):
    dry_run: bool
    upload: str | None
    """After a dry run, the file's id, with which it need not be sent again."""
    rejected_file: str | None
    """The id of a CSV file that holds the rejected rows."""


@dataclass(frozen=True)
class Import(Job):
    kind = "import recipients"
    scope = Scope.RECIPIENTS_WRITE

    file: KeptFile
    list_name: str
    options: ImportOptions
    unsubscribed: KeptFile | None = None

    @property
    def subject(self) -> str:
        return self.list_name

    @property
    def is_audited(self) -> bool:
        return not self.options.dry_run

    def run(self, work: Work) -> Imported:
        db, dry_run = work.db, self.options.dry_run
        options = replace(
            self.options,
            unsubscribed=upload_of(db, self.unsubscribed) if self.unsubscribed else None,
        )
        with _draft() as rejected:
            result = import_file(
                db,
                upload_of(db, self.file),
                self.list_name,
                options,
                open_rejected=lambda: nullcontext(rejected),
                progress=work.progress,
            )
            rejected_file = self._keep(db, rejected) if result.rejected else None
        if not dry_run:
            for file in filter(None, [self.file, self.unsubscribed]):
                drop_file(db, file.id)
        upload = self.file.id if dry_run else None
        return Imported(**vars(result), dry_run=dry_run, upload=upload, rejected_file=rejected_file)

    def _keep(self, db: Database, rejected: TextIO) -> str | None:
        """Not if the upload has gone: someone was erased meanwhile, and may be among these rows."""
        rejected.flush()
        with suppress(NotFoundError), db.transaction():
            lock_transaction(db, Lock.IMPORT, shared=True)  # Erasure takes it too.
            name = f"{PurePath(find_file(db, self.file.id).name).stem}.rejected.csv"
            return keep_file(db, name, rejected.buffer).id
        return None


@dataclass(frozen=True)
class Export(Job):
    kind = "export list"
    scope = Scope.RECIPIENTS_READ

    list_name: str
    form: ExportFormat

    @property
    def subject(self) -> str:
        return self.list_name

    def run(self, work: Work) -> KeptFile:
        work.progress("Exporting")
        with _draft() as out:
            export_list(work.db, find_list(work.db, self.list_name), self.form, out, as_file=True)
            out.flush()
            return keep_file(work.db, f"{self.list_name.replace('/', '-')}.{self.form}", out.buffer)


def upload_of(db: Database, file: KeptFile) -> Upload:
    return Upload(file.name, read_file(db, file))


def _draft() -> TextIO:
    return io.TextIOWrapper(tempfile.TemporaryFile(), "utf-8", errors="replace", newline="")

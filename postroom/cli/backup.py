"""`backup`, `restore` and `release`."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from campaigns.store import State
from delivery.release import WITHHELD, release_sending, restored_to
from delivery.reports.standings import all_standings
from postroom.access import audit
from postroom.backups.restoring import restore_backup
from postroom.backups.saving import write_backup
from postroom.cli.base import Command, confirm, database, home, yes_option
from postroom.cli.output import local_time, print_table
from postroom.settings import SETTINGS_FILE
from recipients.errors import InputError


@click.command(cls=Command)
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write the database, the signing secret and the payloads to one file."""
    if not (home().settings.database_url or home().embedded.data.exists()):
        # Under the wrong user, a scheduler would replace a good backup with an empty one.
        raise InputError(f"The home {home().path} has no database. Choose another with --home.")
    db = database()
    with _replacing(file) as out:
        write_backup(db, home().settings, out)
    click.echo(
        f"Wrote {file}, {file.stat().st_size / 1e6:,.1f} MB. "
        f"Keep {SETTINGS_FILE} and your DKIM keys apart: they are not in it."
    )


@click.command(cls=Command)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Restore a backup into a home that holds no data yet."""
    manifest = restore_backup(database(), home().settings, file)
    click.echo(f"Restored {home().path} to {local_time(manifest.made_at)}.\n{WITHHELD}")


@click.command(cls=Command)
@yes_option
def release(yes: bool) -> None:
    """Let a restored home send."""
    db = database()
    if not (moment := restored_to(db)):
        click.echo("Sending is not withheld.")
        return
    going_on = [
        [one.campaign.name, one.state, one.campaign.send_at, one.totals.pending, one.totals.waiting]
        for one in all_standings(db)
        if one.state in (State.SCHEDULED, State.SENDING)
    ]
    if going_on:
        print_table(["Would go on", "State", "Due", "Pending", "Waiting"], going_on)
    confirm(
        f"This home knows of no mail and no opt-out since {local_time(moment)}. Let it send?", yes
    )
    with db.transaction():
        release_sending(db)
        audit.record(db, audit.COMMAND, "release sending")
    click.echo("Released. The next run sends what is due.")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A private file, which takes the place of an earlier one only once it is whole on the disk."""
    path = path.resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"Cannot write a backup to {path}. Name a file in a folder that exists.")
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".backup-", delete=False) as draft:
        try:
            yield draft
            draft.flush()
            os.fsync(draft)
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)

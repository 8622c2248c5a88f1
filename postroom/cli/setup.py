"""`init` and `db`."""

import shlex

import click

from postroom.cli.base import Command, Group, database, home
from postroom.settings import SETTINGS_FILE
from postroom.starters import STARTER, write_starter


@click.command(cls=Command)
def init() -> None:
    """Write a commented settings file and a starter campaign.

    Files that are already there are left as they are.
    """
    home().create()
    settings, campaign = home().path / SETTINGS_FILE, home().path / "campaigns" / "welcome"
    if not settings.exists():
        settings.touch(mode=0o600)  # It will hold a password.
        settings.write_bytes((STARTER / SETTINGS_FILE).read_bytes())
    if not campaign.exists():
        write_starter("letter", campaign)
    database()
    click.echo(
        f"Settings:         {settings}\n"
        f"Starter campaign: {campaign}\n\n"
        "Set public_url and your relay in the settings, your From address in campaign.toml,\n"
        "and your postal address in footer.html. Then:\n"
        "  postroom recipients import readers.csv --list readers\n"
        f"  postroom campaign add {shlex.quote(str(campaign))}\n"
        "  postroom campaign schedule welcome\n"
        "  postroom mass-mailing"
    )


@click.group(cls=Group)
def db() -> None:
    """Look after the embedded PostgreSQL."""


@db.command()
def stop() -> None:
    """Stop the embedded PostgreSQL. The next command that needs it starts it again."""
    stopped = home().embedded.stop()
    click.echo(f"The embedded PostgreSQL {'has stopped' if stopped else 'was not running'}.")

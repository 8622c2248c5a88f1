"""`recipients …`"""

import click

from postroom.cli.base import Group, database
from postroom.cli.transfer import export, import_
from recipients import consent


@click.group(cls=Group)
def recipients() -> None:
    """Import, export and unsubscribe people."""


recipients.add_command(import_)
recipients.add_command(export)


@recipients.command()
@click.argument("email")
def unsubscribe(email: str) -> None:
    """Opt an address out of all campaigns, even if it is on no list yet."""
    changed = consent.unsubscribe(database(), email, source="command")
    click.echo(f"{email} is {'now' if changed else 'already'} unsubscribed.")

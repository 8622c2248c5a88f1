"""`campaign …`"""

import sys
from pathlib import Path

import click

from campaigns.source import read_folder
from campaigns.store import find_campaign
from delivery import control
from delivery.dkim.signing import Keyring
from delivery.reports import standing_of
from postroom.cli import scheduling
from postroom.cli.base import Group, confirm, database, home, json_option, yes_option
from postroom.cli.output import print_json
from recipients.audience import count_audience
from recipients.people import find_recipient


@click.group(cls=Group, commands=scheduling.COMMANDS)
def campaign() -> None:
    """Add, preview, schedule and steer campaigns."""


@campaign.command()
@click.argument("folder", type=click.Path(path_type=Path))
def add(folder: Path) -> None:
    """Store the campaign in FOLDER, under the folder's name.

    Adding it again makes a new revision, which whoever is still to be mailed gets.
    """
    from campaigns.adding import add_campaign

    content = read_folder(folder)
    home().settings.require_relay(content.definition.relay)
    added = add_campaign(database(), folder.resolve().name, content)
    click.echo(f'Stored "{added.name}", revision {added.revision}.')


@campaign.command()
@click.argument("name")
@click.option("--as", "email", required=True, metavar="EMAIL", help="Whose mail to show.")
def preview(name: str, email: str) -> None:
    """Print the whole message as it would be sent."""
    from campaigns.composing import Composer

    db = database()
    composer = Composer.load(db, find_campaign(db, name).id, home().settings.require_public_url())
    assert composer
    message = composer.compose(find_recipient(db, email))
    sys.stdout.buffer.write(Keyring(home().settings).signed(message))


@campaign.command()
@click.argument("name")
@json_option
def audience(name: str, as_json: bool) -> None:
    """Count who would get the campaign if it started now, step by step."""
    db = database()
    found = find_campaign(db, name)
    print_json(count_audience(db, found.audience)) if as_json else click.echo(
        scheduling.audience_steps(db, found)
    )


@campaign.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete the campaign, its queue entries and its report. Unsubscribe links keep working."""
    db = database()
    standing = standing_of(db, find_campaign(db, name))
    confirm(f'Delete the {standing.state} campaign "{name}" and its report?', yes)
    control.delete_campaign(db, name)
    click.echo(f'"{name}" is deleted.')

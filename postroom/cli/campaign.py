"""`campaign …`"""

import sys
from datetime import datetime
from pathlib import Path

import click

from campaigns.schedule import Move, move
from campaigns.source import read_folder
from campaigns.store import Campaign, find_campaign
from delivery import control
from delivery.dkim.signing import Keyring
from delivery.reports import all_standings, standing_of
from postroom.cli.base import Group, confirm, database, home, json_option, yes_option
from postroom.cli.output import counted, local_time, print_json, print_table
from recipients.audience import count_audience
from recipients.database import Database
from recipients.errors import InputError
from recipients.people import find_recipient


@click.group(cls=Group)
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
@click.option(
    "--at", metavar="WHEN", help='Such as "2027-03-02 09:00", in local time. Default: now.'
)
def schedule(name: str, at: str | None) -> None:
    """Let `mass-mailing` send the campaign, now or from a given time."""
    home().settings.require_public_url()
    try:
        send_at = datetime.fromisoformat(at).astimezone() if at is not None else None
    except (ValueError, OverflowError):
        raise InputError(f'--at {at!r} is not a time such as "2027-03-02 09:00".') from None
    db = database()
    steps = _audience_steps(db, find_campaign(db, name))
    scheduled = move(db, name, Move.SCHEDULE, send_at)
    assert scheduled.send_at
    click.echo(steps)
    click.echo(f'"{name}" is scheduled for {local_time(scheduled.send_at)}.')


@campaign.command()
@click.argument("name")
@json_option
def audience(name: str, as_json: bool) -> None:
    """Count who would get the campaign if it started now, step by step."""
    db = database()
    found = find_campaign(db, name)
    print_json(count_audience(db, found.audience)) if as_json else click.echo(
        _audience_steps(db, found)
    )


def _audience_steps(db: Database, found: Campaign) -> str:
    count = count_audience(db, found.audience)
    steps = [
        (count.on_lists, "on its lists"),
        (count.in_segment, found.segment and f'of them in the segment "{found.segment}"'),
        (count.not_excluded, found.excluded_list_ids and "of them on no excluded list"),
        (count.consenting, "of them not opted out or suppressed"),
    ]
    width = len(f"{count.on_lists:,}")
    return "\n".join(f"{number:>{width},} {words}" for number, words in steps if words)


@campaign.command()
@click.argument("name")
def pause(name: str) -> None:
    """Hold the campaign's pending and waiting recipients."""
    move(database(), name, Move.PAUSE)
    click.echo(f'"{name}" is paused. A running sender stops within seconds.')


@campaign.command()
@click.argument("name")
def resume(name: str) -> None:
    """Go on with a paused campaign, and lift its holds."""
    control.resume_campaign(database(), name)
    click.echo(f'"{name}" goes on with the next run.')


@campaign.command()
@click.argument("name")
def cancel(name: str) -> None:
    """Skip everyone who has not been mailed yet. This is final."""
    db = database()
    sent = standing_of(db, control.cancel_campaign(db, name)).totals.sent
    click.echo(f'"{name}" is cancelled. It had been sent to {counted(sent, "recipient")}.')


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


@campaign.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show every campaign and how far it has come."""
    rows = [
        {"name": each.campaign.name, "state": each.state, "send_at": each.campaign.send_at}
        | vars(each.totals)
        for each in all_standings(database())
    ]
    if as_json:
        print_json(iter(rows))
    elif rows:
        figures = ["audience", "pending", "sent", "waiting", "failed", "skipped"]
        print_table(
            ["Campaign", "State", "Scheduled for", *map(str.capitalize, figures)],
            ([row[key] for key in ("name", "state", "send_at", *figures)] for row in rows),
        )
    else:
        click.echo("There are no campaigns yet. `postroom campaign add FOLDER` adds one.")

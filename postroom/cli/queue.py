"""`queue …`"""

from itertools import chain

import click

from delivery.queue.entries import list_entries
from postroom.cli.base import Group, database, json_option
from postroom.cli.output import print_json, print_table


@click.group(cls=Group)
def queue() -> None:
    """Look at the mails that failed at least once."""


@queue.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the queue's entries."""
    entries = list_entries(database())
    if as_json:
        print_json(entries)
    elif first := next(entries, None):
        print_table(
            ["Id", "Campaign", "Recipient", "Status", "Attempts", "Next attempt", "Last error"],
            (
                [str(e.id), e.campaign, e.email, e.status, e.attempts, e.next_attempt_at, e.error]
                for e in chain([first], entries)
            ),
        )
    else:
        click.echo("The mail queue is empty.")

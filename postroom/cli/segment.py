"""`segment …`"""

import click

from postroom.cli.base import Group, confirm, database, json_option, yes_option
from postroom.cli.output import print_json, print_listing
from postroom.words import counted
from recipients.searching import Count, Search, count_recipients
from recipients.segments.store import all_segments, delete_segment, save_segment


@click.group(cls=Group)
def segment() -> None:
    """Save filters on recipients, for campaigns to use."""


@segment.command()
@click.argument("name")
@click.argument("text", metavar="FILTER")
def add(name: str, text: str) -> None:
    """Save a filter as NAME, in place of any before.

    \b
    postroom segment add new-free 'plan = "free" and signed_up > 2026-01-01 and not tag:staff'
    """
    db = database()
    save_segment(db, name, text)
    click.echo(f'Saved "{name}". {_count_sentence(count_recipients(db, Search(segment=name)))}')


@segment.command()
@click.argument("name")
@click.option("--list", "list_name", metavar="NAME", help="Only among this list's members.")
@json_option
def count(name: str, list_name: str | None, as_json: bool) -> None:
    """Count who is in a segment now."""
    print_count(count_recipients(database(), Search(segment=name, list_name=list_name)), as_json)


@segment.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the saved segments."""
    print_listing(
        all_segments(database()),
        as_json,
        ["Segment", "Filter"],
        lambda each: [each.name, each.filter],
        "There are no segments yet. `postroom segment add NAME FILTER` saves one.",
    )


@segment.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete a segment. Its recipients stay."""
    confirm(f'Delete the segment "{name}"?', yes)
    delete_segment(database(), name)
    click.echo(f'Deleted the segment "{name}".')


def print_count(found: Count, as_json: bool) -> None:
    if as_json:
        print_json(found)
    else:
        click.echo(_count_sentence(found))


def _count_sentence(found: Count) -> str:
    return f"{counted(found.recipients, 'recipient')}, of whom {found.mailable:,} may be mailed."

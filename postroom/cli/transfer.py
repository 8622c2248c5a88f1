"""`recipients import` and `recipients export`"""

import sys
from pathlib import Path

import click

from postroom.cli.base import Command, database, json_option
from postroom.cli.output import counted, print_json
from recipients.consent import Status
from recipients.exporting import export_csv, members
from recipients.importing import import_table
from recipients.lists import find_list
from recipients.tables import read_table

_REJECTIONS_SHOWN = 50

list_option = click.option("--list", "list_name", required=True, metavar="NAME", help="The list.")


@click.command("import", cls=Command)
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@list_option
@click.option(
    "--status",
    type=click.Choice([Status.UNSUBSCRIBED.value, Status.BOUNCED.value]),
    help="Everyone in the file has this status, and is not to be mailed.",
)
@click.option("--dry-run", is_flag=True, help="Count, and change nothing.")
def import_(file: Path, list_name: str, status: str | None, dry_run: bool) -> None:
    """Import a CSV file with an "email" column. Other columns become fields."""
    table = read_table(file)
    result = import_table(
        database(), table, list_name, Status(status or Status.SUBSCRIBED), dry_run=dry_run
    )
    for rejection in result.rejected[:_REJECTIONS_SHOWN]:
        click.echo(f"{file.name}, line {rejection.line}: {rejection.reason}", err=True)
    if (more := len(result.rejected) - _REJECTIONS_SHOWN) > 0:
        click.echo(f"… and {counted(more, 'more row')}.", err=True)
    click.echo(
        f'{"Would import" if dry_run else "Imported"} into "{list_name}": {result.new:,} new, '
        f"{result.updated:,} updated, {result.unchanged:,} unchanged, "
        f"{result.duplicate:,} duplicate, {len(result.rejected):,} rejected."
    )
    if result.not_mailable:
        click.echo(f"{result.not_mailable:,} opted out or bounced, and will not be mailed.")


@click.command(cls=Command)
@list_option
@json_option
def export(list_name: str, as_json: bool) -> None:
    """Print a list's members with their status and fields, as CSV."""
    db = database()
    mailing_list = find_list(db, list_name)
    if as_json:
        print_json(members(db, mailing_list))
    else:
        export_csv(db, mailing_list, sys.stdout)

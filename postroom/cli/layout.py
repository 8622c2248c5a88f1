"""`layout …`"""

from pathlib import Path

import click

from campaigns.library import share_files, shared_source, shared_templates, unshare
from postroom.cli.base import Group, confirm, database, json_option, yes_option
from postroom.cli.output import print_listing


@click.group(cls=Group)
def layout() -> None:
    """Store layouts and partials that every campaign can use."""


@layout.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
def add(files: tuple[Path, ...]) -> None:
    """Store FILES under their names. A campaign takes them up when it is next added or copied."""
    click.echo(f"Stored {', '.join(share_files(database(), list(files)))}.")


@layout.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show the stored and the built-in ones."""
    found = shared_templates(database())
    print_listing(
        found, as_json, ["Name", "Stored"], lambda e: [e.name, e.updated_at or "built in"]
    )


@layout.command()
@click.argument("name")
def show(name: str) -> None:
    """Print one, to start your own from."""
    click.echo(shared_source(database(), name), nl=False)


@layout.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete a stored one. Campaigns that were added with it keep their copy."""
    db = database()
    shared_source(db, name)
    confirm(f"Delete {name}?", yes)
    unshare(db, name)
    click.echo(f"Deleted {name}.")

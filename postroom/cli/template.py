"""`template …`"""

from pathlib import Path

import click

from campaigns.folders import DiskFolder
from campaigns.singles.stored import add_template, delete_template, template_names
from postroom.cli.base import Group, confirm, database, yes_option


@click.group(cls=Group)
def template() -> None:
    """Store templates for `postroom send --template`."""


@template.command()
@click.argument("folder", type=click.Path(path_type=Path))
def add(folder: Path) -> None:
    """Store the template in FOLDER, which has a template.toml, under the folder's name."""
    click.echo(f'Stored the template "{add_template(database(), DiskFolder(folder))}".')


@template.command("list")
def list_() -> None:
    """Show the templates' names."""
    click.echo("\n".join(template_names(database())) or "There are no templates yet.")


@template.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete a template. Mails that were made from it are not affected."""
    confirm(f'Delete the template "{name}"?', yes)
    delete_template(database(), name)
    click.echo(f'Deleted the template "{name}".')

"""`list …`"""

from collections.abc import Callable

import click

from postroom.cli.base import Group, database, home
from recipients.errors import InputError
from recipients.lists import ListChanges, MailingList, create_list, edit_list, find_list


@click.group("list", cls=Group)
def list_() -> None:
    """Make lists, name them for readers, and open them for sign-up."""


def _with_changes(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--open/--closed", "is_open", default=None, help="Whether anyone may sign up."
        ),
        click.option("--description", metavar="TEXT", help="A sentence under the title."),
        click.option("--title", metavar="TEXT", help='What readers see. "" hides the list again.'),
    ):
        command = option(command)
    return command


@list_.command()
@click.argument("name")
@_with_changes
def create(name: str, title: str | None, description: str | None, is_open: bool | None) -> None:
    """Make an empty list."""
    _tell(create_list(database(), name, ListChanges(title, description, is_open)))


@list_.command()
@click.argument("name")
@_with_changes
def edit(name: str, title: str | None, description: str | None, is_open: bool | None) -> None:
    """Change what readers see of a list."""
    changes = ListChanges(title, description, is_open)
    if changes == ListChanges():
        raise click.UsageError('Say what to change, such as --title "Harbour Weekly".')
    _tell(edit_list(database(), name, changes))


@list_.command()
@click.argument("name")
@click.option("--iframe", is_flag=True, help="Show the hosted form in a frame instead.")
@click.option("--language", metavar="CODE", help="Default: pages.language.")
def form(name: str, iframe: bool, language: str | None) -> None:
    """Print a sign-up form to paste into your own site."""
    from postroom.web.public.embedding import embed_code

    chosen = find_list(database(), name)
    if not chosen.is_open:
        raise InputError(f'"{name}" is not open for sign-up. `postroom list edit --open` opens it.')
    click.echo(embed_code(home().settings, chosen, iframe=iframe, language=language))


def _tell(changed: MailingList) -> None:
    from postroom.web.public.embedding import sign_up_url

    seen = f'Readers see it as "{changed.title}".' if changed.title else "Readers do not see it."
    click.echo(f'Saved the list "{changed.name}". {seen}')
    if changed.is_open and home().settings.public_url:
        click.echo(f"They sign up at {sign_up_url(home().settings, changed)}")

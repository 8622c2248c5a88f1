"""`user …`, `token …` and `audit`"""

import click

from postroom.access import audit, tokens
from postroom.access.scopes import TOKEN_SCOPES
from postroom.cli.base import Group, database, json_option
from postroom.cli.output import print_json, print_table


@click.group(cls=Group)
def token() -> None:
    """Give programs access to the API."""


@token.command()
@click.argument("name")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    required=True,
    type=click.Choice([*map(str, TOKEN_SCOPES), "all"]),
    help="What it may do. Give it once for each.",
)
def create(name: str, scopes: tuple[str, ...]) -> None:
    """Make a token and print it. It cannot be shown again."""
    db = database()
    click.echo(tokens.create_token(db, name, TOKEN_SCOPES if "all" in scopes else scopes))
    audit.record(db, audit.COMMAND, "create token", f"{name}: {' '.join(scopes)}")


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """Show the tokens' names and scopes."""
    found = tokens.all_tokens(database())
    print_json(iter(found)) if as_json else print_table(
        ["Token", "Made", "Last used", "Scopes"],
        ([each.name, each.created_at, each.used_at, " ".join(each.scopes)] for each in found),
    )


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Make a token worthless, from its next request on."""
    db = database()
    tokens.revoke_token(db, name)
    audit.record(db, audit.COMMAND, "revoke token", name)
    click.echo(f'"{name}" is revoked.')

"""`user …`, `token …` and `audit`"""

import sys

import click

from postroom.access import audit, tokens, users
from postroom.access.invitations import invite
from postroom.access.scopes import TOKEN_SCOPES, Role
from postroom.cli.base import Command, Group, confirm, database, home, json_option, yes_option
from postroom.cli.output import print_listing
from recipients.database import Database
from recipients.errors import InputError

_role = click.Choice([*map(str, Role)])
_link_option = click.option(
    "--link", is_flag=True, help="Print a link with which they choose the password themselves."
)


@click.group(cls=Group)
def user() -> None:
    """Say who may sign in. A password is asked for, or is the first line of standard input."""


@user.command()
@click.argument("name")
@click.option("--role", type=_role, help="Default: admin for the first user, and then editor.")
@_link_option
def add(name: str, role: str | None, link: bool) -> None:
    """Make a user."""
    db = database()
    usual = Role.EDITOR if users.all_users(db) else Role.ADMIN
    added = users.add_user(db, name, Role(role or usual), None if link else _password())
    audit.record(db, audit.COMMAND, "add user", f"{added.name}: {added.role}")
    click.echo(_link(db, added) if link else f"{added.name} can sign in, as {added.role}.")


@user.command()
@click.argument("name")
@_link_option
def password(name: str, link: bool) -> None:
    """Set a user's password, which signs them out everywhere."""
    db = database()
    found = users.find_user(db, name)
    if not link:
        users.set_password(db, found, _password())
    audit.record(db, audit.COMMAND, "make password link" if link else "set password", found.name)
    click.echo(_link(db, found) if link else f"The password of {found.name} is set.")


@user.command()
@click.argument("name")
@click.argument("role", type=_role)
def role(name: str, role: str) -> None:
    """Give a user another role."""
    db = database()
    users.set_role(db, name, Role(role))
    audit.record(db, audit.COMMAND, "change role", f"{name}: {role}")
    click.echo(f"{name} now has the role {role}.")


@user.command()
@click.argument("name")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete a user. The audit log keeps what they did."""
    db = database()
    confirm(f'Delete the user "{users.find_user(db, name).name}"?', yes)
    users.delete_user(db, name)
    audit.record(db, audit.COMMAND, "delete user", name)
    click.echo(f"{name} is deleted.")


@user.command("list")
@json_option
def list_users(as_json: bool) -> None:
    """Show the users and their roles."""
    found = users.all_users(database())
    print_listing(
        found,
        as_json,
        ["User", "Role", "Last signed in"],
        lambda each: [each.name, each.role, each.signed_in_at],
    )


def _password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    if line := sys.stdin.readline().rstrip("\r\n"):
        return line
    raise InputError("There is no terminal to ask on. Pipe the password in, or give --link.")


def _link(db: Database, invited: users.User) -> str:
    return (home().settings.public_url or "http://127.0.0.1:8000") + invite(db, invited)


@click.command("audit", cls=Command)
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=100, show_default=True)
@json_option
def audit_log(limit: int, as_json: bool) -> None:
    """Show what users and tokens have done, the newest first."""
    entries = audit.audit_entries(database(), limit)
    print_listing(
        entries,
        as_json,
        ["When", "Who", "What", "Of"],
        lambda each: [each.made_at, each.actor, each.action, each.subject],
    )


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
    print_listing(
        found,
        as_json,
        ["Token", "Made", "Last used", "Scopes"],
        lambda each: [each.name, each.created_at, each.used_at, " ".join(each.scopes)],
    )


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Make a token worthless, from its next request on."""
    db = database()
    tokens.revoke_token(db, name)
    audit.record(db, audit.COMMAND, "revoke token", name)
    click.echo(f'"{name}" is revoked.')

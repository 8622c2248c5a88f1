"""What commands share: `--home`, before or after the command's name, and other options."""

import sys
from pathlib import Path
from typing import Any

import click

from postroom.home import Home
from recipients.database import Database
from recipients.errors import InputError


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(
            click.Option(
                ["--home"],
                type=click.Path(file_okay=False, path_type=Path),
                expose_value=False,
                callback=_choose_home,
                help="Postroom's folder. Default: $POSTROOM_HOME, else the user's data folder.",
            )
        )


class Group(Command, click.Group):
    command_class = Command


def home() -> Home:
    meta = click.get_current_context().meta
    if "home" not in meta:
        meta["home"] = Home()
    chosen: Home = meta["home"]
    return chosen


def database() -> Database:
    """A connection that is closed when the command ends."""
    db = home().connect()
    click.get_current_context().call_on_close(db.close)
    return db


def confirm(question: str, yes: bool) -> None:
    """Comes before anything that destroys data."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"{question} There is no terminal to ask on, so give --yes.")
    click.confirm(question, abort=True, err=True)


def read_pairs(
    _: click.Context, option: click.Parameter, given: tuple[str, ...], *, at_last_sign: bool = False
) -> dict[str, str]:
    """The callback of a repeated NAME=VALUE. The value may hold "=", or `at_last_sign` the name."""
    if not all("=" in each for each in given):
        raise click.BadParameter(f"write it as {option.metavar}.")
    split = str.rpartition if at_last_sign else str.partition
    return {name: value for name, _, value in (split(each, "=") for each in given)}


def _choose_home(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path:
        ctx.meta["home"] = Home(path)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")

"""The `postroom` command. Each subcommand parses, calls one function and presents the result."""

import gc
import importlib
import io
import logging
import sys
from typing import Any

import click
import psycopg

from postroom.cli.base import Group
from recipients.errors import InputError, UnavailableError

# A module is imported only when its command is called: a scheduler runs us every minute.
_COMMANDS = {
    "init": "setup:init",
    "demo": "demo:demo",
    "recipients": "recipients:recipients",
    "list": "lists:list_",
    "segment": "segment:segment",
    "campaign": "campaign:campaign",
    "layout": "layout:layout",
    "mass-mailing": "sending:mass_mailing",
    "retry-failed": "sending:retry_failed",
    "worker": "sending:worker",
    "send": "send:send",
    "template": "template:template",
    "image": "image:image",
    "status": "status:status",
    "queue": "queue:queue",
    "report": "report:report",
    "bounces": "bounces:bounces",
    "dkim": "dkim:dkim",
    "doctor": "doctor:doctor",
    "serve": "serve:serve",
    "user": "access:user",
    "token": "access:token",
    "audit": "access:audit_log",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "release": "backup:release",
    "db": "setup:db",
}


class _Postroom(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, _, name = _COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(20_000)  # At 700, each claim of recipients would set the collector off.
        try:
            return super().invoke(ctx)
        except InputError as error:
            message, status = str(error), 2
        except UnicodeEncodeError as error:
            around = error.object[max(0, error.start - 20) : error.end + 20]
            message, status = f"This is not valid Unicode text: {around!r}", 2
        except UnavailableError as error:
            message, status = str(error), 1
        except (psycopg.OperationalError, psycopg.errors.InsufficientPrivilege) as error:
            message, status = f"The database is not available: {error}", 1
        except BrokenPipeError:
            raise  # `postroom … | head`, which click ends quietly.
        except OSError as error:
            message, status = str(error), 1
        click.echo(message, err=True)
        raise click.exceptions.Exit(status)


@click.group(cls=_Postroom, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="postroom")
def main() -> None:
    """Sends campaigns fast, and loses no recipient.

    New here? `postroom demo` shows a whole campaign, and `postroom init` sets up your own.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # An export is the same under any locale.
    logging.basicConfig(format="%(message)s", stream=sys.stderr, force=True)

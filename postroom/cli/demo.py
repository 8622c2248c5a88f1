"""`demo`: the real commands, in a home of their own, against a mail server on loopback."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from postroom.cli.base import Command
from postroom.home import Home
from postroom.settings import PREFIX, SETTINGS_FILE
from postroom.starters import write_starter
from recipients.errors import UnavailableError


@click.command(cls=Command)
def demo() -> None:
    """Send a campaign to made-up readers. No mail leaves this machine.

    The demo makes a home of its own, and never reads your settings.
    """
    from postroom.demo import READERS, demo_relay, write_readers

    home = Home(Path(tempfile.mkdtemp(prefix="postroom-demo-")))
    readers, inbox = home.path / "readers.csv", home.path / "inbox"
    write_readers(readers)
    write_starter("letter", home.path / "welcome")
    with demo_relay(inbox) as port:
        (home.path / SETTINGS_FILE).write_text(
            f'public_url = "http://127.0.0.1:8000"\n\n[relays.main]\nhost = "127.0.0.1"\nport = {port}\n'
        )
        click.echo(f"{READERS:,} readers, and a mail server that greylists some and rejects some.")
        try:
            _run(home, "recipients", "import", readers.name, "--list", "readers")
            _run(home, "campaign", "add", "welcome")
            _run(home, "campaign", "schedule", "welcome")
            _run(home, "mass-mailing")
            _run(home, "campaign", "list")
            _run(home, "retry-failed", "--now")
            _run(home, "report", "welcome")
        finally:
            home.embedded.stop()
    click.echo(
        f"\nA mail as it was received: {inbox / 'mail.eml'}\n"
        f"The same, for a browser:   {inbox / 'mail.html'}\n"
        f"Delete {home.path} when you are done. `postroom init` sets up your own."
    )


def _run(home: Home, *arguments: str) -> None:
    click.secho(f"\n$ postroom {shlex.join(arguments)}", bold=True)
    # The user's own POSTROOM_* variables could name a real relay or database.
    environment = {k: v for k, v in os.environ.items() if not k.upper().startswith(PREFIX)}
    command = [sys.executable, "-m", "postroom", "--home", str(home.path), *arguments]
    if subprocess.run(command, cwd=home.path, env=environment, check=False).returncode:
        raise UnavailableError("The demo has stopped.")

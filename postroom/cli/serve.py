"""`serve`"""

import socket

import click

from postroom.cli.base import Command, database, home
from recipients.errors import UnavailableError


@click.command(cls=Command)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--public-only", is_flag=True, help="Leave out the API and the pages that need a user."
)
def serve(host: str, port: int, public_only: bool) -> None:
    """Serve the pages that mails link to. Put it behind the HTTPS proxy of public_url."""
    import uvicorn

    from postroom.web.app import create_app

    database().close()
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UnavailableError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    shown = f"[{host}]" if ":" in host else host
    click.echo(f"Serving on http://{shown}:{listener.getsockname()[1]}", err=True)
    # No access log: a link's token is all that it takes to unsubscribe its owner.
    config = uvicorn.Config(
        create_app(home(), public_only=public_only),
        access_log=False,
        log_level="warning",
        server_header=False,
        forwarded_allow_ips=[*map(str, home().settings.web.trusted_proxies)],
    )
    uvicorn.Server(config).run([listener])

"""`serve`"""

import signal
import socket
from contextlib import nullcontext, suppress

import click

from postroom.cli.base import Command, database, home
from recipients.errors import UnavailableError


@click.command(cls=Command)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--public-only", is_flag=True, help="Leave out the API and the pages that need a user."
)
@click.option("--with-worker", is_flag=True, help="Also send, as `postroom worker` does.")
def serve(host: str, port: int, public_only: bool, with_worker: bool) -> None:
    """Serve readers' pages, the API and the web app. Put it behind the HTTPS proxy of public_url."""
    import uvicorn

    from postroom.access.invitations import invite
    from postroom.access.users import all_users
    from postroom.side_worker import side_worker
    from postroom.web.app import create_app

    if with_worker:
        home().sending_settings()
    with database() as db:
        welcome = None if public_only or all_users(db) else invite(db, None)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UnavailableError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    shown = f"[{host}]" if ":" in host else host
    url = f"http://{shown}:{listener.getsockname()[1]}"
    click.echo(f"Serving on {url}", err=True)
    if welcome:
        click.echo(f"There is no user yet. To become the first, open {url}{welcome}", err=True)
    # No access log: a link's token is all that it takes to unsubscribe its owner.
    config = uvicorn.Config(
        create_app(home(), public_only=public_only),
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=20,
        forwarded_allow_ips=[*map(str, home().settings.web.trusted_proxies)],
    )
    # Once it has shut down, uvicorn raises the signal again that told it to.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with side_worker(home()) if with_worker else nullcontext(), suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])

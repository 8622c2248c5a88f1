"""What all routes share: database connections, the link signer, and how a page is sent."""

from pathlib import Path

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from psycopg_pool import ConnectionPool

from campaigns.links import Signer
from postroom.home import Home
from recipients.database import Database

PRIVATE_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # The address of a page holds its reader's token.
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
)

_pages = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "pages"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
)


class Site:
    def __init__(self, home: Home) -> None:
        self.settings = home.settings
        with home.connect() as db:
            self.signer = Signer.load(db)
        self.pool: ConnectionPool[Database] = ConnectionPool(
            home.conninfo,  # Called for each new connection, which revives an embedded server.
            kwargs={"autocommit": True},
            min_size=1,
            max_size=8,
            timeout=10,
            check=ConnectionPool.check_connection,
            open=False,
        )


def page(name: str, status: int = 200, **values: object) -> HTMLResponse:
    headers = {**PRIVATE_HEADERS, "Content-Security-Policy": _POLICY}
    return HTMLResponse(_pages.get_template(name).render(values), status, headers)

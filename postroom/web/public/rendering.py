"""How a page for readers is sent."""

from pathlib import Path

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from postroom.web.site import PRIVATE_HEADERS

_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
)

_pages = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "pages"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
)


def page(name: str, status: int = 200, **values: object) -> HTMLResponse:
    headers = {**PRIVATE_HEADERS, "Content-Security-Policy": _POLICY}
    return HTMLResponse(_pages.get_template(name).render(values), status, headers)

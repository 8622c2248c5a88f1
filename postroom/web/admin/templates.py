"""The app's templates, and the styles and scripts that they link to."""

import mimetypes
import zlib
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response

from postroom.reporting.html import sections
from postroom.reporting.words import percent
from postroom.templating import page_templates

_HERE = Path(__file__).parent
_FILES = {path.name: path.read_bytes() for path in (_HERE / "static").iterdir()}
_VERSION = f"{zlib.crc32(b''.join(_FILES[name] for name in sorted(_FILES))):08x}"

router = APIRouter()

templates = page_templates(_HERE / "pages")
templates.globals |= {
    "static": lambda name: f"/app/static/{_VERSION}/{name}",
    "reports": sections(),
}
templates.filters["percent"] = percent


@router.get("/static/{version}/{name}")
async def static_file(version: str, name: str) -> Response:
    """The version is a folder, so that a script's imports have it too."""
    if name not in _FILES:
        raise HTTPException(404)
    caching = "public, max-age=31536000, immutable" if version == _VERSION else "no-store"
    headers = {"Cache-Control": caching, "X-Content-Type-Options": "nosniff"}
    return Response(_FILES[name], headers=headers, media_type=mimetypes.guess_type(name)[0])

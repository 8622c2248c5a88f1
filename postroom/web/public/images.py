"""`/i/…`: the images in mails, and `/logo`. A request only reads: it never causes a resize."""

import re
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Response

from campaigns.images.store import MEDIA_TYPES, image_by_key, image_bytes, nearest_rendition
from campaigns.images.uploads import uploaded_image
from postroom.web.site import Site

_PATH = re.compile(r"([0-9a-f]+)/([1-9][0-9]{0,5})\.([a-z]+)")
_LOGO_WIDTH = 200
_FOR_EVER = "public, max-age=31536000, immutable"
_BRIEFLY = "public, max-age=300"  # The width that was asked for may exist by then.


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    @router.api_route("/i/{key}/{file}", methods=["GET", "HEAD"])
    def rendition(key: str, file: str, if_none_match: Annotated[str, Header()] = "") -> Response:
        if not (path := _PATH.fullmatch(f"{key}/{file}")):
            raise HTTPException(404)
        width = int(path[2])
        with site.public_pool.connection() as db:
            image = image_by_key(db, key)
            if not image or image.extension != path[3]:
                raise HTTPException(404)
            found = nearest_rendition(db, image, width)
        headers = {
            "Cache-Control": _FOR_EVER if found.width == width else _BRIEFLY,
            "ETag": f'"{key}-{found.width}"',
            "X-Content-Type-Options": "nosniff",
            "X-Robots-Tag": "noindex",
        }
        if headers["ETag"] in if_none_match or if_none_match == "*":
            return Response(status_code=304, headers=headers)
        return Response(found.data, headers=headers, media_type=MEDIA_TYPES[image.extension])

    @router.api_route("/logo", methods=["GET", "HEAD"])
    def logo() -> Response:
        with site.public_pool.connection() as db:
            if not (image := uploaded_image(db, site.settings.pages.logo or "")):
                raise HTTPException(404)
            data = image_bytes(db, image, _LOGO_WIDTH)
        headers = {"Cache-Control": _BRIEFLY, "X-Content-Type-Options": "nosniff"}
        return Response(data, headers=headers, media_type=MEDIA_TYPES[image.extension])

    return router

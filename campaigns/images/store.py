"""Stored images and their renditions. Mails that were sent link to them, so none is ever deleted.

Every image has its widest rendition from the start, so that any width can be answered at once.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from campaigns.files import digest_of, load_file, store_file
from campaigns.images.converting import convert
from campaigns.images.limits import MAX_BYTES, WIDEST_RENDITION
from recipients.database import Database, execute, fetch_column, fetch_one
from recipients.errors import InputError

MEDIA_TYPES = {"jpg": "image/jpeg", "png": "image/png", "gif": "image/gif"}
_KEY_LENGTH = 32  # As in the column image.key.
_PIXELS_PER_CSS_PIXEL = 2


@dataclass(frozen=True)
class Image:
    digest: str
    """Of the original in stored_file."""
    width: int
    height: int
    """Both once it is upright."""
    extension: str
    """Of its renditions: a key of MEDIA_TYPES."""


@dataclass(frozen=True)
class Rendition:
    width: int
    data: bytes


def store_image(db: Database, name: str, data: bytes) -> Image:
    """`name` is for errors."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{name} is larger than {MAX_BYTES // 2**20} MB. Save it smaller.")
    if known := image_by_digest(db, digest_of(data)):
        return known
    converted = convert(name, data, [WIDEST_RENDITION])
    with db.transaction():
        image = Image(store_file(db, data), converted.width, converted.height, converted.extension)
        query = """
            INSERT INTO image (digest, width, height, extension, name)
            VALUES (%(digest)s, %(width)s, %(height)s, %(extension)s, %(name)s)
            ON CONFLICT DO NOTHING
        """
        execute(db, query, **vars(image), name=name)
        _store_renditions(db, image, converted.renditions)
    return image


def produce(db: Database, image: Image, shown_widths: Iterable[int | None]) -> None:
    """Records that a template shows the image at these widths, and makes what is missing."""
    widths = sorted({_wanted_width(shown) for shown in shown_widths if shown})
    ensure_renditions(db, image, widths)
    query = """
        INSERT INTO asked_width SELECT %(digest)s, unnest(%(widths)s::integer[])
        ON CONFLICT DO NOTHING
    """
    execute(db, query, digest=image.digest, widths=widths)


def ensure_renditions(
    db: Database, image: Image, widths: Iterable[int], *, in_background: bool = False
) -> None:
    """The widths are in the image's own pixels. It is never enlarged."""
    query = "SELECT width FROM rendition WHERE digest = %(digest)s"
    made = fetch_column(db, query, digest=image.digest)
    if missing := {min(width, image.width) for width in widths}.difference(made):
        query = "SELECT name FROM image WHERE digest = %(digest)s"
        [name] = fetch_column(db, query, digest=image.digest)
        original = load_file(db, image.digest)
        converted = convert(name, original, missing, in_background=in_background)
        _store_renditions(db, image, converted.renditions)


def image_path(image: Image, shown_width: int | None) -> str:
    """What follows `public_url`."""
    width = min(_wanted_width(shown_width), image.width)
    return f"/i/{image.digest[:_KEY_LENGTH]}/{width}.{image.extension}"


def image_bytes(db: Database, image: Image, shown_width: int | None) -> bytes:
    return nearest_rendition(db, image, _wanted_width(shown_width)).data


def image_by_digest(db: Database, digest: str) -> Image | None:
    return _image(db, "digest", digest)


def image_by_key(db: Database, key: str) -> Image | None:
    """`key` is the part of its path that names it."""
    return _image(db, "key", key)


def nearest_rendition(db: Database, image: Image, width: int) -> Rendition:
    """The narrowest that is wide enough, or else the widest."""
    query = """
        SELECT width, data FROM rendition WHERE digest = %(digest)s
        ORDER BY width < %(width)s, abs(width - %(width)s) LIMIT 1
    """
    rendition = fetch_one(db, Rendition, query, digest=image.digest, width=width)
    assert rendition
    return rendition


def _wanted_width(shown_width: int | None) -> int:
    if not shown_width:
        return WIDEST_RENDITION
    return min(shown_width * _PIXELS_PER_CSS_PIXEL, WIDEST_RENDITION)


def _image(db: Database, column: str, value: str) -> Image | None:
    query = f"SELECT digest, width, height, extension FROM image WHERE {column} = %(value)s"
    return fetch_one(db, Image, query, value=value)


def _store_renditions(db: Database, image: Image, renditions: dict[int, bytes]) -> None:
    # Resampling blurs flat colours into many, so a narrower drawing can be the heavier one. The
    # wider one's bytes then serve for both. Of two racing writers, the first one's bytes stay.
    query = """
        INSERT INTO rendition
        SELECT %(digest)s, %(width)s, coalesce((
            SELECT data FROM rendition
            WHERE digest = %(digest)s AND width > %(width)s AND length(data) < length(%(data)b)
            ORDER BY length(data) LIMIT 1
        ), %(data)b)
        ON CONFLICT DO NOTHING
    """
    for width in sorted(renditions, reverse=True):
        execute(db, query, digest=image.digest, width=width, data=renditions[width])

"""Images that any template can show by name."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from campaigns.images.limits import MAX_BYTES
from campaigns.images.store import Image, store_image
from recipients.database import Database, execute, fetch_all, fetch_column, fetch_one
from recipients.errors import InputError, NotFoundError, did_you_mean
from recipients.text import has_controls
from recipients.textfiles import read_bytes

_LONGEST_NAME = 255


@dataclass(frozen=True)
class Upload:
    name: str
    width: int
    height: int
    extension: str
    bytes: int
    renditions: list[int]
    """The widths that exist."""
    uploaded_at: datetime


def upload_files(db: Database, files: list[tuple[str, Path]]) -> dict[str, Image]:
    """Stores each under its name, in place of any upload of that name: all of them, or none."""
    # A name typed on one system must find a file from another, which may compose accents otherwise.
    query = """
        INSERT INTO upload (name, digest) VALUES (normalize(%(name)s), %(digest)s)
        ON CONFLICT (name) DO UPDATE
        SET digest = excluded.digest, uploaded_at = DEFAULT, guess_at = DEFAULT, attempts = DEFAULT
    """
    images: dict[str, Image] = {}
    with db.transaction():
        for name, path in files:
            _check_name(name)
            if name in images:
                raise InputError(f'Two files are called "{name}". Upload one with --name.')
            images[name] = store_image(db, str(path), read_bytes(path, MAX_BYTES))
            execute(db, query, name=name, digest=images[name].digest)
    return images


def uploaded_image(db: Database, name: str) -> Image | None:
    query = """
        SELECT digest, width, height, extension FROM upload JOIN image USING (digest)
        WHERE upload.name = normalize(%(name)s)
    """
    return None if "\0" in name else fetch_one(db, Image, query, name=name)


def upload_names(db: Database) -> list[str]:
    return fetch_column(db, "SELECT name FROM upload ORDER BY name")


def list_uploads(db: Database) -> list[Upload]:
    query = """
        SELECT upload.name, width, height, extension, length(data) AS bytes, uploaded_at,
               ARRAY(SELECT width FROM rendition WHERE digest = image.digest ORDER BY 1) AS renditions
        FROM upload JOIN image USING (digest) JOIN stored_file USING (digest)
        ORDER BY upload.name
    """
    return fetch_all(db, Upload, query)


def delete_upload(db: Database, name: str) -> None:
    """Forgets the name. Campaigns that were saved with the image keep it."""
    if not execute(db, "DELETE FROM upload WHERE name = normalize(%(name)s)", name=name):
        raise NotFoundError(f'There is no image "{name}".{did_you_mean(name, upload_names(db))}')


def _check_name(name: str) -> None:
    is_path = all(part.strip() not in ("", ".", "..") for part in name.split("/"))
    if not is_path or has_controls(name) or len(name) > _LONGEST_NAME:
        raise InputError(
            f"{name!r} cannot be the name of an image. Give one such as logo.png or brand/logo.png, "
            f"of at most {_LONGEST_NAME} characters."
        )

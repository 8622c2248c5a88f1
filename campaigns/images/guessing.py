"""The worker's part: gives a new upload the widths that templates are likely to ask for.

Only what templates asked for is counted, so a guess can never make itself popular.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg

from campaigns.images.store import Image, ensure_renditions
from recipients.database import Database, execute, fetch_column, fetch_one
from recipients.errors import UnavailableError

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
_FAREWELL_SECONDS = 1

# Racing workers get different uploads. The attempt is counted first, so that even an image which
# takes the worker down with it is tried only three times.
_CLAIM = """
    WITH due AS (
        SELECT name FROM upload WHERE guess_at <= now()
        ORDER BY guess_at LIMIT 1
        FOR UPDATE SKIP LOCKED
    )
    UPDATE upload SET attempts = attempts + 1,
        guess_at = CASE WHEN attempts < 2 THEN now() + interval '10 minutes' END
    FROM due, image WHERE upload.name = due.name AND image.digest = upload.digest
    RETURNING image.digest, width, height, extension
"""
_POPULAR_WIDTHS = """
    SELECT width FROM asked_width
    GROUP BY width HAVING count(*) * 10 >= (SELECT count(*) FROM image)
"""


@contextmanager
def guessing_widths(connect: Callable[[], Database]) -> Iterator[None]:
    """Meanwhile, a thread with a session of its own sees to new uploads."""
    ending = threading.Event()
    thread = threading.Thread(target=_keep_guessing, args=(connect, ending), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ending.set()
        thread.join(_FAREWELL_SECONDS)  # An upload that is left half done comes due again.


def guess_for_next_upload(db: Database) -> bool:
    """Returns whether one was due."""
    if not (image := fetch_one(db, Image, _CLAIM)):
        return False
    try:
        ensure_renditions(db, image, fetch_column(db, _POPULAR_WIDTHS), in_background=True)
    except psycopg.OperationalError:
        raise
    except Exception as error:  # Nothing depends on a guess, so no failure may stop the others.
        log.warning("An image was not resized ahead of need: %s", error)
    else:
        query = "UPDATE upload SET guess_at = NULL WHERE digest = %(digest)s"
        execute(db, query, digest=image.digest)
    return True


def _keep_guessing(connect: Callable[[], Database], ending: threading.Event) -> None:
    while not ending.wait(_POLL_SECONDS):
        try:
            with connect() as db:
                while not ending.is_set():
                    if not guess_for_next_upload(db):
                        ending.wait(_POLL_SECONDS)
        except (psycopg.OperationalError, UnavailableError):
            continue  # The sender reports it.

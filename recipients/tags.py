"""Tags have one spelling, whether they are imported, typed or named in a filter."""

import csv
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from recipients.errors import InputError
from recipients.tables import tidy

MAX_TAG_LENGTH = 100


def normal_tag(text: str) -> str:
    tag = _plainly(text)
    if not tag or len(tag) > MAX_TAG_LENGTH or tidy([tag]) != [tag]:
        raise InputError(f"{text[:100]!r} cannot be a tag.")
    return tag


@lru_cache(maxsize=10_000)
def split_tags(cell: str) -> tuple[str, ...]:
    """Tags are separated by commas, and may be quoted as Mailchimp's are."""
    parts = next(csv.reader([_plainly(cell)], skipinitialspace=True), [])
    tags = {part.strip() for part in parts} - {""}
    if any(len(tag) > MAX_TAG_LENGTH for tag in tags):
        raise InputError(f"A tag is longer than {MAX_TAG_LENGTH} characters.")
    return tuple(sorted(tags))


def join_tags(tags: Sequence[str], between: str = ",") -> str:
    return between.join(
        '"' + tag.replace('"', '""') + '"' if {",", '"'} & set(tag) else tag for tag in tags
    )


def _plainly(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text.lower()).split())

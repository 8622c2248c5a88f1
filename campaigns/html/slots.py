"""Where in a document a value stands, which decides what it may hold."""

import re
from bisect import bisect_right
from enum import Enum, auto
from html import unescape
from itertools import accumulate

from campaigns.html.tags import Tag, find_tags

_SLOT_ATTRIBUTES = {"href", "src", "alt", "title", "aria-label"}
_URL_SETTLED = re.compile(r"[/?#:]")
_LOCAL = re.compile(r"cid:|[^/?#:]+/")


class Position(Enum):
    TEXT = auto()
    """Text, `alt`, `title`, or a URL past its scheme. Any value is harmless once escaped."""
    PREFORMATTED = auto()
    """Text inside <pre>."""
    URL_START = auto()
    """Where a value could choose the URL's scheme."""
    SCHEME = auto()
    """The same, with the author's own colon after it."""
    STRUCTURE = auto()
    """Any other attribute's value, or CSS: it changes how the document is styled."""
    NAME = auto()
    """The name of a tag or attribute, or a script."""


def positions(html: str, marker: re.Pattern[str]) -> dict[int, set[Position]]:
    """Where each numbered marker stands."""
    tags = find_tags(html)
    starts = [tag.start for tag in tags]
    open_pres = list(accumulate((tag.name == "pre") - (tag.name == "/pre") for tag in tags))
    found: dict[int, set[Position]] = {}
    for match in marker.finditer(html):
        at = bisect_right(starts, match.start()) - 1
        if at >= 0 and match.start() < tags[at].end:
            position = _within(tags[at], match.start(), marker)
        else:
            position = Position.PREFORMATTED if at >= 0 and open_pres[at] > 0 else Position.TEXT
        found.setdefault(int(match[1]), set()).add(position)
    return found


def _within(tag: Tag, offset: int, marker: re.Pattern[str]) -> Position:
    last_end = tag.name_end
    for attribute in tag.attributes():
        last_end = attribute.end
        if attribute.value_start <= offset < attribute.end:
            if attribute.name.startswith("on") or attribute.name == "srcdoc":
                return Position.NAME
            if attribute.name not in _SLOT_ATTRIBUTES or not attribute.quoted:
                return Position.STRUCTURE
            if attribute.name not in ("href", "src"):
                return Position.TEXT
            local = _LOCAL.match(attribute.value)
            if attribute.name == "src" and local and not marker.search(local[0]):
                return Position.STRUCTURE  # It chooses among the campaign's own images.
            at = offset - attribute.value_start
            if _URL_SETTLED.search(unescape(attribute.value[:at])):
                return Position.TEXT
            settled = _URL_SETTLED.search(unescape(attribute.value[at:]))
            return Position.SCHEME if settled and settled[0] == ":" else Position.URL_START
    return Position.STRUCTURE if tag.name == "style" and offset > last_end else Position.NAME

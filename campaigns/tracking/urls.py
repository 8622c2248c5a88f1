"""Web addresses as a browser reads them (url.spec.whatwg.org), changed no more than need be."""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote, unquote

import idna

WEB = re.compile(r"https?://", re.IGNORECASE)
_AROUND = "".join(map(chr, range(0x21)))
_IGNORED = re.compile(r"[\t\r\n]")
_UNSENDABLE = re.compile(r"[^!-~]+")
_HOST = re.compile(r"([^/]*//(?:[^/\\?#]*@)?)([^/\\?#:]*)(.*)", re.DOTALL)


def cleaned(url: str) -> str:
    """Without the space that a browser ignores."""
    return (url if url.isprintable() else _IGNORED.sub("", url)).strip(_AROUND)


def filled(pieces: Sequence[str], values: Sequence[str]) -> str:
    return "".join(piece + value for piece, value in zip(pieces, [*values, ""], strict=True))


def with_utm(url: str, utm: str) -> str:
    """Adds those of the encoded parameters that the address does not have yet."""
    if not utm:
        return url
    rest, mark, fragment = url.partition("#")
    path, _, query = rest.partition("?")
    own = {unquote(pair.partition("=")[0]).lower() for pair in query.split("&")}
    added = "&".join(pair for pair in utm.split("&") if pair.partition("=")[0] not in own)
    if not added:
        return url
    return f"{path}?{query}{'&' if query[-1:] not in ('', '&') else ''}{added}{mark}{fragment}"


def as_location(url: str) -> str:
    """In ASCII, for a header. Only what a browser would encode itself is encoded."""
    if not url.isascii() and (parts := _HOST.fullmatch(url)) and not parts[2].isascii():
        with suppress(UnicodeError):  # Browsers allow more, and read a percent-encoded host too.
            url = parts[1] + idna.encode(parts[2], uts46=True).decode() + parts[3]
    return _UNSENDABLE.sub(lambda found: quote(found[0]), url)

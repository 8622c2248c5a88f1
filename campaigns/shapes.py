"""Render once per shape.

Two recipients' mails have the same shape when they differ only in values that stand in text or in
a link. The costly work is done once per shape, with a marker in each value's place, and leaves
encoded pieces. A recipient then costs one run of the template and a splice, and gets the same
mail as if the costly work had been done on their own rendering.
"""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cachetools import FIFOCache
from markupsafe import escape

from campaigns.html.inlining import inline_css
from campaigns.html.plain_text import collapse, html_to_text
from campaigns.html.slots import Position, positions
from campaigns.mime.quoted_printable import encode_piece
from campaigns.templates.template import Outline, Template

CACHE_BYTES = 24 * 2**20

# Letters and digits pass through any converter unchanged. No author or recipient can guess these.
_STEM = f"x{secrets.token_hex(6)}"
_MARKER = re.compile(rf"{_STEM}(\d+)x")
_PLAIN_TOKEN = re.compile(r"#?[A-Za-z0-9_.%-]+")
_NEEDS_ESCAPING = re.compile(r"""[&<>"']""")
_SCHEME = re.compile(r"[^/?#:]*:")
_SAFE_SCHEMES = ("https:", "http:", "mailto:", "tel:", "sms:", "cid:")


@dataclass(frozen=True)
class Splice:
    """An encoded part of a mail, with gaps for values."""

    pieces: list[bytes]
    gaps: list[tuple[int, int, Callable[[str], str]]]
    """For each gap: its place among the pieces, its value's index, and how to write the value."""

    @classmethod
    def of(cls, marked: str, writer: Callable[[int], Callable[[str], str]]) -> "Splice":
        parts = _MARKER.split(marked)
        gaps = [(at, int(parts[at]), writer(int(parts[at]))) for at in range(1, len(parts), 2)]
        return cls([encode_piece(part) for part in parts], gaps)

    def fill(self, values: list[str]) -> list[bytes]:
        pieces = self.pieces.copy()
        for place, index, write in self.gaps:
            pieces[place] = encode_piece(write(values[index]))
        return pieces

    @property
    def size_bytes(self) -> int:
        return sum(map(len, self.pieces)) + 200 * len(self.pieces)


@dataclass(frozen=True)
class Shape:
    html: Splice
    text: Splice
    url_starts: list[tuple[int, str]]
    """The values that begin a URL, each with the colon that follows it, if one does."""


@dataclass(frozen=True)
class _Unsettled:
    """An outline with values that are no slots, and so must become part of the shape."""

    structural: dict[int, Position]


class ShapeCache:
    """Shared by all the campaigns of a run, so that one bound holds for them together."""

    def __init__(self) -> None:
        self._entries: FIFOCache[tuple[Template, Outline], tuple[Any, int]] = FIFOCache(
            CACHE_BYTES, getsizeof=lambda entry: min(entry[1], CACHE_BYTES)
        )

    def html(self, template: Template, fields: dict[str, Any]) -> tuple[Shape, list[str]]:
        outline, values = template.run(fields)
        while type(shape := self._get(template, outline, _convert)) is not Shape:
            outline = _settle(template, outline, values, shape)
        for index, colon in shape.url_starts:
            url = values[index]
            if not url.startswith("https://") and not _has_safe_scheme(url + colon):
                message = f"{url[:80]!r} is not a web, mail or telephone address."
                raise template.error(template.line_of(outline, index), message)
        return shape, values

    def text(self, template: Template, fields: dict[str, Any]) -> list[bytes]:
        outline, values = template.run(fields)
        splice: Splice = self._get(template, outline, _encode_text)
        return splice.fill(values)

    def _get(
        self, template: Template, outline: Outline, make: Callable[[str], tuple[Any, int]]
    ) -> Any:
        try:
            return self._entries[template, outline][0]
        except KeyError:
            pass
        marked = "".join(part if type(part) is str else f"{_STEM}{part}x" for part in outline)
        made, size_bytes = make(marked)
        self._entries[template, outline] = (made, size_bytes + 50 * len(outline) + 500)
        return made


def convert(html: str) -> tuple[str, str]:
    """The costly work: a rendered body's final HTML, and its text alternative."""
    inlined = inline_css(html)
    return inlined, html_to_text(inlined)


def _convert(marked: str) -> tuple[Shape | _Unsettled, int]:
    found = positions(marked, _MARKER)
    structural: dict[int, Position] = {
        index: position
        for position in (Position.STRUCTURE, Position.NAME)
        for index in found
        if position in found[index]
    }
    if structural:
        return _Unsettled(structural), 0
    html, text = convert(marked)
    shape = Shape(
        Splice.of(html, lambda _: _escape),
        Splice.of(text, lambda index: str if Position.PREFORMATTED in found[index] else collapse),
        [
            (index, ":" if Position.SCHEME in found[index] else "")
            for index in found
            if found[index] & {Position.URL_START, Position.SCHEME}
        ],
    )
    return shape, shape.html.size_bytes + shape.text.size_bytes


def _encode_text(marked: str) -> tuple[Splice, int]:
    splice = Splice.of(marked, lambda _: str)
    return splice, splice.size_bytes


def _settle(template: Template, outline: Outline, values: list[str], shape: _Unsettled) -> Outline:
    for index, position in shape.structural.items():
        value = values[index]
        if value in template.authored:
            continue
        if position is Position.NAME:
            complaint = "cannot stand in a script or as the name of a tag or attribute."
        elif not _PLAIN_TOKEN.fullmatch(value):
            complaint = (
                "must be a plain word, number or colour. Other values may stand only in text "
                "and in a quoted href, src, alt or title."
            )
        else:
            continue
        raise template.error(template.line_of(outline, index), f"{value[:80]!r} {complaint}")
    return tuple(
        str(escape(values[part])) if isinstance(part, int) and part in shape.structural else part
        for part in outline
    )


def _escape(value: str) -> str:
    return str(escape(value)) if _NEEDS_ESCAPING.search(value) else value


def _has_safe_scheme(url: str) -> bool:
    scheme = _SCHEME.match(url)
    return scheme is None or scheme[0].lower() in _SAFE_SCHEMES

"""How wide each element of a mail is at most, in CSS pixels, on a screen of any width.

Only attributes and inline styles are read, which is all that every mail program honours. Where a
width depends on content, the answer is the room there is: too large a rendition only costs bytes.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from html import unescape

from campaigns.html.tags import Tag, find_tags

_VOID = {"img", "br", "hr", "meta", "link", "input", "source", "col", "area", "base", "wbr"}
_INLINE = {"a", "span", "b", "i", "u", "em", "strong", "font", "small", "picture", "label"}
_CELLS = {"td", "th"}
_ROW_GROUPS = {"tr", "tbody", "thead", "tfoot"}
_ENDED_BY = {"td": _CELLS, "th": _CELLS, "tr": _CELLS | {"tr"}, "p": {"p"}, "li": {"li"}}
_DEEPEST = 100  # Real mails nest 40 deep. Beyond this, elements count as siblings.
_LENGTH = re.compile(r"(\d{1,6}(?:\.\d*)?|\.\d+)\s*(px|pt|r?em|in|%|)")
_PIXELS_PER = {"": 1, "px": 1, "pt": 4 / 3, "em": 16, "rem": 16, "in": 96}


@dataclass(eq=False)
class Box:
    tag: Tag
    parent: "Box | None"
    children: list["Box"] = field(default_factory=list)

    @cached_property
    def attributes(self) -> dict[str, str]:
        return {name: unescape(value).strip().lower() for name, value in self.tag.values().items()}

    @cached_property
    def style(self) -> dict[str, str]:
        """In the order in which the declarations take effect."""
        style: dict[str, str] = {}
        declarations = self.attributes.get("style", "").split(";")
        for declaration in sorted(declarations, key=lambda each: "!" in each):
            name, _, value = declaration.partition(":")
            style.pop(name.strip(), None)
            style[name.strip()] = value.partition("!")[0].strip()
        return style

    @property
    def stated_width(self) -> str:
        has_attribute = self.tag.name in ("img", "table", "td", "th")
        return self.style.get("width") or (self.attributes.get("width", "") * has_attribute)

    @property
    def room(self) -> float | None:
        """What a percentage is a part of."""
        return self.parent.inner if self.parent else None

    @property
    def image_width(self) -> float | None:
        """Of an <img>. Where the style leaves it open, the attribute tells what was meant."""
        width = pixels(self.stated_width, self.room)
        limit = pixels(self.style.get("max-width", ""), self.room)
        if width is None and (limit is None or not self.stated_width.endswith("%")):
            width = pixels(self.attributes.get("width", ""), self.room)
        width = _least(width, limit)
        return width and max(width, pixels(self.style.get("min-width", ""), self.room) or 0)

    @cached_property
    def outer(self) -> float | None:
        """With its padding."""
        if self._is_cell and self.parent:
            width = self.parent._cell_widths[self]
        elif self._has_no_width_of_its_own:
            return self.room
        elif (width := self._sized(self.stated_width)) is None and self.room is not None:
            width = self.room - self._sides("margin")
        return _least(width, self._sized(self.style.get("max-width", "")))

    @cached_property
    def inner(self) -> float | None:
        if self.outer is None or self._has_no_width_of_its_own:
            return self.outer
        return max(self.outer - self._padding, 1)

    @property
    def _has_no_width_of_its_own(self) -> bool:
        display = self.style.get("display", "inline" if self.tag.name in _INLINE else "")
        return display == "inline" or self.tag.name in _ROW_GROUPS

    @property
    def _is_cell(self) -> bool:
        return self.tag.name in _CELLS and "block" not in self.style.get("display", "")

    @cached_property
    def _table(self) -> "Box | None":
        return self if self.tag.name == "table" else self.parent and self.parent._table

    @cached_property
    def _padding(self) -> float:
        table = self._table if self.tag.name in _CELLS else None
        usual = table and pixels(table.attributes.get("cellpadding", ""), None)
        if self.tag.name == "table" and self.style.get("border-collapse") == "collapse":
            return 0
        return self._sides("padding", usual or 0)

    def _sides(self, name: str, usual: float = 0) -> float:
        """The left and right margin or padding together."""
        left = right = str(usual)
        for key, value in self.style.items():
            if key == name and (parts := value.split()):
                right = parts[min(1, len(parts) - 1)]
                left = parts[3] if len(parts) > 3 else right
            elif key == f"{name}-left":
                left = value
            elif key == f"{name}-right":
                right = value
        return sum(pixels(side, self.room) or 0 for side in (left, right))

    def _sized(self, length: str) -> float | None:
        """The outer width that a `width` or `max-width` stands for."""
        width = pixels(length, self.room)
        includes_padding = (
            self.tag.name == "table"
            or self.style.get("box-sizing") == "border-box"
            or (self._is_cell and length.endswith("%"))
        )
        return width if width is None or includes_padding else width + self._padding

    @cached_property
    def _cell_widths(self) -> dict["Box", float | None]:
        """Of a row: how its cells share it."""
        columns = self._table._column_widths if self._table else {}
        widths = {
            cell: cell._sized(cell.stated_width or columns.get(column, ""))
            for column, cell in self._cells.items()
        }
        if self.inner is None or self._table is None:
            return widths
        taken = sum(width or 0 for width in widths.values())
        if unsized := [cell for cell, width in widths.items() if not width]:
            rest = self.inner - taken if self.inner > taken else self.inner
            is_even = self._table.style.get("table-layout") == "fixed" or all(
                cell._holds_a_fluid_image for cell in unsized
            )
            spans = {
                cell: pixels(cell.attributes.get("colspan", ""), None) or 1 for cell in unsized
            }
            total = sum(spans.values())
            return widths | {cell: rest * (spans[cell] / total if is_even else 1) for cell in spans}
        is_stretched = pixels(self._table.stated_width, self._table.room) is not None
        scale = self.inner / taken if is_stretched or taken > self.inner else 1
        return {cell: width and width * scale for cell, width in widths.items()}

    @cached_property
    def _column_widths(self) -> dict[tuple[int, int], str]:
        """Of a table: a width that one cell states holds for its column, in rows of as many cells."""
        stated: dict[tuple[int, int], str] = {}
        for child in self.children:
            for row in (child, *child.children):
                for column, cell in row._cells.items():
                    if cell.stated_width and cell._table is self:
                        stated.setdefault(column, cell.stated_width)
        return stated

    @property
    def _cells(self) -> dict[tuple[int, int], "Box"]:
        """Of a row, by their number and how many there are."""
        cells = [each for each in self.children if each._is_cell]
        return {(number, len(cells)): cell for number, cell in enumerate(cells)}

    @property
    def _holds_a_fluid_image(self) -> bool:
        pending = [self]
        while pending:
            box = pending.pop()
            if box.tag.name == "img" and box.stated_width == "100%":
                return True
            pending += box.children
        return False


def boxes(html: str) -> list[Box]:
    """Every element, in order. What a comment opens encloses only what that comment holds."""
    found, landings = [], []
    in_document: list[Box] = []
    in_comment: list[Box] = []
    for tag in find_tags(html):
        if not tag.in_comment:
            in_comment.clear()
        opened = in_comment if tag.in_comment else in_document
        if tag.name[0] == "/":
            _close(opened, {tag.name[1:]})
            continue
        if tag.name in _ENDED_BY:
            _close(opened, _ENDED_BY[tag.name])
        box = Box(tag, next(reversed(opened or in_document), None))
        found.append(box)
        if box.parent:
            box.parent.children.append(box)
        is_empty = tag.name in _VOID or (":" in tag.name and html[tag.end - 2] == "/")
        if not is_empty and (depth := len(in_document) + len(in_comment)) < _DEEPEST:
            opened.append(box)
            if depth % 25 == 24:
                landings.append(box)
    for box in landings:
        _ = box.inner  # A width follows from its parent's. This keeps that recursion shallow.
    return found


def pixels(length: str, whole: float | None) -> float | None:
    """None for `auto`, `calc()` and the like, and for a percentage of what is not known."""
    if not (found := _LENGTH.fullmatch(length)):
        return None
    if found[2] == "%":
        return None if whole is None else float(found[1]) * whole / 100
    return float(found[1]) * _PIXELS_PER[found[2]]


def _close(opened: list[Box], names: set[str]) -> None:
    """Ends these elements and whatever is open inside them, but nothing outside the table."""
    at = None
    for depth in reversed(range(len(opened))):
        name = opened[depth].tag.name
        if name in names:
            at = depth
            if len(names) == 1:
                break
        elif name == "table":
            break
    if at is not None:
        del opened[at:]


def _least(*widths: float | None) -> float | None:
    return min((width for width in widths if width is not None), default=None)

"""Makes the text alternative of an HTML body.

Layout tables become paragraphs, and a link's address follows its label. Lines are not wrapped:
mail programs do that to the width of their window.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_SILENT = {"head", "style", "script", "title", "template", "svg", "-comment"}
_PARAGRAPHS = {
    *("p", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "dl", "table", "blockquote", "pre"),
    *("section", "article", "header", "footer", "figure", "hr"),
}
_LINES = {"div", "tr", "li", "dt", "dd", "center", "address", "caption", "figcaption"}
_HIDDEN = re.compile(r";\s*display\s*:\s*none")
# What designers pad a preheader or an empty cell with.
_FILLER = re.compile(r"[\u034f\u200b\u00ad\ufeff\u200c](?<!\w\u200c)")
_GAP_WIDTHS = {"": 0, " ": 1, "\n": 2, "\n\n": 3}


def html_to_text(html: str) -> str:
    writer = _Writer()
    # A stack of what is still to be entered or left, as unclosed tags can nest thousands deep.
    pending: list[tuple[LexborNode, int | None]] = []
    if body := LexborHTMLParser(html).body:
        pending.append((body, None))
    while pending:
        node, entered_at = pending.pop()
        if entered_at is not None:
            writer.leave(node, entered_at)
        elif node.is_text_node:
            writer.write(node.text_content or "")
        elif node.tag not in _SILENT and not _is_hidden(node):
            writer.enter(node)
            pending.append((node, len(writer.pieces)))
            child = node.last_child
            while child is not None:
                pending.append((child, None))
                child = child.prev
    return "".join(writer.pieces).rstrip() + "\n"


def collapse(text: str) -> str:
    """Text as it reads outside <pre>."""
    return " ".join((text if text.isprintable() else _FILLER.sub("", text)).split())


def _is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    style = (attributes.get("style") or "").lower()
    return "hidden" in attributes or ("display" in style and bool(_HIDDEN.search(f";{style}")))


class _Writer:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._gap = ""  # What goes before the next word, if one comes.
        self._bullet = ""
        self._counters: list[int | None] = []
        self._preformatted = 0

    def enter(self, node: LexborNode) -> None:
        tag = node.tag
        self._break_around(tag)
        match tag:
            case "br":
                self._separate("\n\n" if "\n" in self._gap else "\n")
            case "img" if alt := collapse(node.attributes.get("alt") or ""):
                self.write(f" [{alt}] ")
            case "hr":
                self.write("---")
            case "pre":
                self._preformatted += 1
            case "ul" | "ol":
                self._counters.append(0 if tag == "ol" else None)
            case "li":
                self._bullet = "  " * (len(self._counters) - 1) + self._next_bullet()

    def leave(self, node: LexborNode, entered_at: int) -> None:
        tag = node.tag
        match tag:
            case "a":
                self._write_address(node, "".join(self.pieces[entered_at:]).strip())
            case "pre":
                self._preformatted -= 1
            case "ul" | "ol":
                self._counters.pop()
            case "li":
                self._bullet = ""
        self._break_around(tag)

    def write(self, text: str) -> None:
        if self._preformatted:
            self._put(text)
            return
        if text[:1].isspace():
            self._separate(" ")
            if text.isspace():
                return
        if words := collapse(text):
            self._put(words)
        if text[-1:].isspace():
            self._separate(" ")

    def _write_address(self, link: LexborNode, label: str) -> None:
        address = collapse(link.attributes.get("href") or "")
        if address[:1] not in ("", "#") and address not in (label, f"mailto:{label}"):
            gap, self._gap = self._gap, " " if label else self._gap or " "
            self._put(f"({address})" if label else address)
            self._gap = gap if label else " "

    def _next_bullet(self) -> str:
        if not self._counters or self._counters[-1] is None:
            return "- "
        self._counters[-1] += 1
        return f"{self._counters[-1]}. "

    def _break_around(self, tag: str | None) -> None:
        if tag in _LINES or (tag in ("ul", "ol") and self._counters):
            self._separate("\n")
        elif tag in _PARAGRAPHS:
            self._separate("\n\n")
        elif tag in ("td", "th"):
            self._separate(" ")

    def _separate(self, gap: str) -> None:
        if _GAP_WIDTHS[gap] > _GAP_WIDTHS[self._gap]:
            self._gap = gap

    def _put(self, text: str) -> None:
        self.pieces.append((self._gap if self.pieces else "") + self._bullet + text)
        self._gap = self._bullet = ""

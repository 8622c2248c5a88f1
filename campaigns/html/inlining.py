"""Copies a document's style sheets into `style` attributes, for mail programs that drop <style>.

premailer works out each element's style, on a copy of the tree that a browser would build. Only
those styles are taken from it and written into the author's source, so nothing else can change.
"""

import logging
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree
from premailer import Premailer
from selectolax.lexbor import LexborHTMLParser, LexborNode

from campaigns.html.tags import Tag, edited, find_tags

_NUMBER = "data-postroom-tag"
_XML_NAME = re.compile(r"[a-z_][a-z0-9_.-]*")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Outlook honours these more reliably than the CSS that premailer derives them from. On other
# elements they mean something else: `align` on a table floats it.
_CELL_ATTRIBUTES = {"align": "text-align", "valign": "vertical-align", "bgcolor": "background"}


def inline_css(html: str) -> str:
    tags = [tag for tag in find_tags(html) if not tag.in_comment and tag.name[0] != "/"]
    if not any(tag.name == "style" for tag in tags):
        return html
    numbered = edited(
        html, ((tag.name_end, tag.name_end, f' {_NUMBER}="{at}" ') for at, tag in enumerate(tags))
    )
    root = _mirror(LexborHTMLParser(numbered).root)
    Premailer(
        allow_network=False,
        keep_style_tags=True,
        strip_important=False,
        disable_validation=True,
        disable_basic_attributes=["width", "height"],
        cssutils_logging_level=logging.CRITICAL,
    ).transform(root)
    # A browser repeats an element that is closed in the wrong place. Its first copy counts.
    styled = {
        int(element.get(_NUMBER)): dict(element.attrib)
        for element in reversed(root.xpath(f"//*[@style][@{_NUMBER}]"))
    }
    return edited(html, (edit for at in styled for edit in _restyle(tags[at], styled[at])))


def _mirror(node: LexborNode | None) -> Any:
    """The elements as an lxml tree, without the author's own styles, which premailer would mangle."""
    assert node
    root = etree.Element("html")
    pending = [(node, root)]
    while pending:
        node, element = pending.pop()
        for name, value in node.attributes.items():
            if name != "style" and _XML_NAME.fullmatch(name):
                element.set(name, _NOT_IN_XML.sub("", value or ""))
        if node.tag == "style":
            element.text = _NOT_IN_XML.sub("", node.text())
        for child in node.iter():
            if child.is_element_node:
                name = child.tag if child.tag and _XML_NAME.fullmatch(child.tag) else "other"
                pending.append((child, etree.SubElement(element, name)))
    return root


def _restyle(tag: Tag, computed: dict[str, str]) -> Iterator[tuple[int, int, str]]:
    written = {attribute.name: attribute for attribute in reversed(list(tag.attributes()))}
    own = written.get("style")
    own_style = own.value.replace('"', "&quot;") if own else ""
    # The <style> stays, and there !important still holds. Inline, it would defeat @media rules.
    style = _attribute_text(computed["style"].replace(" !important", ""))
    added = ""
    if tag.name in ("td", "th"):
        for name, css_property in _CELL_ATTRIBUTES.items():
            if name in computed and name not in written and css_property not in own_style:
                added += f' {name}="{_attribute_text(computed[name])}"'
    if own:
        yield own.start, own.end, f'style="{style}; {own_style}"{added}'
    else:
        yield tag.name_end, tag.name_end, f' style="{style}"{added}'


def _attribute_text(css: str) -> str:
    quote = "&quot;" if "'" in css else "'"
    return css.replace("&", "&amp;").replace('"', quote)

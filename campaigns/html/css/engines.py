"""Asks premailer or css-inline which selectors match which elements.

Neither library sees the author's text. It gets a bare tree, and a sheet in which each selector sets
a property of its own, so the properties that it inlines name the selectors that matched. There is
nothing in these for it to mangle, and nothing to fetch.
"""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lxml import etree

_NAME = r"[A-Za-z_][A-Za-z0-9_-]*+"
_COMPOUND = rf"[.#]?{_NAME}(?:[.#]{_NAME})*+"
PLAIN_SELECTOR = re.compile(rf"{_COMPOUND}(?: (?:> )?{_COMPOUND})*+")
"""What both libraries match as a browser does. It looks at an element and its ancestors only."""
SIMPLE_SELECTOR = re.compile(rf"[.#]?{_NAME}")

_TYPE = re.compile(r"(?<![^ ])(?=[A-Za-z_])")
_ANSWER = re.compile(r"s(\d+)")


class Element(NamedTuple):
    parent: int | None
    """The parent's place in the list, which is before its children's."""
    names: frozenset[str]
    """The simple selectors that match it, such as `td`, `.wide` and `#top`."""


def match(engine: str, selectors: Sequence[str], elements: Sequence[Element]) -> list[list[str]]:
    """For each element, the plain selectors that match it."""
    if not selectors:
        return [[] for _ in elements]
    # With a prefix, no element is a <style> or a <link>, or has rules for where it may stand.
    sheet = "".join(f"{_TYPE.sub('x-', each)}{{s{at}:0}}" for at, each in enumerate(selectors))
    root = etree.Element("div")
    nodes: list[Any] = []
    for at, (parent, names) in enumerate(elements):
        tag = next((name for name in names if name[0] not in ".#"), "")
        attributes = {
            attribute: " ".join(name[1:] for name in names if name[0] == sign)
            for attribute, sign in (("class", "."), ("id", "#"))
        }
        under = root if parent is None else nodes[parent]
        nodes.append(etree.SubElement(under, f"x-{tag}", attributes, n=str(at)))
    styles = {int(node.get("n")): node.get("style", "") for node in _ENGINES[engine](root, sheet)}
    return [[selectors[int(n)] for n in _ANSWER.findall(styles[at])] for at in range(len(nodes))]


def _premailer(root: Any, sheet: str) -> Any:
    from premailer import Premailer  # It takes a tenth of a second to load.

    Premailer(
        css_text=sheet,
        allow_network=False,
        align_floating_images=False,
        cache_css_parsing=False,
        disable_leftover_css=True,
        disable_validation=True,
        cssutils_logging_level=logging.CRITICAL,
    ).transform(root)
    return root.iterdescendants()


def _css_inline(root: Any, sheet: str) -> Any:
    import css_inline

    html = etree.tostring(root, method="html", encoding="unicode")
    inlined = css_inline.inline(f"<!DOCTYPE html>{html}", extra_css=sheet, link_tags="keep")
    return etree.HTML(inlined).iterfind(".//*[@n]")


_ENGINES: dict[str, Callable[[Any, str], Any]] = {
    "premailer": _premailer,
    "css-inline": _css_inline,
}

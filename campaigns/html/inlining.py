"""Copies a document's style sheets into `style` attributes, for mail programs that drop <style>.

The page looks the same afterwards, at any width and in any state. Styles are worked out on the tree
that a browser would build and are then written into the author's source, which only ever gains
text. The sheets stay, so whatever is too odd or too large to inline is simply left to them.
"""

import re
import secrets
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import unescape
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from campaigns.definition import Inliner
from campaigns.html.css.cascade import Claim, OwnStyle, Styling, settle
from campaigns.html.css.matching import Match, Matcher, TooDeepError
from campaigns.html.css.selectors import Certainty, Probe
from campaigns.html.css.sheets import Declaration, Sheet, read_rules
from campaigns.html.tags import Tag, edited, find_tags

# No author can write this attribute by chance.
_NUMBER = f"n{secrets.token_hex(4)}"
_MAX_CSS_CHARACTERS = 300_000
_UNSEEN = {"head", "title", "meta", "link", "base", "style", "script"}
_OPT_OUTS = ("data-premailer", "data-css-inline")
_CLASS_AS_TEXT = re.compile(r"\[\s*class", re.IGNORECASE)

_Edit = tuple[int, int, str]


def inline_css(html: str, inliner: Inliner = "premailer") -> str:
    if inliner == "none":
        return html
    tags = [tag for tag in find_tags(html) if tag.name[0] != "/"]
    styles = {at: tag for at, tag in enumerate(tags) if tag.name == "style"}
    if not styles or sum(tag.end - tag.start for tag in styles.values()) > _MAX_CSS_CHARACTERS:
        return html
    try:
        return edited(html, _edits(html, tags, styles, inliner))
    except (TooDeepError, RecursionError):  # Tags, or brackets in CSS, that are never closed.
        return html


def _edits(html: str, tags: list[Tag], styles: dict[int, Tag], inliner: Inliner) -> list[_Edit]:
    numbers = [
        (tag.name_end, tag.name_end, f' {_NUMBER}="{at}" ')
        for at, tag in enumerate(tags)
        if not tag.in_comment
    ]
    document = LexborHTMLParser(edited(html, numbers))
    live = {int(node.attributes.get(_NUMBER) or -1): node for node in document.css("style")}
    sheets = tuple(sheet for at, tag in styles.items() if (sheet := _sheet(tag, at in live)))
    # Lifted rules go before the first sheet. In the body, that would renumber its siblings.
    first, first_node = next(iter(live.items()), (-1, None))
    in_head = bool(first_node and first_node.parent and first_node.parent.tag == "head")
    stylist = _stylist(sheets, inliner, may_lift=in_head and first in styles)

    edits: list[_Edit] = []
    lifted: list[Claim] = []
    for at, (attributes, probes) in _by_tag(stylist.matcher.matches(document)).items():
        tag = tags[at]
        # A name with a colon is VML or Office's, and has styles of its own kind.
        if probes and tag.name not in _UNSEEN and ":" not in tag.name:
            additions = stylist.additions(probes, _own_style(attributes.get("style") or ""))
            edits += _restyle(tag, attributes, additions)
            lifted += additions.styling.lifted
    if lifted:
        edits.append((styles[first].start, styles[first].start, _lifted_sheet(lifted)))
    return edits


def _sheet(tag: Tag, in_document: bool) -> Sheet | None:
    html = tag.source
    conditional = html.rfind("[if ", 0, tag.start) > html.rfind("[endif]", 0, tag.start)
    written = {each.name: unescape(each.value).strip().lower() for each in tag.attributes()}
    if not (in_document or conditional) or written.get("type", "") not in ("", "text/css"):
        return None
    certainty = Certainty.ALWAYS
    if conditional:
        certainty = Certainty.UNKNOWN
    elif any(written.get(name) == "ignore" for name in _OPT_OUTS):
        certainty = Certainty.SOMETIMES
    return Sheet(html[tag.content_start : tag.end], written.get("media", ""), certainty)


def _by_tag(matches: list[Match]) -> dict[int, Match]:
    """A browser repeats an element that is closed in the wrong place. Its copies must agree."""
    by_tag: dict[int, Match] = {}
    for match in matches:
        if number := match.attributes.get(_NUMBER):
            first = by_tag.setdefault(int(number), match)
            if first is not match and first.probes != match.probes:
                by_tag[int(number)] = Match({}, frozenset())
    return by_tag


class _Additions(NamedTuple):
    styling: Styling
    before: str
    after: str
    classes: str


class _Stylist:
    """Keeps what has been worked out for one set of sheets."""

    def __init__(self, sheets: tuple[Sheet, ...], inliner: Inliner, *, may_lift: bool) -> None:
        self._rules = list(read_rules(sheets))
        self._places: dict[Probe, list[int]] = {}
        for place, rule in enumerate(self._rules):
            if rule.selector.probe:
                self._places.setdefault(rule.selector.probe, []).append(place)
        # A class added to an element would keep `td[class="wide"]` from matching it.
        self._may_lift = may_lift and not any(_CLASS_AS_TEXT.search(each.text) for each in sheets)
        self.matcher = Matcher(inliner, self._places)
        self.additions = lru_cache(1000)(self._additions)

    def _additions(self, probes: frozenset[Probe], own: OwnStyle) -> _Additions:
        rules = {place: self._rules[place] for probe in probes for place in self._places[probe]}
        styling = settle(rules, own, may_lift=self._may_lift)
        classes = " ".join(map(_class_of, styling.lifted))
        return _Additions(styling, _style(styling.before), _style(styling.after), classes)


_stylist = lru_cache(16)(_Stylist)
_own_style = lru_cache(1000)(OwnStyle.of)


def _restyle(tag: Tag, attributes: dict[str, str | None], new: _Additions) -> Iterator[_Edit]:
    added = ""
    for name, before, after, separator in (
        ("style", new.before, new.after, "; "),
        ("class", "", new.classes, " "),
    ):
        if not (before or after):
            continue
        own = name in attributes and next((a for a in tag.attributes() if a.name == name), None)
        if own:
            parts = filter(None, (before, own.value.replace('"', "&quot;"), after))
            yield own.start, own.end, f'{name}="{separator.join(parts)}"'
        else:
            added += f' {name}="{before or after}"'
    if tag.name in ("td", "th"):
        for name, value in new.styling.cell_attributes:
            if name not in attributes:
                added += f' {name}="{value}"'
    yield tag.name_end, tag.name_end, added


def _style(declarations: Iterable[Declaration]) -> str:
    return "; ".join(f"{each.name}:{_attribute_text(each.value)}" for each in declarations)


def _attribute_text(css: str) -> str:
    quote = "&quot;" if "'" in css or "\\" in css else "'"
    return css.replace("&", "&amp;").replace('"', quote)


def _class_of(claim: Claim) -> str:
    return "pr-{}-{}".format(*claim.order)


def _lifted_sheet(claims: list[Claim]) -> str:
    rules = []
    for _, claim in sorted({claim.order: claim for claim in claims}.items()):
        declaration = f"{claim.declaration.name}:{claim.declaration.value} !important"
        rule = f"{claim.rule.selector.text}.{_class_of(claim)} {{ {declaration} }}"
        for condition in reversed(claim.rule.conditions):
            rule = f"{condition} {{ {rule} }}"
        rules.append(rule.replace("</", r"<\/"))
    return "<style>\n{}\n</style>".format("\n".join(rules))

"""What can be known of a selector before the mail is opened.

`td.wide` matches or it does not. `a:hover` matches sometimes, and only elements that `a` matches:
`a` is its probe. Of a selector that is not understood, nothing is assumed but its probe.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import cssselect
from selectolax.lexbor import LexborHTMLParser, SelectolaxError
from tinycss2 import serialize
from tinycss2.nth import parse_nth

Specificity = tuple[int, int, int]
HIGHEST: Specificity = (2**30, 0, 0)

_STRUCTURAL = {
    *("root", "first-child", "last-child", "only-child"),
    *("first-of-type", "last-of-type", "only-of-type"),
}
_COUNTING = {"nth-child", "nth-last-child", "nth-of-type", "nth-last-of-type"}
# Whether an element is :empty can depend on a recipient's value.
_STATES = {
    *("link", "any-link", "visited", "hover", "active", "focus", "focus-within", "focus-visible"),
    *("checked", "enabled", "disabled", "target", "empty"),
}
_OLD_PSEUDO_ELEMENTS = {"before", "after", "first-line", "first-letter"}
_PSEUDO_ELEMENTS = {*_OLD_PSEUDO_ELEMENTS, "marker", "placeholder", "selection"}
# These hold recipients' values, or are written by inlining itself.
_CHANGING_ATTRIBUTES = {"href", "src", "alt", "title", "style", "align", "valign", "bgcolor"}
# Outlook.com puts these on a mail's elements in dark mode.
_DARK_MODE_HOOK = "[data-ogs"


class Certainty(IntEnum):
    UNKNOWN = 0
    """A mail program may even take it for an error."""
    SOMETIMES = 1
    ALWAYS = 2


class Step(NamedTuple):
    combinator: str
    """What leads here from the step before: ">", "+", "~", or "" for any descendant."""
    compound: str


Probe = tuple[Step, ...]


@dataclass(frozen=True)
class Selector:
    text: str
    probe: Probe
    """Matches every element that the selector ever may. Empty if it styles no element."""
    specificity: Specificity
    certainty: Certainty


ANYTHING = Selector("*", (Step("", "*"),), HIGHEST, Certainty.UNKNOWN)


def read_selectors(prelude: list[Any]) -> list[Selector]:
    groups: list[list[Any]] = [[]]
    for token in prelude:
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return [_read(tokens) for tokens in groups]


def _read(tokens: list[Any]) -> Selector:
    text = serialize(tokens).strip()
    steps: list[Step] = []
    combinator: str | None = ""  # None inside a compound.
    certainty = Certainty.ALWAYS
    remaining = iter(tokens)
    for token in remaining:
        if token.type == "whitespace" or token in (">", "+", "~"):
            combinator = token.serialize().strip() or combinator or ""
            continue
        written, sure = token.serialize(), Certainty.ALWAYS
        if token == ":":
            name = next(remaining, token)
            if name == ":" or _name(name) in _OLD_PSEUDO_ELEMENTS:
                name = next(remaining, token) if name == ":" else name
                known = _name(name) in _PSEUDO_ELEMENTS and not serialize(remaining).strip()
                return Selector(text, (), HIGHEST, certainty if known else Certainty.UNKNOWN)
            written, sure = f":{name.serialize()}", _certainty_of_pseudo_class(name)
        elif token.type == "[] block":
            name = next((each for each in token.content if each.type != "whitespace"), token)
            if _name(name) in _CHANGING_ATTRIBUTES or written.startswith(_DARK_MODE_HOOK):
                sure = Certainty.SOMETIMES
        elif token.type == "ident" and combinator is not None:
            written = written.lower()
        elif token in ("&", "|") or (token.type == "hash" and not token.is_identifier):
            sure = Certainty.UNKNOWN
        certainty = min(certainty, sure)
        kept = written if sure is Certainty.ALWAYS else ""
        if combinator is None:
            steps[-1] = Step(steps[-1].combinator, steps[-1].compound + kept)
        else:
            steps.append(Step(combinator, kept or "*"))
        combinator = None
    if not all(_is_valid(step.compound) for step in steps):
        return Selector(text, (), HIGHEST, Certainty.UNKNOWN)
    probe = tuple(steps[-1:] if _DARK_MODE_HOOK in text else steps)
    if certainty is not Certainty.UNKNOWN and (specificity := _specificity(text)):
        return Selector(text, probe, specificity, certainty)
    return Selector(text, probe, HIGHEST, Certainty.UNKNOWN)


def _name(token: Any) -> str:
    return str(token.lower_value) if token.type == "ident" else ""


def _certainty_of_pseudo_class(token: Any) -> Certainty:
    if token.type != "function":
        if _name(token) in _STRUCTURAL:
            return Certainty.ALWAYS
        return Certainty.SOMETIMES if _name(token) in _STATES else Certainty.UNKNOWN
    if token.lower_name in _COUNTING and _is_formula(token.arguments):
        return Certainty.ALWAYS
    if token.lower_name in ("not", "is", "where") and all(
        len(each.probe) == 1 and each.certainty is Certainty.ALWAYS
        for each in read_selectors(token.arguments)
    ):
        return Certainty.ALWAYS
    return Certainty.UNKNOWN


def _is_formula(tokens: list[Any]) -> bool:
    try:
        return parse_nth(tokens) is not None
    except (StopIteration, AttributeError):  # tinycss2 trips over a formula that breaks off.
        return False


def _is_valid(compound: str) -> bool:
    try:
        LexborHTMLParser("").css(compound)
    except SelectolaxError:
        return False
    return True


def _specificity(text: str) -> Specificity | None:
    try:
        return cssselect.parse(text)[0].specificity()
    except cssselect.SelectorError:
        return None

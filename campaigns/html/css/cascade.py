"""Decides what to write into one element, so that the same declarations win as before.

The sheets stay in the mail, so a declaration that is left out changes nothing while they are read.
One that is written in outranks all of the sheets but `!important`, and so would defeat an `@media`
or `:hover` rule that beat it in the source. Such a rule is lifted: repeated as `!important`, for
this element alone. Where that would upset another contest, the declaration is left out instead.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from campaigns.html.css.properties import compete
from campaigns.html.css.selectors import Certainty, Specificity
from campaigns.html.css.sheets import Declaration, Rule, read_style

# The work grows with the square of this. An element with more is left to the sheets.
_MAX_DECLARATIONS = 300
_AMOUNT = re.compile(r"#(?:[0-9a-f]{3}){1,2}\b|\b\d+(?:\.\d+)?(?=px|pt|r?em|%)", re.IGNORECASE)
_SHORT_COLOUR = re.compile(r"^#(\w)(\w)(\w)$")
# Outlook honours these on a table cell more reliably than the CSS that they repeat.
_CELL_ATTRIBUTES = [
    ("align", "text-align", re.compile(r"left|center|right|justify")),
    ("valign", "vertical-align", re.compile(r"top|middle|bottom|baseline")),
    ("bgcolor", "background-color", re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}")),
]


@dataclass(frozen=True, eq=False)
class Claim:
    """A declaration that applies to the element, or sometimes does."""

    rule: Rule
    declaration: Declaration
    order: tuple[int, int]

    @property
    def certainty(self) -> Certainty:
        return self.rule.certainty if self.declaration.portable else Certainty.UNKNOWN

    @property
    def specificity(self) -> Specificity:
        return self.rule.selector.specificity

    def rivals(self, others: Iterable["Claim"]) -> list["Claim"]:
        reach = self.declaration.reach
        return [other for other in others if compete(reach, other.declaration.reach)]


class OwnStyle(NamedTuple):
    """All that matters of the `style` attribute that the author wrote."""

    reaches: frozenset[str]
    closed: bool
    """Whether more can follow it, which an open quote or bracket would swallow."""

    @classmethod
    def of(cls, style: str) -> "OwnStyle":
        names = [each.name for each in read_style(f"{style};end:0")]
        reaches = frozenset(each.reach for each in read_style(style))
        return cls(reaches, closed=names[-1:] == ["end"])

    def competes_with(self, declaration: Declaration) -> bool:
        return any(compete(declaration.reach, reach) for reach in self.reaches)


@dataclass(frozen=True)
class Styling:
    before: tuple[Declaration, ...] = ()
    after: tuple[Declaration, ...] = ()
    """These follow the author's own style, which they beat in the source."""
    lifted: tuple[Claim, ...] = ()
    cell_attributes: tuple[tuple[str, str], ...] = ()


def settle(rules: dict[int, Rule], own: OwnStyle, *, may_lift: bool) -> Styling:
    """`rules` are those that may match the element, by their place in the source."""
    claims = [
        Claim(rule, declaration, (place, at))
        for place, rule in rules.items()
        for at, declaration in enumerate(rule.declarations)
    ]
    if len(claims) > _MAX_DECLARATIONS:
        return Styling()
    claims.sort(key=lambda claim: (claim.specificity, claim.order))
    important = [claim for claim in claims if claim.declaration.important]
    normal = [claim for claim in claims if not claim.declaration.important]

    grounded: list[Claim] = []  # They cannot be lifted.
    left_out: list[Claim] = []  # They count in the sheet alone, and nothing written may hide them.
    for claim in reversed(normal):
        if not may_lift or claim.rivals(grounded) or not _can_lift(claim, important, own):
            grounded.append(claim)
            if claim.certainty is not Certainty.ALWAYS or claim.rivals(left_out):
                left_out.append(claim)
    written: list[Claim] = []
    lifted: list[Claim] = []
    for claim in normal:
        always = claim.certainty is Certainty.ALWAYS
        if claim not in left_out:
            if claim.rivals(lifted) or (not always and claim.rivals(written)):
                lifted.append(claim)
            if always:
                written.append(claim)

    # In the sheet these stay !important. Inline, that would defeat every @media rule.
    strong = [claim.declaration for claim in important if claim.certainty is Certainty.ALWAYS]
    before, after = [claim.declaration for claim in written], []
    if own.closed and any(map(own.competes_with, strong)):
        after = strong
    else:
        before += strong
    return Styling(
        _without_repeats(before),
        _without_repeats(after),
        tuple(lifted),
        _cell_attributes([*before, *after], own),
    )


def _can_lift(claim: Claim, important: list[Claim], own: OwnStyle) -> bool:
    """The copy has one class more and stands first. It must lose wherever the original lost."""
    ids, classes, types = claim.specificity
    return (
        claim.certainty is not Certainty.UNKNOWN
        and not own.competes_with(claim.declaration)
        and all(
            rival.certainty is not Certainty.UNKNOWN
            and rival.specificity >= (ids, classes + 1, types)
            for rival in claim.rivals(important)
        )
    )


def _without_repeats(declarations: list[Declaration]) -> tuple[Declaration, ...]:
    """Only a value of the same form replaces another. Otherwise the first is its fallback."""
    last: dict[tuple[str, str], Declaration] = {}
    for declaration in declarations:
        form = _AMOUNT.sub(lambda found: "#" if "#" in found[0] else "1", declaration.value)
        last.pop((declaration.name, form), None)
        last[declaration.name, form] = declaration
    return tuple(last.values())


def _cell_attributes(written: list[Declaration], own: OwnStyle) -> tuple[tuple[str, str], ...]:
    attributes = []
    for attribute, name, allowed in _CELL_ATTRIBUTES:
        setters = [each for each in written if compete(each.reach, f"{name}-")]
        if setters and allowed.fullmatch(setters[-1].value) and not own.competes_with(setters[-1]):
            attributes.append((attribute, _SHORT_COLOUR.sub(r"#\1\1\2\2\3\3", setters[-1].value)))
    return tuple(attributes)

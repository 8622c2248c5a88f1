"""Reads style sheets into rules, by the CSS Syntax standard, errors included.

Values are never interpreted, so `rgb(0 0 0 / 50%)`, `var()` and `mso-` properties pass unchanged.
Nothing that a sheet refers to is opened.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import tinycss2

from campaigns.html.css.properties import reach_of
from campaigns.html.css.selectors import ANYTHING, Certainty, Selector, read_selectors

_CONDITIONS = {"media", "supports", "container"}
# tinycss2 turns the first into text that cannot be encoded, and fails on the second.
_SURROGATE = re.compile(r"\\(?:00d[89a-f][0-9a-f]{2}|0?d[89a-f][0-9a-f]{2}(?![0-9a-f]))", re.I)
_ENDLESS_NUMBER = re.compile(r"(?<!\d)(\d{1000})\d+")


class Sheet(NamedTuple):
    text: str
    media: str
    certainty: Certainty
    """Whether every mail program that reads <style> reads this one."""


@dataclass(frozen=True)
class Declaration:
    name: str
    value: str
    important: bool
    reach: str
    portable: bool
    """Whether it means the same when it is written somewhere else."""


@dataclass(frozen=True)
class Rule:
    selector: Selector
    conditions: tuple[str, ...]
    """The at-rules around it, outermost first."""
    certainty: Certainty
    declarations: tuple[Declaration, ...]


def read_rules(sheets: Iterable[Sheet]) -> Iterator[Rule]:
    """One rule for each selector, in the order of the source."""
    for sheet in sheets:
        nodes = tinycss2.parse_stylesheet(_tokens(sheet.text))
        if sheet.media in ("", "all", "screen"):
            yield from _rules(nodes, (), sheet.certainty)
        else:
            certainty = min(sheet.certainty, Certainty.SOMETIMES)
            yield from _rules(nodes, (f"@media {sheet.media}",), certainty)


def read_style(style: str) -> tuple[Declaration, ...]:
    """The declarations in a `style` attribute."""
    return _declarations(tinycss2.parse_blocks_contents(_tokens(style)))


def _tokens(css: str) -> Any:
    css = _ENDLESS_NUMBER.sub(r"\1", _SURROGATE.sub(r"\\00fffd", css))
    return tinycss2.parse_component_value_list(css, skip_comments=True)


def _rules(nodes: list[Any], conditions: tuple[str, ...], certainty: Certainty) -> Iterator[Rule]:
    for node in nodes:
        if node.type == "qualified-rule":
            selectors = read_selectors(node.prelude)
            content = tinycss2.parse_blocks_contents(node.content)
            declarations = _declarations(content)
            # One selector that a browser does not know voids the whole list.
            voidable = any(each.certainty is Certainty.UNKNOWN for each in selectors)
            for selector in selectors:
                sure = Certainty.UNKNOWN if voidable else min(certainty, selector.certainty)
                yield Rule(selector, conditions, sure, declarations)
            yield from _nested(content)
        elif node.type == "at-rule" and node.content:
            if node.lower_at_keyword in _CONDITIONS:
                # Even `@media screen` is a condition: it is how authors hide rules from Outlook.
                condition = f"@{node.lower_at_keyword} {tinycss2.serialize(node.prelude).strip()}"
                inner = tinycss2.parse_rule_list(node.content)
                yield from _rules(
                    inner, (*conditions, condition), min(certainty, Certainty.SOMETIMES)
                )
            elif node.lower_at_keyword == "scope":
                yield from _nested([node])
            # What stands in a @layer never outranks a rule that is inlined, and so needs no care.


def _nested(nodes: list[Any]) -> Iterator[Rule]:
    """Nested and scoped rules are not worked out: they are taken to win anywhere."""
    for node in nodes:
        if node.type in ("qualified-rule", "at-rule") and node.content:
            content = tinycss2.parse_blocks_contents(node.content)
            yield Rule(ANYTHING, (), Certainty.UNKNOWN, _declarations(content))
            yield from _nested(content)


def _declarations(nodes: list[Any]) -> tuple[Declaration, ...]:
    return tuple(_declaration(node) for node in nodes if node.type == "declaration")


def _declaration(node: Any) -> Declaration:
    name = node.name if node.name.startswith("--") else node.lower_name
    for token in node.value:
        if token.type == "whitespace":
            token.value = " "
    value = tinycss2.serialize(node.value).strip()
    portable = (
        name.replace("-", "_").isidentifier()
        and not _has_errors(node.value)
        and not value.endswith("\\")
        and "revert-" not in value.lower()
    )
    return Declaration(name, value, node.important, reach_of(name), portable)


def _has_errors(tokens: list[Any]) -> bool:
    return any(
        token.type in ("error", "{} block")
        or _has_errors(getattr(token, "arguments", None) or getattr(token, "content", []))
        for token in tokens
    )

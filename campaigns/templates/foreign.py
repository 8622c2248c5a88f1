"""Finds other tools' placeholders in a source, so that none goes out as it stands.

Text is searched for the markers of tools that do not use braces, and tags for the dialects that
do. Every pattern is bounded in length, which keeps the search linear.
"""

import re
from collections.abc import Iterator

from campaigns.templates.dialects import TAG_RULES, TEXT_RULES

_OPENER = re.compile(r"\{[{%#]")
_CLOSERS = {"{{": "}}", "{%": "%}", "{#": "#}"}
_RAW = re.compile(r"\{%[-+]?\s*+raw\s*+[-+]?%\}")
_END_RAW = re.compile(r"\{%[-+]?\s*+endraw\s*+[-+]?%\}")
_LINK_DEFINITION = re.compile(r"^ {0,3}(\[\w{1,20}\]):", re.MULTILINE)
_MAX_TAG_LENGTH = 500


def foreign_placeholders(source: str) -> list[tuple[int, str]]:
    """The line of each, and a message that says what to write instead."""
    found = []
    line, counted = 1, 0
    for offset, tool, placeholder, advice in sorted(_find(source)):
        line += source.count("\n", counted, offset)
        counted = offset
        found.append((line, f"{' '.join(placeholder.split())} is {tool} syntax. {advice}"))
    return found


def _find(source: str) -> Iterator[tuple[int, str, str, str]]:
    text = list(source)
    for start, end in _tags(source):
        text[start:end] = "\0" * (end - start)
        tag = " ".join(source[start:end].split())
        if len(tag) <= _MAX_TAG_LENGTH:
            for rule in TAG_RULES:
                if match := rule.pattern.fullmatch(tag):
                    yield start, rule.tool, tag, rule.advise(match)
                    break
    rest = "".join(text)
    markdown_links = {label.lower() for label in _LINK_DEFINITION.findall(rest)}
    taken: set[int] = set()
    for rule in TEXT_RULES:
        for match in rule.pattern.finditer(rest):
            span = range(*match.span())
            if taken.isdisjoint(span) and match[0].lower() not in markdown_links:
                taken.update(span)
                placeholder = source[match.start() : match.end()]
                yield match.start(), rule.tool, placeholder, rule.advise(match)


def _tags(source: str) -> Iterator[tuple[int, int]]:
    """Where each tag, comment and raw block starts and ends."""
    end = 0
    while opener := _OPENER.search(source, end):
        start = opener.start()
        if _RAW.match(source, start):
            closer = _END_RAW.search(source, start)
            end = closer.end() if closer else 0
        else:
            closing = source.find(_CLOSERS[opener[0]], start + 2)
            end = closing + 2 if closing >= 0 else 0
        if not end:
            return  # Jinja will say what was left open.
        end += source.startswith("{{{", start) and source.startswith("}", end)
        yield start, end

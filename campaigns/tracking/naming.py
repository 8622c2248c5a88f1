"""Puts marks around each `{{ expression }}` in a template's links, before it is compiled.

A shape no longer says which expression a value came from, and holds an empty value as the author's
text. The marks keep both facts, so that a link is the same link for every recipient.
"""

import re
from dataclasses import replace

from campaigns.compiling import Templates, compile_stored
from campaigns.content import Content
from campaigns.definition import Wording
from campaigns.links import LINK_PATHS
from campaigns.templates.assembly import CONTENT_TAG
from campaigns.templates.marks import named

_STRING = r""" "(?:[^"\\]|\\.)*+" | '(?:[^'\\]|\\.)*+' """
# An unpaired quote is no part of a valid tag, and must not make the search run on.
_EXPRESSION = rf"""\{{\{{ (?:{_STRING}|(?!\}}\}}|\{{\{{)[^"'])*+ \}}\}}"""
_STATEMENT = rf"""\{{% (?:{_STRING}|(?!%\}}|\{{%)[^"'])*+ %\}}"""
_JINJA = f"{_EXPRESSION}|{_STATEMENT}"
_FLAGS = re.VERBOSE | re.DOTALL | re.IGNORECASE
_TAG = re.compile(f"(?P<expression>{_EXPRESSION})|{_STATEMENT}", _FLAGS)
_LINK = re.compile(
    rf"""{_JINJA} | (?P<link>
        \bhref \s*+=\s*+ (?: "(?:{_JINJA}|[^"])*+ | '(?:{_JINJA}|[^'])*+ | (?:{_JINJA}|[^\s>])*+ )
      | (?: \]\( \s*+ | \]: [ ]*+ ) (?: <(?:{_JINJA}|[^<>\n])*+ | (?:{_JINJA}|[^\s<>\[])*+ )
      | https?:// (?:{_JINJA}|[^\s<>"])*+
    )""",
    _FLAGS,
)
_OUR_LINKS = re.compile(rf"\b(?:{'|'.join(LINK_PATHS)})\b")
_CAPTURING = re.compile(r"\{%[-+]?\s*(end)?(?:macro\b|call\b|filter\b|set\b[^=]*$)")


def with_named_values(content: Content[Wording], templates: Templates) -> Templates:
    def compiled(html: bool) -> Templates:
        own, shared = (
            {name: (_in_links if html else _in_text)(text) for name, text in files.items()}
            for files in (content.templates, content.shared)
        )
        marked = replace(content, templates=own, shared=shared)
        return templates if marked == content else compile_stored(marked)

    return replace(
        templates, html=compiled(True).html, text=templates.text and compiled(False).text
    )


def _in_links(source: str) -> str:
    return _LINK.sub(lambda found: _in_text(found[0]) if found["link"] else found[0], source)


def _in_text(source: str) -> str:
    """In plain text any value may be a link. Output that filters could read is left unmarked."""
    pieces: list[str] = []
    depth = offset = 0
    for tag in _TAG.finditer(source):
        if block := _CAPTURING.match(tag[0]):
            depth += -1 if block[1] else 1
        if tag["expression"] and depth <= 0:
            if _OUR_LINKS.search(tag[0]) or CONTENT_TAG.match(tag[0]):
                continue
            before, after = source[offset : tag.start()], source[tag.end() :]
            # The marks would keep {{- and -}} from the space that they remove.
            start = offset + len(before.rstrip()) if tag[0][2] == "-" else tag.start()
            end = len(source) - len(after.lstrip()) if tag[0][-3] == "-" else tag.end()
            name = tag[0][2:-2].strip("-").strip()
            pieces += [source[offset:start], named(name, source[max(start, offset) : end])]
            offset = end
    return "".join(pieces) + source[offset:]

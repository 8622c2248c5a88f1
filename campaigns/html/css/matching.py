"""Finds the selectors that match each element, and remembers what it can for the next shape.

What a plain selector matches depends only on an element's lineage: its own names and those of its
ancestors. A campaign's shapes have few lineages between them, and the inlining library is asked
once about each. The other selectors, which premailer skips or gets wrong, are searched for
in every shape.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from campaigns.html.css import engines
from campaigns.html.css.searching import Search
from campaigns.html.css.selectors import Probe

_MAX_LINEAGES = 5000
# Real mails nest about 50 deep. Unclosed tags can nest thousands deep, where matching crawls.
_MAX_DEPTH = 150
_MAX_PLAIN_STEPS = 6
_CLASS = re.compile(r"\S+", re.ASCII)


class TooDeepError(Exception):
    pass


class Match(NamedTuple):
    attributes: dict[str, str | None]
    probes: frozenset[Probe]


@dataclass(eq=False, slots=True)
class _Lineage:
    parent: "_Lineage | None" = None
    depth: int = 0
    names: frozenset[str] = frozenset()
    probes: frozenset[Probe] | None = None
    children: dict[tuple[str | None, ...], "_Lineage"] = field(default_factory=dict)


class Matcher:
    def __init__(self, engine: str, probes: Iterable[Probe]) -> None:
        self._engine = engine
        self._plain: dict[str, Probe] = {}
        self._others: list[Probe] = []
        for probe in probes:
            selector = " ".join(part for step in probe for part in step if part)
            if len(probe) <= _MAX_PLAIN_STEPS and engines.PLAIN_SELECTOR.fullmatch(selector):
                self._plain[selector] = probe
            else:
                self._others.append(probe)
        self._needs = {each: set(engines.SIMPLE_SELECTOR.findall(each)) for each in self._plain}
        self._names = frozenset(name for names in self._needs.values() for name in names)
        self._origin = _Lineage()
        self._lineages = 0

    def matches(self, document: LexborHTMLParser) -> list[Match]:
        """One for each element."""
        if self._lineages > _MAX_LINEAGES:
            self._origin, self._lineages = _Lineage(), 0
        origin = self._origin
        lineages: dict[int, _Lineage] = {}
        attributes = {}
        for node in document.css("*"):
            parent = lineages.get(node.parent.mem_id, origin) if node.parent else origin
            written = attributes[node.mem_id] = node.attributes
            key = (node.tag, written.get("class"), written.get("id"))
            lineages[node.mem_id] = parent.children.get(key) or self._add(parent, key)
        if any(lineage.probes is None for lineage in lineages.values()):
            self._learn(list(dict.fromkeys(lineages.values())))
        found = {node: lineage.probes or frozenset() for node, lineage in lineages.items()}
        search = Search(document)
        searched = defaultdict(list)
        for probe in self._others:
            for node_id in search.find(probe):
                searched[node_id].append(probe)
        for node_id, probes in searched.items():
            found[node_id] = found[node_id].union(probes)
        return list(map(Match, attributes.values(), found.values()))

    def _add(self, parent: _Lineage, key: tuple[str | None, ...]) -> _Lineage:
        if parent.depth == _MAX_DEPTH:
            raise TooDeepError
        tag, classes, identifier = (each or "" for each in key)
        names = {f"#{identifier}", *(f".{name}" for name in _CLASS.findall(classes))}
        if "." not in tag and "#" not in tag:
            names.add(tag.lower())
        self._lineages += 1
        lineage = parent.children[key] = _Lineage(parent, parent.depth + 1, self._names & names)
        return lineage

    def _learn(self, lineages: list[_Lineage]) -> None:
        """Asks about those that are new. Parents come before their children."""
        needed: set[_Lineage | None] = set()
        for lineage in reversed(lineages):
            if lineage.probes is None or lineage in needed:
                needed |= {lineage, lineage.parent}
        asked = [lineage for lineage in lineages if lineage in needed]
        places: dict[_Lineage | None, int] = {lineage: at for at, lineage in enumerate(asked)}
        present = {name for lineage in asked for name in lineage.names}
        answers = engines.match(
            self._engine,
            [selector for selector, names in self._needs.items() if names <= present],
            [engines.Element(places.get(lineage.parent), lineage.names) for lineage in asked],
        )
        for lineage, selectors in zip(asked, answers, strict=True):
            lineage.probes = frozenset(self._plain[selector] for selector in selectors)

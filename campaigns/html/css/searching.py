"""Finds the elements that any selector matches, in one pass over the document for each step.

The HTML parser matches compounds such as `p.wide:first-child`. Combinators are followed here: the
parser backtracks over them, which can take hours, and misses matches such as `:is(a) :is(b)`.
"""

from functools import cached_property

from selectolax.lexbor import LexborHTMLParser

from campaigns.html.css.selectors import Probe


class Search:
    """Elements are known by their `mem_id`."""

    def __init__(self, document: LexborHTMLParser) -> None:
        self._document = document
        self._compounds: dict[str, set[int]] = {}
        # The parser would count the doctype as a sibling of <html>.
        while document.root and (before := document.root.prev):
            before.decompose()

    def find(self, probe: Probe) -> set[int]:
        found = self._matching(probe[0].compound)
        for combinator, compound in probe[1:]:
            if not found:
                break
            links = self._previous_siblings if combinator in ("+", "~") else self._parents
            onward = combinator in ("", "~")
            reached: set[int] = set()
            for node, link in links.items():
                if link in found or (onward and link in reached):
                    reached.add(node)
            found = reached & self._matching(compound)
        return found

    def _matching(self, compound: str) -> set[int]:
        if compound not in self._compounds:
            self._compounds[compound] = {node.mem_id for node in self._document.css(compound)}
        return self._compounds[compound]

    @cached_property
    def _parents(self) -> dict[int, int]:
        """In the order of the document."""
        nodes = self._document.css("*")
        return {node.mem_id: parent.mem_id for node in nodes if (parent := node.parent)}

    @cached_property
    def _previous_siblings(self) -> dict[int, int | None]:
        previous = {}
        last_child: dict[int, int] = {}
        for node, parent in self._parents.items():
            previous[node] = last_child.get(parent)
            last_child[parent] = node
        return previous

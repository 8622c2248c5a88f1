"""Bounds a template's size, and rewrites its syntax tree so that it counts its own work.

Code outside loops, macros and blocks runs once, so it is left as it is. So is a comparison with a
constant. A template of values and conditions therefore runs no code of this module.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from jinja2 import TemplateSyntaxError, nodes, pass_eval_context
from jinja2.visitor import NodeTransformer

from campaigns.templates import limits
from campaigns.templates.costs import MUTATORS
from campaigns.templates.limits import Run

_REPEATABLE = (nodes.For, nodes.Macro, nodes.CallBlock, nodes.Block)
_BODIES = ("body", "else_")
_SHORT_CONSTANT_CHARACTERS = 200


@pass_eval_context
def _step(run: Run, steps: int, written: int) -> bool:
    return run.step(steps, written)


@pass_eval_context
def _read(run: Run, value: Any) -> Any:
    run.read(value)
    return value


@pass_eval_context
def _search(run: Run, value: Any) -> Any:
    return value if type(value) is dict else _read(run, value)


# The space keeps a template from naming them.
METERS = {"meter step": _step, "meter read": _read, "meter search": _search}


def check_tokens(tokens: Iterable[tuple[int, str, str]]) -> None:
    """Refuses a source that would take long to parse."""
    pieces = 0
    for line, kind, text in tokens:
        pieces += kind != "whitespace" and not kind.endswith("_end")
        if pieces > limits.MAX_SYNTAX_PIECES:
            raise TemplateSyntaxError(limits.TOO_MUCH_SYNTAX, line)
        if kind == "integer" and len(text) > limits.MAX_DIGITS:
            raise TemplateSyntaxError(limits.TOO_MANY_DIGITS, line)


def check_tree(tree: nodes.Template) -> int:
    """Refuses a tree that would take long to compile. Returns how much text it holds."""
    characters = 0
    for count, node in enumerate(tree.find_all(nodes.Node)):
        if count > limits.MAX_SYNTAX_PIECES:
            raise TemplateSyntaxError(limits.TOO_MUCH_SYNTAX, node.lineno or 1)
        characters += _characters(node)
        if characters > limits.MAX_OUTPUT_CHARACTERS:
            raise TemplateSyntaxError(limits.TOO_MUCH_OUTPUT, node.lineno)
    return characters


def may_mutate(tree: nodes.Template) -> bool:
    # `{% set x.y %}…{% endset %}` assigns to any dict: Jinja does not check for a namespace there.
    return any(node.attr in MUTATORS for node in tree.find_all(nodes.Getattr)) or any(
        isinstance(node.target, nodes.NSRef) or any(node.target.find_all(nodes.NSRef))
        for node in tree.find_all(nodes.AssignBlock)
    )


class Meter(NodeTransformer):
    def __init__(self) -> None:
        self._repeating = False
        self.characters_counted = 0
        """How much of the author's text the rewritten tree counts by itself, as it is written."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        outside = self._repeating
        self._repeating = outside or isinstance(node, _REPEATABLE)
        super().generic_visit(node)
        if self._repeating and isinstance(node, nodes.Stmt):
            self._count_bodies(node)
        self._repeating = outside
        for spread in ("dyn_args", "dyn_kwargs"):
            if getattr(node, spread, None):
                setattr(node, spread, _through("meter read", getattr(node, spread)))
        return node

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        first = node.ops[0]
        if len(node.ops) == 1 and (
            _is_short(first.expr) or (_is_short(node.expr) and first.op not in ("in", "notin"))
        ):
            return node
        node.expr = _through("meter read", node.expr)
        for operand in node.ops:
            is_search = operand.op in ("in", "notin") and operand is node.ops[-1]
            operand.expr = _through("meter search" if is_search else "meter read", operand.expr)
        return node

    def visit_Getitem(self, node: nodes.Getitem) -> nodes.Node:
        self.generic_visit(node)
        if isinstance(node.arg, nodes.Slice):
            return _through("meter read", node)
        node.arg = _through("meter read", node.arg)
        return node

    def visit_Pair(self, node: nodes.Pair) -> nodes.Node:
        self.generic_visit(node)
        node.key = _through("meter read", node.key)
        return node

    def _count_bodies(self, node: nodes.Stmt) -> None:
        for field in _BODIES:
            body = getattr(node, field, None)
            is_repeated = field == "body" and isinstance(node, _REPEATABLE)
            if not (body or is_repeated):
                continue
            own = list(_outside_bodies(body or []))
            steps = len(own)
            if is_repeated:
                # On entry, Jinja sets up the arguments, and the variables of every branch.
                steps += 2 + sum(1 for _ in _outside_bodies([node]))
                steps += sum(1 for _ in node.find_all(nodes.Name)) // 10
            characters = sum(map(_characters, own))
            self.characters_counted += characters
            counting = nodes.ExprStmt(_stepping(steps, characters)).set_lineno(node.lineno)
            setattr(node, field, [counting, *(body or [])])
        if isinstance(node, nodes.For) and node.test:
            steps = 2 + sum(1 for _ in _outside_bodies([node]))
            node.test = nodes.And(_stepping(steps, 0), node.test).set_lineno(node.lineno)


def _outside_bodies(parents: Iterable[nodes.Node]) -> Iterator[nodes.Node]:
    for node in parents:
        yield node
        yield from _outside_bodies(node.iter_child_nodes(exclude=_BODIES))


def _characters(node: nodes.Node) -> int:
    return len(node.data) if isinstance(node, nodes.TemplateData) else 0


def _is_short(node: nodes.Node) -> bool:
    if isinstance(node, nodes.List | nodes.Tuple):
        return all(map(_is_short, node.items))
    return isinstance(node, nodes.Const) and len(str(node.value)) <= _SHORT_CONSTANT_CHARACTERS


def _stepping(steps: int, characters: int) -> nodes.Expr:
    return nodes.Filter(nodes.Const(steps), "meter step", [nodes.Const(characters)], [], None, None)


def _through(meter: str, node: nodes.Expr) -> nodes.Expr:
    if _is_short(node):
        return node
    return nodes.Filter(node, meter, [], [], None, None, lineno=node.lineno)

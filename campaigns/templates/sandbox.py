"""The Jinja environment: a sandbox in which no filter or operator turns a value into markup."""

from collections.abc import Iterable
from typing import Any

from jinja2 import ChainableUndefined, TemplateRuntimeError, nodes, pass_eval_context
from jinja2.filters import do_replace, do_trim, make_attrgetter
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer
from markupsafe import Markup

from campaigns.templates import values
from campaigns.templates.values import Captured, as_text, capture, concatenate

SAFE_REFUSED = "|safe works only on text written in the template, never on a recipient's value."


class Sandbox(SandboxedEnvironment):
    """One per template, since it knows which strings that template's author wrote."""

    def __init__(self, *, html: bool) -> None:
        mark = values.mark_html if html else values.mark_text

        # Asking for the context stops Jinja from folding `{{ "<" }}` into the author's own text.
        @pass_eval_context
        def finalize(_: object, value: object) -> str:
            return mark(value)

        super().__init__(
            finalize=finalize,
            undefined=ChainableUndefined,
            keep_trailing_newline=True,
            optimized=False,
        )
        self.authored: set[str] = set()
        self.filters.update(join=self._join, _concatenate=concatenate)
        if html:
            self.concat = capture  # type: ignore[method-assign]
            self.filters.update(safe=self._safe, replace=self._replace, trim=self._trim)
        else:
            self.filters.update(safe=as_text, escape=as_text, e=as_text)
        # These make markup of values, or text that differs from one attempt to the next.
        del self.filters["urlize"], self.filters["xmlattr"], self.globals["lipsum"]

    def prepare(self, tree: nodes.Template) -> nodes.Template:
        self.authored = {
            node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str)
        }
        return _ThroughFinalize().visit(tree).set_environment(self)  # type: ignore[no-any-return]

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A field named "items" or "values" is the field, not the method.
        if type(obj) is dict and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def _safe(self, value: object) -> Markup:
        if isinstance(value, Markup):
            return value
        text = as_text(value)
        if text and text not in self.authored:
            raise TemplateRuntimeError(SAFE_REFUSED)
        return capture([text])

    def _join(self, value: Iterable[object], d: object = "", attribute: str | None = None) -> str:
        items = value if attribute is None else map(make_attrgetter(self, attribute), value)
        return concatenate([piece for item in items for piece in (d, item)][1:])

    def _replace(self, s: object, old: str, new: object, count: int | None = None) -> str:
        if isinstance(new, Markup) and not isinstance(s, Markup):
            return self._join(as_text(s).split(old, -1 if count is None else count), new)
        if isinstance(s, Markup):
            return s.replace(old, as_text(new), -1 if count is None else count)
        return do_replace(nodes.EvalContext(self), as_text(s), old, as_text(new), count)

    def _trim(self, value: str, chars: str | None = None) -> str:
        if isinstance(value, Captured) and value.parts and chars is None:
            return values.trim(value)
        return do_trim(value, chars)


class _ThroughFinalize(NodeTransformer):
    """Rewrites the two constructs by which Jinja would output or join text behind our back."""

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        joined = nodes.Filter(nodes.List(node.nodes), "_concatenate", [], [], None, None)
        return joined.set_lineno(node.lineno)

    def visit_FilterBlock(self, node: nodes.FilterBlock) -> list[nodes.Node]:
        self.generic_visit(node)
        assign = nodes.AssignBlock(nodes.Name("_filtered", "store"), node.filter, node.body)
        output = nodes.Output([nodes.Name("_filtered", "load")])
        return [assign.set_lineno(node.lineno), output.set_lineno(node.lineno)]

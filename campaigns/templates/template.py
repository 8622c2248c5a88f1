"""Compiles one template and runs it for a recipient. Every error names the file and the line."""

import re
import traceback
from dataclasses import dataclass
from typing import Any

import jinja2
from jinja2 import nodes

from campaigns.templates.fields import fields_used, required_fields
from campaigns.templates.foreign import foreign_placeholders
from campaigns.templates.locales import DEFAULT_LOCALE
from campaigns.templates.sandbox import SAFE_REFUSED, Sandbox
from campaigns.templates.values import Value, flatten
from recipients.errors import InputError

Outline = tuple[str | int, ...]
"""The author's text as it was output, with the index of a value wherever one stands."""

_UNSUPPORTED = (nodes.Include, nodes.Extends, nodes.Import, nodes.FromImport)
_ADDRESS_LIKE = re.compile(r"[/@:.]")


class TemplateError(InputError):
    pass


@dataclass(frozen=True)
class FieldUse:
    name: str
    place: str


class Template:
    def __init__(self, name: str, source: str, *, html: bool, locale: str = DEFAULT_LOCALE) -> None:
        self.name = name
        self._source = source.replace("\r\n", "\n")
        for line, message in foreign_placeholders(source):
            raise self.error(line, message)
        sandbox = Sandbox(html=html, locale=locale)
        try:
            tree = sandbox.parse(source)
            self.fields = fields_used(tree)
            self._refuse_unsafe(tree, html)
            required = required_fields(tree, self.fields)
            code = sandbox.compile(sandbox.prepare(tree), filename=name)
        except jinja2.TemplateSyntaxError as error:
            raise self.error(error.lineno, str(error.message)) from None
        except (RecursionError, SyntaxError):
            raise TemplateError(f"{name}: the template is nested too deeply.") from None
        self.required = [FieldUse(field, self._place(line)) for field, line in required.items()]
        self.authored = sandbox.authored
        self._sandbox = sandbox
        self._template = sandbox.template_class.from_code(sandbox, code, sandbox.globals)
        # Only the functions that it calls, since each mail pays for copying them.
        named = {name.name for name in tree.find_all(nodes.Name)}
        called = {
            call.node.name for call in tree.find_all(nodes.Call) if hasattr(call.node, "name")
        }
        self._functions = {key: sandbox.globals[key] for key in called & set(sandbox.globals)}
        self.fields |= (named - called) & set(sandbox.globals)

    def run(self, fields: dict[str, Any]) -> tuple[Outline, list[str]]:
        """The outline of the output, and the values that go into it."""
        outline: list[str | int] = []
        values: list[str] = []
        seen: dict[str, int] = {}
        try:
            for chunk in self._chunks(fields):
                if type(chunk) is str:
                    outline.append(chunk)
                elif type(chunk) is Value:
                    outline.append(_index(values, seen, chunk))
                else:
                    for part in flatten([chunk]):
                        outline.append(_index(values, seen, part) if type(part) is Value else part)
        except Exception as error:  # An expression can raise anything: 1/0, "a"|round, …
            raise self._failure(error) from None
        return tuple(outline), values

    def render(self, fields: dict[str, Any]) -> str:
        """The output of a template that is not HTML."""
        try:
            return "".join(self._chunks(fields))
        except Exception as error:
            raise self._failure(error) from None

    def error(self, line: int, message: str) -> TemplateError:
        return TemplateError(f"{self._place(line)}: {message}")

    def line_of(self, outline: Outline, index: int) -> int:
        """The line on which a value was output, going by the author's text just before it."""
        before = [part for part in outline[: outline.index(index)] if isinstance(part, str)]
        offset = 0
        for text in before:
            found = self._source.find(text, offset)
            if found < 0:
                found = self._source.find(text)  # A loop or macro went back.
            offset = found + len(text) if found >= 0 else offset
        return self._source.count("\n", 0, offset) + 1

    def _chunks(self, fields: dict[str, Any]) -> Any:
        # What `Template.generate()` does, less its copying of every field and global: 3 µs a mail.
        template = self._template
        variables = {**fields, **self._functions} if self._functions else fields
        context = self._sandbox.start(variables, template.blocks)
        return template.root_render_func(context)

    def _failure(self, error: Exception) -> TemplateError:
        lines = [
            self._template.get_corresponding_lineno(line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_code.co_filename == self.name
        ]
        return self.error(lines[-1] if lines else 1, str(error) or type(error).__name__)

    def _place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def _refuse_unsafe(self, tree: nodes.Template, html: bool) -> None:
        for node in tree.find_all(_UNSUPPORTED):
            raise self.error(node.lineno, "a template cannot use other files.")
        for modifier in tree.find_all(nodes.EvalContextModifier):
            raise self.error(modifier.lineno, "escaping is automatic, and cannot be switched.")
        for applied in tree.find_all(nodes.Filter):
            operand: nodes.Node | None = applied.node
            while isinstance(operand, nodes.Filter | nodes.Getattr | nodes.Getitem):
                operand = operand.node
            is_field = isinstance(operand, nodes.Name) and operand.name in self.fields
            if html and applied.name == "safe" and is_field:
                raise self.error(applied.lineno, SAFE_REFUSED)


def _index(values: list[str], seen: dict[str, int], value: str) -> int:
    # The text alternative leaves out a link's address when its label says the same, so the outline
    # must show which addresses are equal. Doing so for all values would multiply the shapes.
    first = seen.setdefault(value, len(values))
    if first < len(values) and _ADDRESS_LIKE.search(value):
        return first
    values.append(value)
    return len(values) - 1

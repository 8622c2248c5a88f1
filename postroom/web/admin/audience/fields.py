"""A person's fields and tags as a form's controls, and back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from postroom.web.admin.view import View, version_of
from recipients.database import Database
from recipients.errors import InputError
from recipients.fields import FieldType, field_types
from recipients.tables import cell_text
from recipients.tags import split_tags
from recipients.text import with_newlines

_PREFIX = "field."
_USUAL_FIELDS = 8


@dataclass(frozen=True)
class Control:
    field: str
    type: FieldType
    text: str
    is_usual: bool
    """The others are folded away."""

    @property
    def name(self) -> str:
        return _PREFIX + self.field

    @property
    def version(self) -> str:
        return _version(self.text)


def field_controls(
    db: Database, values: Mapping[str, object], usual: Iterable[str]
) -> list[Control]:
    types = field_types(db)
    first = list(dict.fromkeys(usual))
    shown = {*first[:_USUAL_FIELDS], *values}
    return [
        Control(name, types.get(name, FieldType.TEXT), cell_text(values.get(name)), name in shown)
        for name in dict.fromkeys([*first, *types])
    ]


def changed_fields(view: View) -> dict[str, str]:
    """Only those that were typed in, so that a form which was open for long undoes nothing."""
    typed = {key: with_newlines(view.text(key)) for key in view.form if key.startswith(_PREFIX)}
    changed = {
        key.removeprefix(_PREFIX): text
        for key, text in typed.items()
        if _version(text) != (view.text(f"was.{key}") or _version(""))
    }
    name, value = view.text("new_field").strip(), view.text("new_value").strip()
    if bool(name) != bool(value):
        raise InputError("Give the new field both a name and a value.")
    return changed | {name: value} if name else changed


def tags_typed(view: View, name: str = "tags") -> list[str]:
    return list(split_tags(view.text(name)[:100_000]))


def _version(text: str) -> str:
    return version_of(with_newlines(text))  # A browser sends each line break as CRLF.

"""Stored templates for single mails. They are rendered by the same code as a campaign's."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from psycopg.types.json import Jsonb

from campaigns.composing import Templates, body_pieces
from campaigns.definition import Wording
from campaigns.mime.parts import Attachment
from campaigns.shapes import ShapeCache
from campaigns.singles.building import Addressing, Draft, draft_from_body
from campaigns.source import read_definition
from campaigns.templates.template import Template
from recipients.database import Database, execute, fetch_column, fetch_one
from recipients.errors import InputError, did_you_mean

DEFINITION_FILE = "template.toml"


def add_template(db: Database, folder: Path) -> str:
    """Stores it under the folder's name, in place of any before, and returns that name."""
    wording, sources = read_definition(folder, DEFINITION_FILE, Wording)
    _compile(wording, sources)
    name = folder.resolve().name
    execute(
        db,
        """
        INSERT INTO mail_template (name, definition, templates)
        VALUES (%(name)s, %(definition)s, %(templates)s)
        ON CONFLICT (name) DO UPDATE
        SET (definition, templates, updated_at) = (excluded.definition, excluded.templates, now())
        """,
        name=name,
        definition=Jsonb(wording.model_dump(mode="json", by_alias=True)),
        templates=Jsonb(sources),
    )
    return name


def template_names(db: Database) -> list[str]:
    return fetch_column(db, "SELECT name FROM mail_template ORDER BY name")


def delete_template(db: Database, name: str) -> None:
    if not execute(db, "DELETE FROM mail_template WHERE name = %(name)s", name=name):
        raise _unknown(db, name)


def parse_values(text: str, source: str) -> dict[str, Any]:
    """A JSON object. A null is a missing value, which no filter can turn into "None"."""

    def without_null(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_null(each) for key, each in value.items() if each is not None}
        return (
            [*map(without_null, value)]
            if isinstance(value, list)
            else ""
            if value is None
            else value
        )

    try:
        values = without_null(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not JSON: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f'{source} must hold a JSON object, such as {{"name": "Ada"}}.')
    return values


def draft_from_template(
    db: Database,
    name: str,
    values: dict[str, Any],
    addressing: Addressing,
    subject: str | None = None,
    attachments: Iterable[Attachment] = (),
) -> Draft:
    """A sender or a subject that is given replaces the template's."""
    stored = fetch_one(
        db,
        lambda definition, templates: (Wording.model_validate(definition), templates),
        "SELECT definition, templates FROM mail_template WHERE name = %(name)s",
        name=name,
    )
    if stored is None:
        raise _unknown(db, name)
    templates = _compile(*stored)
    fields = {"email": next((each.email for each in addressing.recipients), ""), **values}
    needed = [each for each in (templates[1:] if subject else templates) if each]
    # A password reset with an empty link is worse than none.
    if missing := [use for each in needed for use in each.required if use.name not in fields]:
        raise InputError(
            "\n".join(f'{use.place}: no value was given for "{use.name}".' for use in missing)
        )
    draft = draft_from_body(
        replace(addressing, sender=addressing.sender or stored[0].sender),
        subject or templates.subject.render(fields),
        body_pieces(templates, ShapeCache(), fields),
        attachments,
    )
    return replace(draft, relay=stored[0].relay)


def _compile(wording: Wording, sources: dict[str, str]) -> Templates:
    return Templates(
        Template(f"{DEFINITION_FILE}, subject", wording.subject, html=False),
        Template(wording.body, sources[wording.body], html=True),
        Template(wording.text, sources[wording.text], html=False) if wording.text else None,
    )


def _unknown(db: Database, name: str) -> InputError:
    hint = did_you_mean(name, template_names(db)) or " `postroom template add FOLDER` stores one."
    return InputError(f'There is no template "{name}".{hint}')

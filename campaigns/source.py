"""Reads a campaign's folder: `campaign.toml` and the templates that it names."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from campaigns.mime.headers import parse_mailbox
from recipients.errors import InputError
from recipients.textfiles import read_text
from recipients.validation import explain, with_input_errors

DEFINITION_FILE = "campaign.toml"
MAX_TEMPLATE_BYTES = 2 * 2**20


class Wording(BaseModel):
    """What a campaign and a template for single mails both have."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    subject: Annotated[str, Field(min_length=1, max_length=2000)]
    sender: Annotated[str, Field(alias="from")]
    body: str
    text: str | None = None
    relay: str | None = None

    _check_sender = field_validator("sender")(with_input_errors(parse_mailbox))

    @field_validator("body")
    @classmethod
    def _check_body(cls, name: str) -> str:
        if not name.lower().endswith((".html", ".htm")):
            raise ValueError("the body must be an .html file")
        return name


class Definition(Wording):
    """What `campaign.toml` says."""

    lists: Annotated[list[str], Field(min_length=1)]
    segment: Annotated[str, Field(min_length=1)] | None = None
    exclude_lists: list[str] = Field(default_factory=list)


SomeWording = TypeVar("SomeWording", bound=Wording)


@dataclass(frozen=True)
class Content:
    """Everything that a campaign says. One revision holds one of these."""

    definition: Definition
    templates: dict[str, str]
    """Each template's text, by file name."""


def read_folder(folder: Path) -> Content:
    return Content(*read_definition(folder, DEFINITION_FILE, Definition))


def read_definition(
    folder: Path, file_name: str, model: type[SomeWording]
) -> tuple[SomeWording, dict[str, str]]:
    """Also returns the text of each template that it names."""
    if not (folder / file_name).is_file():
        raise InputError(f"{folder} is not a folder with a {file_name}.")
    try:
        definition = model.model_validate(tomllib.loads(_read(folder, file_name)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file_name}: {error}") from None
    except ValidationError as error:
        raise InputError(f"{file_name}: {explain(error, model)}") from None
    names = filter(None, [definition.body, definition.text])
    return definition, {name: _read(folder, name) for name in names}


def _read(folder: Path, name: str) -> str:
    path = folder / name
    if "\0" in name or not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{name} is outside the folder. Copy it in.")
    return read_text(path.absolute(), MAX_TEMPLATE_BYTES)

"""Reads a campaign's folder: `campaign.toml` and the templates that it names."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from campaigns.definition import DEFINITION_FILE, Definition, Wording
from recipients.errors import InputError
from recipients.textfiles import read_text
from recipients.validation import explain

MAX_TEMPLATE_BYTES = 2 * 2**20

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

"""Turns pydantic's findings into sentences that name the key and never repeat its value."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import get_args

from pydantic import BaseModel, ValidationError

from recipients.errors import InputError, did_you_mean


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    sentences = []
    for finding in error.errors(include_input=False):
        key = ".".join(map(str, finding["loc"]))
        if finding["type"] == "extra_forbidden":
            hint = did_you_mean(str(finding["loc"][-1]), _keys(model))
            sentences.append(f'"{key}" is not a known key.{hint}')
        elif finding["type"] == "missing":
            sentences.append(f'"{key}" is missing.')
        else:
            words = as_sentence(finding["msg"])
            sentences.append(f'"{key}": {words}' if key else words)
    return " ".join(sentences)


def as_sentence(message: str) -> str:
    """Of one finding's `msg`."""
    return f"{message.removeprefix('Value error, ').rstrip('.')}."


@contextmanager
def validating() -> Iterator[None]:
    """For a pydantic validator, which must refuse with `ValueError` and not `InputError`."""
    try:
        yield
    except InputError as error:
        raise ValueError(str(error)) from None


def with_input_errors(check: Callable[[str], object]) -> Callable[[str], str]:
    """Makes a pydantic validator of a function that refuses text with `InputError`."""

    def validate(text: str) -> str:
        with validating():
            check(text)
        return text

    return validate


def _keys(kind: object) -> Iterator[str]:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield field.alias or name
            yield from _keys(field.annotation)
    for argument in get_args(kind):
        yield from _keys(argument)

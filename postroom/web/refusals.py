"""What each kind of error means in HTTP. Readers, programs and users are each told in their own way."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import psycopg
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from recipients.errors import (
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    TooOftenError,
    UnavailableError,
)
from recipients.validation import as_sentence

log = logging.getLogger(__name__)

EXPECTED = (
    HTTPException,
    RequestValidationError,
    InputError,
    UnavailableError,
    UnicodeEncodeError,
    ClientDisconnect,
    psycopg.OperationalError,
    psycopg.DataError,
)


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str
    cause: Exception
    headers: Mapping[str, str] = field(default_factory=dict)


def refusal_for(error: Exception) -> Refusal:
    match error:
        case HTTPException():
            return Refusal(error.status_code, error.detail, error, error.headers or {})
        case RequestValidationError():
            problems = (f"{place}: {words}" for place, words in faults_of(error))
            return Refusal(422, " ".join(problems), error)
        case ForbiddenError():
            return Refusal(403, str(error), error)
        case ConflictError():
            return Refusal(409, str(error), error)
        case NotFoundError():
            return Refusal(404, str(error), error)
        case TooOftenError():
            return Refusal(429, str(error), error, {"Retry-After": str(error.wait_seconds)})
        case InputError():
            return Refusal(422, str(error), error)
        case UnicodeEncodeError() | psycopg.DataError():
            return Refusal(422, "A value is not valid text, or is out of range.", error)
        case ClientDisconnect():
            return Refusal(400, "The request broke off.", error)
        case UnavailableError():
            return Refusal(503, str(error), error, {"Retry-After": "60"})
        case psycopg.OperationalError():
            log.warning("The database is not available: %s", error)
            return Refusal(503, "The database is not available.", error, {"Retry-After": "60"})
    return Refusal(500, "Something went wrong in Postroom. Its log says what.", error)


def faults_of(error: RequestValidationError) -> list[tuple[str, str]]:
    """The first few, each as its place in the request and a sentence."""
    return [
        (".".join(map(str, each["loc"][1:] or each["loc"]))[:200], _sentence(each))
        for each in error.errors()[:10]
    ]


def _sentence(fault: Mapping[str, Any]) -> str:
    if fault["loc"] == ("body",) and isinstance(fault.get("input"), bytes):
        return "Send JSON, with the header Content-Type: application/json."
    if fault["type"] == "extra_forbidden":
        return "This is not a known key."
    return as_sentence(fault["msg"])

"""What requests and answers are built from."""

import base64
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, WithJsonSchema

MAX_CONTENT_BYTES = 50 * 2**20
"""Of a request that carries a mail or a campaign with its files."""

Time = Annotated[
    datetime,
    PlainSerializer(lambda moment: moment.astimezone(UTC).isoformat(timespec="seconds"), str),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


class Given(BaseModel):
    """A request's body. A mistyped key is refused, and so is a value of another type."""

    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class Shown(BaseModel):
    """An answer. A dataclass that a command prints with --json serves as one just as well."""

    model_config = ConfigDict(
        from_attributes=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


def _from_base64(text: object) -> bytes:
    if not isinstance(text, str):
        raise ValueError("Give the bytes as a text in Base64")
    try:
        return base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        raise ValueError("This is not Base64") from None


Base64 = Annotated[
    bytes,
    PlainValidator(_from_base64),
    PlainSerializer(lambda data: base64.b64encode(data).decode(), str),
    WithJsonSchema({"type": "string", "format": "byte", "contentEncoding": "base64"}),
]
Email = Annotated[str, Field(examples=["ada@example.org"])]
Names = Annotated[list[str], Field(default_factory=list, max_length=100)]

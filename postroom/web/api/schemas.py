"""What requests and answers are built from."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, PlainSerializer, WithJsonSchema

MAX_ID = 2**63 - 1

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

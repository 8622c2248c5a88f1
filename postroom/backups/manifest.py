"""What a backup says of itself."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

MANIFEST = "postroom-backup.json"


class Manifest(BaseModel):
    format: Literal[1] = 1
    schema_version: int
    made_at: datetime
    columns: dict[str, list[str]]
    """By table."""
    sequences: dict[str, int]
    payloads: list[str]


def table_member(table: str) -> str:
    return f"tables/{table}.tsv"


def payload_member(name: str) -> str:
    return f"payloads/{name}"
